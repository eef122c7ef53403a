"""An object as a flat list of fields, without what each run makes up afresh."""

import functools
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
# A copy of another object's resourceVersion. Two fresh clusters may well give it the same one.
_OF_A_VERSION = re.compile(r"resource.?version", re.IGNORECASE)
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


@functools.lru_cache(maxsize=2**14)
def _plain(text: str, namespaces: tuple[str, ...]) -> str:
    for number, namespace in enumerate(namespaces):
        text = text.replace(namespace, f"{{namespace {number + 1}}}" if number else "{namespace}")
    return _DIGEST.sub(SECRET, _ARBITRARY.sub(ARBITRARY, text))


def _flatten(obj: Object, namespaces: tuple[str, ...]) -> Iterator[Field]:
    meta = {key: value for key, value in obj["metadata"].items() if key not in _BOOKKEEPING}
    generation = obj["metadata"].get("generation")
    for key, path, value in leaves(obj | {"metadata": meta}):
        if key[-1] == ".observedGeneration" and isinstance(value, int) and generation:
            yield _plain_field(
                key, path, "current" if value >= generation else "behind", namespaces
            )
        elif key[-1] not in (".resourceVersion", ".nodeName"):
            yield _plain_field(key, path, conditions.spell(value), namespaces)


# The versions of an object have most fields in common, and this makes them share the memory too.
@functools.lru_cache(maxsize=2**14)
def _plain_field(key: Key, path: str, value: str, namespaces: tuple[str, ...]) -> Field:
    text = _plain(value, namespaces)
    if text.isdecimal() and _OF_A_VERSION.search(path):
        text = ARBITRARY
    plain = tuple(_plain(step, namespaces) for step in key)
    return Field(plain, path if plain == key else _plain(path, namespaces), text)


class Normaliser:
    """Replaces times, UIDs, the trial's namespace and the addresses that the cluster gave out.

    Any other address stays, since it may be right or wrong. Ask again as the history grows.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self._addresses: dict[str, str] = {}
        self._seen = 0
        self._with_addresses: dict[int, list[Field]] = {}

    @staticmethod
    def name(history: History, text: str) -> str:
        return _plain(text, history.namespaces)

    def fields(self, change: Change) -> list[Field]:
        """The same list for the same change, until an address gets another meaning."""
        self._learn_addresses()
        obj, namespaces = change.object, self._history.namespaces
        if (key := (id(obj), namespaces)) not in self._history.flattened:
            found = list(_flatten(obj, namespaces))
            text = " ".join({part for field in found for part in (*field.key, field.value)})
            # It holds on to the object, so that no other gets its id.
            self._history.flattened[key] = obj, found, bool(_ADDRESS.search(text))
        _, fields, has_addresses = self._history.flattened[key]
        if has_addresses and id(obj) not in self._with_addresses:
            self._with_addresses[id(obj)] = list(map(self._with_meanings, fields))
        flat: list[Field] = self._with_addresses[id(obj)] if has_addresses else fields
        return flat

    def _with_meanings(self, field: Field) -> Field:
        def meant(text: str) -> str:
            return _ADDRESS.sub(lambda found: self._addresses.get(found[0], found[0]), text)

        if not _ADDRESS.search(f"{''.join(field.key)} {field.value}"):
            return field
        return Field(tuple(map(meant, field.key)), meant(field.path), meant(field.value))

    def _learn_addresses(self) -> None:
        fresh = self._history.of(Change)[self._seen :]
        self._seen += len(fresh)
        for change in fresh:
            for address, meaning in self._given_out(change):
                known = self._addresses.get(address)
                if known != meaning and (known is None or meaning != ARBITRARY):
                    self._addresses[address] = meaning
                    self._with_addresses.clear()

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
