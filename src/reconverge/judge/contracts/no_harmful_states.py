"""`no-harmful-states`: on its way, the target stores nothing wrong that others act on."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.history.bulk import too_large
from reconverge.history.history import History
from reconverge.history.records import Change, Hit, Step, UserWrite
from reconverge.history.timeline import name_of
from reconverge.judge.compare import values
from reconverge.judge.compare.authorship import Authorship, Role, Roles, owners_of
from reconverge.judge.compare.excuses import of_any_item
from reconverge.judge.compare.fields import ABSENT, Field, Key, leaves
from reconverge.judge.compare.renaming import Renamer
from reconverge.judge.compare.values import Side
from reconverge.judge.contracts import waits
from reconverge.judge.contracts.contract import ComparingContract
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef, Outcome, first_shown
from reconverge.kube import conditions

# A status and an annotation only report. Other controllers, and pods, act on these.
_ACTED_ON = ("spec", "data", "binaryData", "rules", "subjects", "webhooks")
_READY = re.compile(r"condition=(ready|available)(=true)?|jsonpath=.*=(ready|running)", re.I)
# What is said to be Ready does not work without these.
_NEEDED = (
    *("configmaps", "secrets", "services", "persistentvolumeclaims"),
    *("deployments.apps", "statefulsets.apps", "daemonsets.apps"),
)
_NEW_VALUE = "for a time, {field} of {object} was {actual}. In the baseline it is only {expected}."
_TOO_SOON = "{object} was {expected} before its {actual} existed. In the baseline it is not."

_Version = tuple[Change, list[Field]]
"""The value of each field is a Side."""


class NoHarmfulStates(ComparingContract):
    name = "no-harmful-states"
    needs_every_step = True
    under_a_lasting_fault = "skipped"
    ignore: Texts = ()
    """Each is a resource, or a resource and a path: `deployments.spec.replicas`."""

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        if any(hit.uid for hit in history.of(Hit)):
            return Outcome.not_applicable("a fault changed objects, so other states are right.")
        if history.fired("replaces", "hurries", "undoes", "disrupts"):
            return Outcome.not_applicable("it came by another way than the baselines.")
        if abridged := set().union(*(run.abridged for run in (history, *baselines))):
            return Outcome.not_applicable(too_large(abridged))
        roles = Roles(baselines)
        found = [*self._too_soon(history, baselines, roles)]
        if not _has_racing_edits(history):
            found = [*self._new_values(history, baselines, roles), *found]
        return self._outcome(history, ((violation.object.uid, violation) for violation in found))

    def _new_values(
        self, history: History, baselines: Sequence[History], roles: Roles
    ) -> Iterator[ContractViolation]:
        """What the target put right again. What stays is for `same-end-state` to report."""
        theirs, authorship = (
            [_lives(baseline, roles) for baseline in baselines],
            Authorship(history),
        )
        for role, lives in _lives(history, roles).items():
            if not all(role in lives for lives in theirs):
                continue
            usual = _Usual([[v for life in lives[role] for v in life] for lives in theirs])
            for change, field in (
                departure for life in lives for departure in usual.departures(life)
            ):
                if authorship.is_the_targets(change):
                    yield ContractViolation(
                        self.name,
                        _NEW_VALUE,
                        ObjectRef.of(change),
                        field.path,
                        plain(", ".join(sorted(usual.values.get(field.key, [ABSENT])))),
                        plain(field.value.value),
                        time=change.t,
                        evidence=(first_shown(history, change),),
                        may_be_chance=True,
                        ignore=of_any_item(change.plural + field.path),
                    )

    def _too_soon(
        self, history: History, baselines: Sequence[History], roles: Roles
    ) -> Iterator[ContractViolation]:
        """An object that says Ready ahead of a child that it always has by then in the baseline."""
        usual = [dict(_children_when_ready(baseline, roles, later=False)) for baseline in baselines]
        for (step, role), (ready, child) in _children_when_ready(history, roles, later=True):
            if all((step, role) in states for states in usual):
                yield ContractViolation(
                    self.name,
                    _TOO_SOON,
                    ObjectRef.of(ready),
                    expected="Ready",
                    actual=name_of(child),
                    time=ready.t,
                    evidence=(first_shown(history, ready),),
                    may_be_chance=True,
                    ignore=child.plural,
                )


class _Usual:
    """The values that the objects of one role ever have in the baselines."""

    def __init__(self, runs: list[list[_Version]]) -> None:
        self.values: dict[Key, dict[str, Side]] = defaultdict(dict)
        per_run: list[dict[Key, set[str]]] = [defaultdict(set) for _ in runs]
        for own, versions in zip(per_run, runs, strict=True):
            for key, _, side in (field for _, fields in versions for field in fields):
                own[key].add(side.value)
                self.values[key].setdefault(side.value, side)
        self._varying = {
            k for k in self.values if any(e.get(k) != per_run[0].get(k) for e in per_run)
        }
        paths = [{key[:n] for key in own for n in range(len(key) + 1)} for own in per_run]
        shared = set.intersection(*paths)
        self._loose = {path[:-1] for path in set.union(*paths) - shared}
        """The places that hold other keys in each baseline."""
        self._always = set.intersection(*({f.key for f in fs} for run in runs for _, fs in run))

    def departures(self, life: list[_Version]) -> Iterator[tuple[Change, Field]]:
        """The fields of each version that are unlike the baselines', and that do not stay."""
        final = {(field.key, field.value.value) for field in life[-1][1]}
        earlier: dict[Key, set[str]] = defaultdict(set)
        for change, fields in life[:-1]:
            for field in fields:
                if (field.key, field.value.value) not in final and self._is_wrong(field, earlier):
                    yield change, field
            present = {field.key for field in fields}
            for key, path, side in life[-1][1]:
                # While an object is first filled in, a part of it may still be to come.
                was_there = earlier.get(key) or (len(key) == 2 and not present)
                if key in self._always and key not in present and was_there:
                    yield change, Field(key, path, side.holding(ABSENT))
            for key, _, side in fields:
                earlier[key].add(side.value)

    def _is_wrong(self, field: Field, earlier: dict[Key, set[str]]) -> bool:
        key, value, known = field.key, field.value.value, self.values.get(field.key)
        if known is None:
            return not any(key[:depth] in self._loose for depth in range(1, len(key)))
        if value in known or (
            key in self._varying and values.likeness(*field[1:], [*known.values()])
        ):
            return False
        if value.isdecimal() and all(map(str.isdecimal, known)):
            # A number may still be on its way up, as when it counts what exists so far.
            had_it_right = not earlier.get(key, set()).isdisjoint(known)
            return had_it_right or not 0 < int(value) <= max(map(int, known))
        return not any(_is_a_part(value, whole) for whole in known)


def _is_a_part(text: str, whole: str) -> bool:
    """Whether it has some of the same lines or items in order, as a state on the way does."""
    item = r"[^\n]+" if "\n" in whole.strip() else r"[^\s,;]+"
    ours, rest = (re.findall(item, words.replace("deleted ", "")) for words in (text, whole))
    following = iter(rest)
    return bool(ours) and all(part in following for part in ours)


def _lives(history: History, roles: Roles) -> dict[Role, list[list[_Version]]]:
    """The versions of each object that the target created, by role."""
    renamer, found = Renamer(history), defaultdict(list)

    def version(change: Change) -> _Version:
        acted_on = {k: v for k, v in renamer.renamed(change).items() if k in _ACTED_ON}
        return change, [
            Field(key, path, Side(conditions.spell(value), renamer, change))
            for key, path, value in leaves(acted_on)
        ]

    for first in history.created():
        found[roles.of(history, first)].append(list(map(version, history.lives[first.uid])))
    return found


def _has_racing_edits(history: History) -> bool:
    """Whether an object is written twice with no wait that we know of in between.

    Whether the target sees the first write is then chance.
    """
    pairs = itertools.pairwise(history.of(Step))
    edited = any(write.verb in ("update", "patch") for write in history.of(UserWrite))
    return edited or any(set(one.objects) & set(other.objects) for one, other in pairs)


def _children_when_ready(
    history: History, roles: Roles, *, later: bool
) -> Iterator[tuple[tuple[str, Role], tuple[Change, Change]]]:
    """For each wait for Ready, the children that were created before it came true, or later."""
    for step in history.of(Step):
        if not step.expects or not _READY.fullmatch(step.expects.condition):
            continue
        ready = waits.cause_of(history, step)
        first: dict[Role, Change] = {}
        if ready and ready.version.isdecimal():
            for child in history.created():
                if child.resource in _NEEDED and ready.uid in owners_of(child):
                    first.setdefault(roles.of(history, child), child)
        for role, child in first.items():
            # The observer has a watch for each resource, so only versions tell which came first.
            if (
                ready
                and child.version.isdecimal()
                and (int(child.version) > int(ready.version)) == later
            ):
                yield (f"{step.number} {step.text}", role), (ready, child)
