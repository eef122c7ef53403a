"""Which node and zone each pod is in. That is chance, but a text that names them must be right."""

import re
from collections.abc import Sequence

from reconverge.history.records import Change
from reconverge.kube.pods import has_ended
from reconverge.kube.resources import ZONE

PLACED = "in each run it names the node or the zone of the same pod"
_A_PLACE = "{place}"


class Placement:
    """Is shown each change of one history."""

    def __init__(self) -> None:
        self._zones: dict[str, str] = {}
        """By node. Empty for one that has none."""
        self._pods: dict[str, Change] = {}
        """The last change to each pod that the scheduler was free to place, by its name."""
        self._pinned: set[str] = set()

    def see(self, change: Change) -> None:
        meta, spec = change.object["metadata"], change.object.get("spec") or {}
        if change.resource == "nodes":
            self._zones[meta["name"]] = (meta.get("labels") or {}).get(ZONE, "")
        elif change.resource == "pods" and (node := spec.get("nodeName")):
            asked_for = repr([spec.get("nodeSelector"), spec.get("affinity")])
            if change.event == "ADDED" or any(place in asked_for for place in self._of(node)):
                self._pinned.add(change.uid)
            if change.uid not in self._pinned:
                self._pods[meta["name"]] = change

    @property
    def names(self) -> set[str]:
        """Those of the nodes and of the zones."""
        return {place for node in self._zones for place in self._of(node)}

    @property
    def pods(self) -> set[str]:
        return set(self._pods)

    def places_of(self, names: set[str]) -> set[str]:
        """Where some pods are. Those that have ended count only if all have."""
        pods = [change for name, change in self._pods.items() if name in names]
        living = list(filter(_lives, pods)) or pods
        return {place for pod in living for place in self._of(pod.object["spec"]["nodeName"])}

    def _of(self, node: str) -> list[str]:
        return list(filter(None, (node, self._zones.get(node))))


def _lives(pod: Change) -> bool:
    return pod.event != "DELETED" and not has_ended(pod.object)


def without_places(texts: list[str], runs: Sequence[Placement]) -> list[str] | None:
    """A trial's text and the baselines', with a mark where each names the place of the same pod.

    None if the baselines' texts follow a pod from place to place, and the trial's does not.
    """
    if not all(run.pods for run in runs):
        return texts
    names = "|".join(map(re.escape, sorted(runs[0].names, key=len, reverse=True)))
    rows = [re.split(rf"(?<![^\W_])({names or '(?!)'})(?![^\W_])", text) for text in texts]
    if len(rows[0]) == 1 or len(set(map(len, rows))) > 1:
        return texts
    # Pods whose names are new in each run cannot be told apart.
    shared = set.intersection(*(run.pods for run in runs))
    groups = [[run.places_of({name}) for run in runs] for name in shared]
    groups.append([run.places_of(run.pods - shared) for run in runs])
    for index in range(1, len(rows[0]), 2):
        ours, *usual = (row[index] for row in rows)
        followed = [here for here, *there in groups if all(map(set.__contains__, there, usual))]
        if any(ours in here for here in followed):
            for row in rows:
                row[index] = _A_PLACE
        elif followed and len(set(usual)) > 1:
            return None
    return ["".join(row) for row in rows]
