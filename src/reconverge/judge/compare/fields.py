"""The parts of an object, and the paths by which people and `ignore` name them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

Key = tuple[str, ...]
ABSENT = "absent"


class Member(NamedTuple):
    label: str
    """Its key, type or name. Empty for an item of a list that has neither."""
    step: str
    """What it adds to a path. An item without a label has its index."""
    value: Any


class Field(NamedTuple):
    key: Key
    """The steps to it. Items without a label share the step `[]`."""
    path: str
    value: Any


def members(value: dict[str, Any] | list[Any], path: str) -> list[Member]:
    if isinstance(value, dict):
        return [Member(name, f".{name}", child) for name, child in value.items()]
    if path == ".metadata.finalizers":
        return [Member(name, f"[{name}]", "present") for name in value]
    for key in ("type", "name"):
        labels = [str(item.get(key, "")) if isinstance(item, dict) else "" for item in value]
        if all(labels) and len(set(labels)) == len(labels):
            return [Member(n, f"[{n}]", item) for n, item in zip(labels, value, strict=True)]
    return [Member("", f"[{index}]", item) for index, item in enumerate(value)]


def leaves(value: Any, key: Key = (), path: str = "") -> Iterator[Field]:
    """An empty list or mapping is a leaf too, since empty is not absent."""
    if value and isinstance(value, dict | list):
        for label, step, child in members(value, path):
            yield from leaves(child, (*key, step if label else "[]"), path + step)
    elif path:
        yield Field(key, path, value)
