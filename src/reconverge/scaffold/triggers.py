"""Samples for an operator that a built-in object sets off, such as an annotated Deployment."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from reconverge.kube.resources import Object
from reconverge.scaffold import crds, made_up, needs
from reconverge.scaffold.samples import Sample, Samples
from reconverge.scaffold.tree import Tree

# Marks that many programs know, and that are no one operator's.
_COMMON = re.compile(r"(^|\.)(kubernetes\.io|helm\.sh|prometheus\.io|istio\.io|example\.com)/")
_REFERS_TO = {"configMap": "ConfigMap", "secret": "Secret"}


def of(tree: Tree, samples: Samples, installed: list[Object]) -> dict[str, list[Sample]]:
    """By kind, with the kind that has most first. Without CRDs, unmarked objects count too."""
    own = {(obj["kind"], obj["metadata"].get("name")) for obj in installed}
    watched = [kind for kind in made_up.KINDS if needs.may_watch(installed, crds.plural_of(kind))]
    found = [
        sample
        for sample in samples.found
        if sample.obj["kind"] in watched and not samples.must_fail(sample)
        if (sample.obj["kind"], sample.obj["metadata"].get("name")) not in own
        # Its other installs have its labels too.
        if sample.is_quoted or (sample.path and tree.is_aside(sample.path))
    ]
    keys = {key for sample in found for key in _marks(sample.obj)}
    known = {key for key in keys if is_read_by(tree.own_code, key)}
    marked = [sample for sample in found if known.intersection(_marks(sample.obj))]
    if not marked and not samples.crds:
        marked = found
    counts = Counter(sample.obj["kind"] for sample in marked)
    return {
        kind: _distinct(samples, [s for s in marked if s.obj["kind"] == kind], known)
        for kind, _ in counts.most_common()
    }


def marks_of(obj: Object) -> Iterator[tuple[str, str]]:
    """The annotations and labels that may be the operator's own, with their values."""
    for part in ("annotations", "labels"):
        marks = obj["metadata"].get(part)
        for key, value in marks.items() if isinstance(marks, dict) else ():
            if "/" in str(key) and not _COMMON.search(key):
                yield key, str(value)


def _marks(obj: Object) -> Iterator[str]:
    return (key for key, _ in marks_of(obj))


def is_read_by(code: str, key: str) -> bool:
    """Code may put a key together from its domain and its name."""
    domain, _, name = key.partition("/")
    return key in code or (f'"{domain}' in code and f'{name}"' in code)


def _distinct(samples: Samples, marked: list[Sample], known: set[str]) -> list[Sample]:
    """One for each set of marks, with the set that the project shows most often first."""
    groups: dict[frozenset[str], list[Sample]] = {}
    for sample in marked:
        groups.setdefault(frozenset(known.intersection(_marks(sample.obj))), []).append(sample)
    return [
        min((_whole(samples, sample) for sample in group), key=samples.cost)
        for group in sorted(groups.values(), key=len, reverse=True)
    ]


def _whole(samples: Samples, sample: Sample) -> Sample:
    """With the rest of a quoted part, and with any ConfigMap or Secret that it would lack."""
    if sample.is_quoted or "name" not in sample.obj["metadata"]:
        sample = replace(sample, obj=made_up.completed(sample.obj), is_quoted=True)
    sample = samples.completed(sample)
    given = {needed.name for needed in sample.needs}
    text, made = repr(sample.obj.get("spec")), []
    for key, kind in _REFERS_TO.items():
        names = re.findall(rf"'{key}\w*': {{[^{{}}]*'(?:name|secretName)': '([^']+)'", text)
        lacking = (name for name in dict.fromkeys(names) if f"{kind}/{name}" not in given)
        made += [Sample(made_up.built_in(kind, name), None) for name in lacking]
    return replace(sample, needs=[*made, *sample.needs], lacks=[])
