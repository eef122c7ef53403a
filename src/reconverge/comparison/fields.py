"""An object as a flat list of fields, without what each run makes up afresh."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.kube import conditions
from reconverge.kube.resources import Object

ARBITRARY = "*"
SECRET = "redacted"
_ARBITRARY = re.compile(
    # The zero of Go's and of Unix time is a wrong value, and no moment of the trial.
    r"(?!0001|1970)\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    # An address with a port that the harness or the kernel chose.
    r"|\b\d{1,3}(?:\.\d{1,3}){3}:[2-6]\d{4}\b"
    r"|reconverge-[0-9a-f]{8}"
)
_DIGEST = re.compile(r"redacted:[0-9a-f]+")
_ADDRESS = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b")
# These count writes, and say nothing of the state that was reached.
_BOOKKEEPING = ("managedFields", "resourceVersion", "generation")
# An item of a list is known by the first of these that tells all items apart.
_SHOWN_KEYS = ("type", "name")
_ITEM_KEYS = (*_SHOWN_KEYS, "key", "id", "hostname", "host", "mountPath", "port", "containerPort")

Key = tuple[str, ...]


class Field(NamedTuple):
    key: Key
    """The steps to it. Items of a list share the step `[]` unless they have a name."""
    path: str
    """The same for people, and for `ignore`. Items without a type or a name have their index."""
    value: Any


def leaves(value: Any, key: Key = (), path: str = "") -> Iterator[Field]:
    """Null and empty mean what absent means, so they give no field."""
    if isinstance(value, dict):
        for name, child in value.items():
            yield from leaves(child, (*key, f".{name}"), f"{path}.{name}")
    elif path == ".metadata.finalizers":
        yield from (Field((*key, f"[{n}]"), f"{path}[{n}]", "present") for n in value or ())
    elif isinstance(value, list):
        by = next((name for name in _ITEM_KEYS if _tells_apart(name, value)), None)
        for index, child in enumerate(value):
            step = f"[{child[by]}]" if by else "[]"
            shown = step if by in _SHOWN_KEYS else f"[{index}]"
            yield from leaves(child, (*key, step), path + shown)
    elif value not in (None, ""):
        yield Field(key, path, value)


def _tells_apart(key: str, items: list[Any]) -> bool:
    labels = [str(item.get(key, "")) if isinstance(item, dict) else "" for item in items]
    return all(labels) and len(set(labels)) == len(labels)


class Normaliser:
    """Replaces times, UIDs, the trial's namespace and the addresses that the cluster gave out.

    Any other address stays, since it may be right or wrong. Ask again as the history grows.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self._addresses: dict[str, str] = {}
        self._seen = 0
        self._fields: dict[int, list[Field]] = {}

    @staticmethod
    def name(history: History, text: str) -> str:
        text = text.replace(history.header.namespace, "{namespace}")
        for number, namespace in enumerate(history.suite_namespaces, start=2):
            text = text.replace(namespace, f"{{namespace {number}}}")
        return _ARBITRARY.sub(ARBITRARY, text)

    def text(self, text: str) -> str:
        text = _DIGEST.sub(SECRET, self.name(self._history, text))
        return _ADDRESS.sub(lambda found: self._addresses.get(found[0], found[0]), text)

    def fields(self, change: Change) -> list[Field]:
        self._learn_addresses()
        if id(change) not in self._fields:
            self._fields[id(change)] = list(self._flatten(change.object))
        return self._fields[id(change)]

    def _flatten(self, obj: Object) -> Iterator[Field]:
        meta = {key: value for key, value in obj["metadata"].items() if key not in _BOOKKEEPING}
        generation, steps = obj["metadata"].get("generation"), {}
        for key, path, value in leaves(obj | {"metadata": meta}):
            if key[-1] in (".resourceVersion", ".nodeName"):
                continue
            for step in key:
                if step not in steps:
                    steps[step] = self.text(step)
            text = self.text(conditions.spell(value))
            if key[-1] == ".observedGeneration" and isinstance(value, int) and generation:
                text = "current" if value >= generation else "behind"
            plain = tuple(steps[step] for step in key)
            yield Field(plain, path if plain == key else self.text(path), text)

    def _learn_addresses(self) -> None:
        fresh = self._history.of(Change)[self._seen :]
        self._seen += len(fresh)
        for change in fresh:
            for address, meaning in self._given_out(change):
                known = self._addresses.get(address)
                if known != meaning and (known is None or meaning != ARBITRARY):
                    self._addresses[address] = meaning
                    self._fields.clear()

    def _given_out(self, change: Change) -> Iterator[tuple[str, str]]:
        obj, gone = change.object, "deleted " * (change.event == "DELETED")
        if change.resource == "pods":
            status = obj.get("status") or {}
            yield status.get("hostIP", ""), ARBITRARY
            if status.get("podIP") != status.get("hostIP"):
                yield status.get("podIP", ""), f"{{address of a {gone}pod}}"
        elif change.resource == "services":
            name = self.name(self._history, change.identity[2])
            yield obj.get("spec", {}).get("clusterIP", ""), f"{{address of {gone}services/{name}}}"
        elif change.resource == "nodes":
            addresses = (obj.get("status") or {}).get("addresses", ())
            yield from ((each.get("address", ""), ARBITRARY) for each in addresses)
