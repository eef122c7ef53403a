"""The objects at the end of a history, in a form that two runs can be compared in."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.kube import conditions
from reconverge.kube.resources import Object

Fields = dict[str, str]
Name = tuple[str, str, str]

# Each run makes these up afresh.
_ARBITRARY = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?"
    r"|redacted:[0-9a-f]+"
    r"|reconverge-[0-9a-f]{8}"
)
# These count writes, and say nothing of the state that was reached.
_BOOKKEEPING = ("managedFields", "resourceVersion", "generation")
_LIST_KEYS = ("type", "name")


class EndState:
    """What the target wrote or tried to, as it last stood. Ask again as the history grows."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._flat: dict[int, Fields] = {}

    def objects(self) -> dict[Name, tuple[Change, Fields]]:
        written = self._history.written()
        found = {}
        for change in self._history.standing():
            if change.identity in written:
                if id(change) not in self._flat:
                    self._flat[id(change)] = dict(self._fields(change.object))
                resource, namespace, name = change.identity
                found[resource, self.plain(namespace), self.plain(name)] = (
                    change,
                    self._flat[id(change)],
                )
        return found

    def plain(self, text: str) -> str:
        return _ARBITRARY.sub("*", text.replace(self._history.header.namespace, "{namespace}"))

    def _fields(self, obj: Object) -> Iterator[tuple[str, str]]:
        meta = {key: value for key, value in obj["metadata"].items() if key not in _BOOKKEEPING}
        generation = obj["metadata"].get("generation")
        for path, value in leaves("", obj | {"metadata": meta}):
            if path.endswith(".observedGeneration") and isinstance(value, int) and generation:
                yield self.plain(path), "current" if value >= generation else "behind"
            elif not path.endswith((".resourceVersion", ".nodeName")):
                yield self.plain(path), self.plain(conditions.spell(value))


def leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Null and empty mean what absent means, so they give no leaf."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from leaves(f"{path}.{key}", child)
    elif path == ".metadata.finalizers":
        yield from ((f"{path}[{name}]", "present") for name in value or ())
    elif isinstance(value, list):
        for label, child in zip(_labels(value), value, strict=True):
            yield from leaves(f"{path}[{label}]", child)
    elif value not in (None, ""):
        yield path, value


def _labels(items: list[Any]) -> list[str]:
    """Conditions, containers and the like are known by a field, whatever their order."""
    for key in _LIST_KEYS:
        labels = [str(item.get(key, "")) if isinstance(item, dict) else "" for item in items]
        if all(labels) and len(set(labels)) == len(labels):
            return labels
    return list(map(str, range(len(items))))


def pooled(objects: list[Fields]) -> dict[str, Counter[str]]:
    """The values at each path, over objects that cannot be told apart by name."""
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for fields in objects:
        for path, value in fields.items():
            values[path][value] += 1
    return dict(values)
