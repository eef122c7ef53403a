"""Made-up objects for those that a sample speaks of, and that the project leaves to its reader."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from reconverge.kube.resources import Object
from reconverge.scaffold import made_up, triggers
from reconverge.scaffold.installs import is_built_in
from reconverge.scaffold.samples import Sample

_NAME = re.compile(r"[a-z]([a-z0-9-]*[a-z0-9])?")
_NO_NAMES = ("true", "false", "default", "kube-system", "kube-public")
_SELECTED = "selected"
_MOST_NAMESPACES = 2


def namespaces(sample: Sample) -> list[Object]:
    """Those that its spec names or selects by label, or that the operator's marks may name."""
    names, labels = list[object](), dict[str, str]()
    for key, value, _ in _fields(sample.obj.get("spec")):
        if key.endswith("namespaceselector") and isinstance(value, dict):
            labels |= value.get("matchLabels") or {}
        elif key.endswith(("namespace", "namespaces")):
            names += value if isinstance(value, list) else [value]
    if is_built_in(sample.obj):
        for _, text in triggers.marks_of(sample.obj):
            names += text.split(",")
    usable = (n for n in names if isinstance(n, str) and _NAME.fullmatch(n) and n not in _NO_NAMES)
    found = [made_up.built_in("Namespace", name) for name in dict.fromkeys(usable)]
    if labels:
        found.insert(0, made_up.built_in("Namespace", _SELECTED))
        found[0]["metadata"]["labels"] = labels
    return found[:_MOST_NAMESPACES]


def home(sample: Sample, found: list[Sample], code: str) -> Object | None:
    """A namespace of the project's own with labels that the operator reads, to put a sample in."""
    wanted = sample.obj["metadata"].get("namespace")
    spaces = (made_up.completed(other.obj) for other in found if other.obj["kind"] == "Namespace")
    marked = [
        space
        for space in spaces
        if any(triggers.is_read_by(code, key) for key, _ in triggers.marks_of(space))
        if "<" not in repr(space)
    ]
    return min(marked, key=lambda space: space["metadata"]["name"] != wanted, default=None)


def secrets_and_config_maps(sample: Sample) -> list[Object]:
    """Those that it lacks, each with the keys that stand beside its name."""
    keys: dict[tuple[str, str], list[str]] = {}
    for needed in (*sample.needs, sample):
        for path, value, beside in _fields(needed.obj.get("spec")):
            kind = re.search(r"(secret|configmap)(key)?(ref)?\.?name$", path)
            if kind and isinstance(value, str) and value in sample.lacks:
                own = keys.setdefault(("Secret" if kind[1] == "secret" else "ConfigMap", value), [])
                own += [str(text) for key, text in beside.items() if key.lower().endswith("key")]
    return [_holding(kind, name, own) for (kind, name), own in keys.items()]


def _holding(kind: str, name: str, keys: list[str]) -> Object:
    text = base64.b64encode(b"made-up").decode() if kind == "Secret" else "made-up"
    return made_up.built_in(kind, name) | {"data": dict.fromkeys(keys or ["key"], text)}


def _fields(value: Any, path: str = "") -> Iterator[tuple[str, Any, Object]]:
    """Each field at any depth: its path in lower case, its value, and the mapping that it is in."""
    if isinstance(value, list):
        for item in value:
            yield from _fields(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}".lower(), item, value
            yield from _fields(item, f"{path}.{key}")
