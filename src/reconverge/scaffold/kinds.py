"""The kinds that get a workload, each with the lives that are worth a try."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from reconverge.kube.schema import Schema
from reconverge.scaffold import crds, edits, made_up, triggers
from reconverge.scaffold.crds import Crd
from reconverge.scaffold.projects import Project
from reconverge.scaffold.samples import Sample, Samples
from reconverge.scaffold.tree import Tree
from reconverge.scaffold.workloads import Life

_MOST = 3
_MANY = 5


@dataclass(frozen=True)
class Kinds:
    lives: list[list[Life]]
    """For each kind. The main kind comes first, and so does its likeliest life."""
    left_out: list[str]
    """The kinds that have none."""


def of(tree: Tree, project: Project) -> Kinds:
    samples = Samples(tree, project.objects)
    found = {crd: samples.of(crd) for crd in samples.crds}
    sound = {c: own[0] for c, own in found.items() if own[0].path and not own[0].lacks}
    named = {need.obj["kind"] for sample in sound.values() for need in sample.needs}
    # An object with no status is usually a setting, which the operator only reads.
    acted_on = [crd for crd in samples.crds if crd.has_status] or samples.crds
    settings = [s for crd, s in sound.items() if crd not in acted_on and crd.kind not in named]
    first = [s for setting in settings for s in (*setting.needs, setting)]
    first = first if len(settings) < _MOST else []
    # A project has most samples of its main kind. A kind with few, which others name, is a part.
    ranked = sorted(acted_on, key=lambda crd: (crd not in sound, -samples.count(crd)))
    parts = [crd for crd in ranked if crd.kind in named and samples.count(crd) < _MANY]
    whole = [crd for crd in ranked if crd not in parts] or ranked
    chosen = [crd for crd in whole if crd in sound][:_MOST] or whole[:_MOST]
    lives = [
        [_life(crd, _after(first, sample)) for sample in _in_turn(samples, found[crd])]
        for crd in chosen
    ]
    for marked in triggers.of(tree, samples, project.objects).values():
        lives.append([_life(None, sample) for sample in marked])
    if not lives:
        lives = [[_life(None, Sample(made_up.built_in("ConfigMap"), None))]]
    return Kinds(lives[:_MOST], [c.kind for c in acted_on if c not in chosen and c not in parts])


def _after(first: list[Sample], sample: Sample) -> Sample:
    return replace(sample, needs=[*first, *sample.needs])


def _in_turn(samples: Samples, ranked: list[Sample]) -> Iterator[Sample]:
    """The plainest is likeliest to work, and the fullest to give the operator most to do."""
    likely = [sample for sample in ranked if samples.doubts(sample) == samples.doubts(ranked[0])]
    rest = [sample for sample in ranked[len(likely) :] if not sample.mistake]
    while likely:
        yield likely.pop(0)
        if likely:
            yield likely.pop(max(range(len(likely)), key=lambda n: len(repr(likely[n].obj))))
    yield from rest


def _life(crd: Crd | None, sample: Sample) -> Life:
    obj = sample.obj
    subject = f"{crd.plural if crd else crds.plural_of(obj['kind'])}/{obj['metadata']['name']}"
    plain = (e for e in edits.of(obj, crd.schema_of(obj) if crd else Schema()) if e.is_plain)
    done = crd.sign_of_done(obj) if crd and sample.path else ""
    return Life(sample, subject, done, next((edit.patch for edit in plain), {}))
