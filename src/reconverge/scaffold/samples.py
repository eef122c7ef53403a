"""The samples to give an operator: those that fit their schema and need least."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from reconverge.kube.resources import Object, is_built_in_group
from reconverge.scaffold import crds, made_up, snippets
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
_MEANT_TO_FAIL = re.compile(
    r"invalid|illegal|broken|wrong|malformed|assert|(?<![a-z])(bad|errors?|fail(s|ed|ing)?)(?![a-z])"
)
_OF_ANY_OBJECT = ("apiVersion", "kind", "metadata", "status")
# How Go, Java and kube-rs define a kind.
_DECLARES = r'\btype {0} struct|\bclass {0}\b|kind = "{0}"'


@dataclass(frozen=True)
class Sample:
    obj: Object
    path: Path | None
    """None if it is made up."""
    is_quoted: bool = False
    """Whether its file is no manifest, so that a draft has to hold the object itself."""
    needs: list["Sample"] = field(default_factory=list)
    """The samples that it names, in the order in which to apply them."""
    lacks: list[str] = field(default_factory=list)
    """What it names that no sample provides."""
    mistake: str = ""

    @property
    def name(self) -> str:
        return f"{self.obj['kind']}/{self.obj['metadata']['name']}"

    @property
    def is_empty(self) -> bool:
        return not any(value for key, value in self.obj.items() if key not in _OF_ANY_OBJECT)


class Samples:
    def __init__(self, tree: Tree, installed: list[Object]) -> None:
        self._tree = tree
        self._installed = {(obj["kind"], obj["metadata"].get("name")) for obj in installed}
        self.found = [
            Sample(obj, path) for path, objects in tree.manifests.items() for obj in objects
        ]
        """Every object of the project's, and every part of one."""
        self.found += [Sample(obj, path, is_quoted=True) for path, obj in snippets.of(tree)]
        whole = [sample for sample in self.found if _is_whole(sample.obj)]
        self.crds = [Crd(obj) for obj in installed if is_crd(obj)] or self._assumed(
            whole, installed
        )
        self._all = [
            sample
            for sample in whole
            if is_built_in(sample.obj) or any(crd.defines(sample.obj) for crd in self.crds)
        ]

    def _assumed(self, samples: list[Sample], installed: list[Object]) -> list[Crd]:
        """For a project whose CRDs come from its build, or from the operator as it starts."""
        custom = {s.obj["kind"]: s.obj for s in reversed(samples) if not is_built_in(s.obj)}
        rules = repr([obj.get("rules") for obj in installed])
        own = (
            obj
            for kind, obj in custom.items()
            if f"'{crds.plural_of(kind)}/status'" in rules
            or re.search(_DECLARES.format(re.escape(kind)), self._tree.own_code)
        )
        return [Crd(crds.open_to_anything(obj["apiVersion"], obj["kind"])) for obj in own]

    def of(self, crd: Crd) -> list[Sample]:
        """The likeliest to work first. One that is empty or meant to fail is never among them."""
        own = (sample for sample in self._all if crd.defines(sample.obj))
        made = Sample(made_up.from_schema(crd), None)
        usable = (s for s in own if (made.is_empty or not s.is_empty) and not self.must_fail(s))
        distinct = {_content(sample.obj): sample for sample in reversed(list(usable))}
        found = (self.completed(s, crd.mistake_in(s.obj)) for s in distinct.values())
        return sorted([*found, made], key=self.cost)

    def count(self, crd: Crd) -> int:
        """How many manifests hold a sample of it. A manual also quotes what the operator makes."""
        own = (sample for sample in self._all if crd.defines(sample.obj))
        return len({sample.path for sample in own if not sample.is_quoted})

    def must_fail(self, sample: Sample) -> bool:
        path = self._tree.name(sample.path) if sample.path else ""
        # A kind may be called so, and then its samples are.
        words = f"{path} {sample.obj['metadata'].get('name')}".lower()
        return bool(_MEANT_TO_FAIL.search(words.replace(sample.obj["kind"].lower(), "")))

    def doubts(self, sample: Sample) -> tuple[int, ...]:
        """Lower for a sample that is likelier to work on a plain cluster."""
        text = json.dumps([needed.obj for needed in (sample, *sample.needs)], default=str).lower()
        groups = set(re.findall(r'"apiversion": "([^"/]*\.[^"/]*)/', text))
        foreign = {g for g in groups - {crd.group for crd in self.crds} if not is_built_in_group(g)}
        return (
            bool(sample.mistake),
            not sample.path,
            len(sample.lacks) + len(foreign),
            bool(_DEMANDING.search(text)),
        )

    def cost(self, sample: Sample) -> tuple[int, ...]:
        """Of those that are as likely to work, the plainest comes first."""
        path = self._tree.name(sample.path).lower() if sample.path else ""
        return (
            *self.doubts(sample),
            sample.is_quoted,
            not re.search("sample|example|quickstart", path),
            not Path(path).stem.endswith(("sample", "example", "basic", "simple", "minimal")),
            sum(len(repr(needed.obj)) for needed in (sample, *sample.needs)),
        )

    def completed(self, sample: Sample, mistake: str = "", above: tuple[str, ...] = ()) -> Sample:
        """With what it names, and what that names in turn."""
        needs, lacks, chain = dict[str, Sample](), [], (*above, sample.name)
        for key, name in (*_texts(sample.obj.get("spec"), ""), *self._implied(sample.obj)):
            if found := self._named(sample, key, name):
                if found.name not in chain and (found.obj["kind"], name) not in self._installed:
                    found = self.completed(found, "", chain)
                    needs |= {needed.name: needed for needed in (*found.needs, found)}
                    lacks += found.lacks
            elif _REFERENCE.search(key) and all(
                name != installed for _, installed in self._installed
            ):
                lacks.append(name)
        return replace(sample, needs=list(needs.values()), lacks=lacks, mistake=mistake)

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
                self.cost(sample),
            ),
            default=None,
        )


def _is_whole(obj: Object) -> bool:
    name, version = obj["metadata"].get("name"), obj.get("apiVersion")
    return isinstance(name, str) and isinstance(version, str) and not is_crd(obj)


def _content(obj: Object) -> str:
    return repr({key: value for key, value in obj.items() if key != "metadata"})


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
