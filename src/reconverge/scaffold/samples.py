"""The samples to give an operator: those that fit their schema and need least."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reconverge.kube.resources import Object
from reconverge.scaffold.crds import Crd
from reconverge.scaffold.installs import is_built_in, is_crd
from reconverge.scaffold.tree import Tree

# A key that names another object, which must exist.
_REFERENCE = re.compile(r"(ref\.name|secretname|configmap\.name|configmapname)$")
# What a plain test cluster lacks, or what is left for a reader to fill in.
_DEMANDING = re.compile(
    r"gpu|tpu|nodeselector|nodeaffinity|topology|storageclass|s3:|gs:|arn:|<[\w -]+>"
    r'|"limits": \{[^}]*/'
)
_MEANT_TO_FAIL = re.compile(r"invalid|bad|broken|wrong|fail|error|assert")


@dataclass(frozen=True)
class Sample:
    obj: Object
    path: Path | None
    """None if it is made up."""
    needs: list["Sample"] = field(default_factory=list)
    """The samples that it names, in the order in which to apply them."""
    lacks: list[str] = field(default_factory=list)
    """What it names that no sample provides."""
    mistake: str = ""

    @property
    def name(self) -> str:
        return f"{self.obj['kind']}/{self.obj['metadata']['name']}"


class Samples:
    def __init__(self, tree: Tree, installed: list[Object]) -> None:
        self._tree = tree
        self.crds = [Crd(obj) for obj in installed if is_crd(obj)]
        self._installed = {(obj["kind"], obj["metadata"].get("name")) for obj in installed}
        self._all = [
            Sample(obj, path)
            for path, objects in tree.manifests.items()
            for obj in objects
            if "name" in obj["metadata"] and not is_crd(obj)
            if is_built_in(obj) or any(crd.defines(obj) for crd in self.crds)
        ]

    def best(self, crd: Crd) -> Sample | None:
        found = (
            self._completed(sample, crd.mistake_in(sample.obj), ())
            for sample in self._all
            if crd.defines(sample.obj)
        )
        return min(found, key=self._cost, default=None)

    def count(self, crd: Crd) -> int:
        """How many files hold a sample of it."""
        return len({sample.path for sample in self._all if crd.defines(sample.obj)})

    def _cost(self, sample: Sample) -> tuple[int, ...]:
        """Lower for a sample that is likelier to work on a plain cluster."""
        assert sample.path
        path = self._tree.name(sample.path).lower()
        text = json.dumps([needed.obj for needed in (sample, *sample.needs)]).lower()
        groups = set(re.findall(r'"apiversion": "([^"/]*\.[^"/]*)/', text))
        foreign = {
            g for g in groups - {crd.group for crd in self.crds} if not g.endswith(".k8s.io")
        }
        return (
            bool(sample.mistake),
            bool(_MEANT_TO_FAIL.search(path)),
            len(sample.lacks) + len(foreign),
            bool(_DEMANDING.search(text)),
            not sample.obj.get("spec"),
            not re.search("sample|example|quickstart", path),
            not sample.path.stem.endswith(("sample", "example", "basic", "simple", "minimal")),
            len(text),
        )

    def _completed(self, sample: Sample, mistake: str, above: tuple[str, ...]) -> Sample:
        """With what it names, and what that names in turn."""
        needs, lacks, chain = dict[str, Sample](), [], (*above, sample.name)
        for key, name in (*_texts(sample.obj.get("spec"), ""), *self._implied(sample.obj)):
            if found := self._named(sample, key, name):
                if found.name not in chain and (found.obj["kind"], name) not in self._installed:
                    found = self._completed(found, "", chain)
                    needs |= {needed.name: needed for needed in (*found.needs, found)}
                    lacks += found.lacks
            elif _REFERENCE.search(key) and all(
                name != installed for _, installed in self._installed
            ):
                lacks.append(name)
        return Sample(sample.obj, sample.path, list(needs.values()), lacks, mistake)

    def _implied(self, obj: Object) -> Iterator[tuple[str, str]]:
        """By convention, a reference that is left out is to the object named `default`."""
        if any(crd.defines(obj) for crd in self.crds):
            yield from ((f".{kind.lower()}", "default") for kind in self._shared - {obj["kind"]})

    @functools.cached_property
    def _shared(self) -> set[str]:
        """The kinds of which most samples are named `default`."""
        names = {
            crd.kind: [
                sample.obj["metadata"]["name"] for sample in self._all if crd.defines(sample.obj)
            ]
            for crd in self.crds
        }
        return {kind for kind, found in names.items() if found.count("default") > len(found) / 2}

    def _named(self, sample: Sample, key: str, name: str) -> Sample | None:
        """The nearest sample of that name, if the key says its kind: `secretRef.name`."""
        last = ".".join(key.split(".")[-3:])
        found = (
            other
            for other in self._all
            if other.obj["metadata"]["name"] == name and _says(last, other.obj["kind"])
        )
        here = sample.path or self._tree.root
        return min(
            found,
            key=lambda sample: (
                # `serviceAccountName` says ServiceAccount, and not Service.
                -len(sample.obj["kind"]) if sample.obj["kind"].lower() in last else 0,
                sample.path != here,
                not sample.path or sample.path.parent != here.parent,
                self._cost(sample),
            ),
            default=None,
        )


def _says(key: str, kind: str) -> bool:
    """Whether a key names a kind, if only by its last word: `flavors.name`, a ResourceFlavor."""
    word = re.split(r"(?=[A-Z])", kind)[-1].lower()
    return kind.lower() in key or key.endswith((f".{word}s.name", f".{word}.name"))


def _texts(value: Any, key: str) -> Iterator[tuple[str, str]]:
    """Each text in a spec, with its keys in lower case. A `kind` counts as a key of its `name`."""
    if isinstance(value, str):
        yield key.lower(), value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, key)
    elif isinstance(value, dict) and not value.get("optional"):
        for name, item in value.items():
            kind = f"{value['kind']}ref." if name == "name" and "kind" in value else ""
            if name != "metadata":
                yield from _texts(item, f"{key}.{kind}{name}")
