"""The workloads of a draft: for a kind, the whole life of one sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reconverge.scaffold.crds import Crd
from reconverge.scaffold.projects import Project
from reconverge.scaffold.samples import Sample, Samples
from reconverge.scaffold.tree import Tree

Step = tuple[dict[str, Any], str]
"""Its keys, and what is unsure about it."""
_MOST = 3
_MANY = 5
_TOUCH = {"metadata": {"labels": {"example.com/changed": "true"}}}
_CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sample"}}


@dataclass(frozen=True)
class Workloads:
    steps: dict[str, list[Step]]
    """That of the main kind comes first."""
    left_out: list[str]
    """The kinds that have none."""


def _main_kinds(
    counts: dict[Crd, int], sound: dict[Crd, Sample], named: set[str]
) -> tuple[list[Crd], set[Crd]]:
    """The kinds that get a workload, and the kinds that are only parts of others.

    A project has most samples of its main kind. A kind with few, which others name, is a part.
    """
    ranked = sorted(counts, key=lambda crd: -counts[crd])
    parts = {crd for crd in ranked if crd.kind in named and counts[crd] < _MANY}
    usable = [crd for crd in ranked if crd in sound and crd not in parts]
    return usable[:_MOST] or ranked[:1], parts


def of(tree: Tree, project: Project) -> Workloads:
    samples = Samples(tree, project.objects)
    # An object with no status is usually a setting, which the operator only reads.
    acted_on = [crd for crd in samples.crds if crd.has_status] or samples.crds
    best = {crd: sample for crd in samples.crds if (sample := samples.best(crd))}
    sound = {crd: sample for crd, sample in best.items() if not (sample.mistake or sample.lacks)}
    named = {need.obj["kind"] for sample in sound.values() for need in sample.needs}
    counts = {crd: samples.count(crd) for crd in acted_on if crd in best}
    chosen, parts = _main_kinds(counts, sound, named)
    settings = [
        sample for crd, sample in sound.items() if crd not in acted_on and crd.kind not in named
    ]
    writer = _Writer(tree, project, settings if len(settings) < _MOST else [])
    steps = {crd.kind.lower(): list(writer.life(crd, best[crd])) for crd in chosen}
    if not steps:
        crd = acted_on[0] if acted_on else None
        made_up = Sample(crd.bare_object() if crd else _CONFIG_MAP, None)
        return Workloads({made_up.obj["kind"].lower(): list(writer.life(crd, made_up))}, [])
    return Workloads(steps, [c.kind for c in acted_on if c not in chosen and c not in parts])


class _Writer:
    def __init__(self, tree: Tree, project: Project, settings: list[Sample]) -> None:
        self._tree = tree
        self._project = project
        self._settings = settings
        self._patience = {"timeout": project.timeout} if project.timeout else {}

    def life(self, crd: Crd | None, sample: Sample) -> Iterator[Step]:
        """Create, change, delete, and create again."""
        subject = f"{crd.plural if crd else 'configmaps'}/{sample.obj['metadata']['name']}"
        home = self._project.watches or self._installed_namespace(sample)
        where = {"namespace": home} if home else {}
        settle: Step = {"settle": "3s", **self._patience}, ""
        done = [settle]
        if crd and sample.path and (sign := crd.sign_of_done(sample.obj)):
            wait = {"wait": subject, **where, "for": sign, **self._patience}
            done.insert(0, (wait, "it gets this far here. If it cannot, remove these waits"))
        first = [needed for setting in self._settings for needed in (*setting.needs, setting)]
        yield from ((self._apply(needed, home), "") for needed in (*first, *sample.needs))
        yield self._apply(sample, home), _doubt(sample)
        yield from done
        change = crd.change_to(sample.obj) if crd and sample.path else None
        unsure = (
            "a change that it allows"
            if change
            else "a label may give it nothing to do. Change its spec"
        )
        yield {"patch": subject, **where, "with": change or _TOUCH}, unsure
        yield settle
        yield {"delete": subject, **where}, ""
        yield {"wait": subject, **where, "for": "delete", **self._patience}, ""
        yield settle
        yield self._apply(sample, home), ""
        yield from ((keys, "") for keys, _ in done)

    def _installed_namespace(self, sample: Sample) -> str:
        """The one that it names, if the install makes that: it may need that namespace's labels."""
        made = (
            obj["metadata"]["name"] for obj in self._project.objects if obj["kind"] == "Namespace"
        )
        return next((name for name in made if name == sample.obj["metadata"].get("namespace")), "")

    def _apply(self, sample: Sample, home: str) -> dict[str, Any]:
        keys: dict[str, Any] = {"apply": sample.obj}
        if sample.path:
            keys["apply"] = self._tree.name(sample.path)
            kinds = [obj["kind"] for obj in self._tree.manifests[sample.path]]
            if kinds[1:]:
                kind = sample.obj["kind"]
                keys["only"] = [sample.name if kinds.count(kind) > 1 else kind]
        if home or sample.obj["metadata"].get("namespace"):
            keys["namespace"] = home or "{namespace}"
        return keys


def _doubt(sample: Sample) -> str:
    if not sample.path:
        return "no sample was found. Give it a real one"
    if sample.mistake:
        return f"no sample fits the schema. Fix this one: {sample.mistake}"
    if sample.lacks:
        lacking = ", ".join(dict.fromkeys(sample.lacks))
        return f"it names {lacking}, which no sample makes. Apply that first"
    return ""
