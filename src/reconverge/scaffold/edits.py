"""Changes to an object that may give its operator something to do, the likeliest first."""

import base64
import copy
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reconverge.kube import merge_patch
from reconverge.kube.resources import Object
from reconverge.kube.schema import Schema

Place = tuple[str | int, ...]

_COUNTS = re.compile(r"(?i)^(?!max|min).*(replicas|instances|size|count|shards)$|^numberOf")
_NOT_THE_USERS = ("apiVersion", "kind", "metadata", "status")
# To change one of these is to ask for another object, or for one that is not there.
_NAMES_SOMETHING = re.compile(r"(?i)(name|kind|group|namespace|ref|class|selector|apiversion)s?$")
_REFERS = re.compile(r"(?i)(ref|selector)s?$")
_FREE_MAP = re.compile(r"(?i)(labels|annotations)$")
_STOPS_IT = re.compile(r"(?i)suspend|pause|disable|dry.?run")
_OF_A_SORT = 3
(_COUNT, _DATA, _FLAG, _NUMBER, _TEXT, _CHOICE, _SHORTER, _MAP, _UNSET_FLAG) = range(9)


@dataclass(frozen=True)
class SampleEdit:
    path: str
    patch: Object
    undo: Object
    is_plain: bool
    """Whether it is a count or a flag, which an operator nearly always admits."""


def of(obj: Object, schema: Schema) -> list[SampleEdit]:
    body = {key: value for key, value in obj.items() if key not in _NOT_THE_USERS}
    if "spec" in schema.field_names:
        body["spec"] = body.get("spec") or {}
    # What lies in a list is as far off as what is two levels deeper.
    ranked = sorted(
        _changes(body, schema, ()),
        key=lambda found: (found[0], sum(1 + isinstance(key, int) for key in found[1])),
    )
    found, taken = [], Counter[int]()
    for sort, place, value in ranked:
        taken[sort] += 1
        changed = _with(body, place, value)
        patch, undo = merge_patch.between(body, changed), merge_patch.between(changed, body)
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place)
        if taken[sort] <= _OF_A_SORT:
            found.append((taken[sort], SampleEdit(path, patch, undo, sort in (_COUNT, _FLAG))))
    # Each sort has its first turn before any has its second.
    return [edit for _, edit in sorted(found, key=lambda entry: entry[0])]


def _changes(value: Object, schema: Schema, above: Place) -> Iterator[tuple[int, Place, Any]]:
    """The sort of each, its place, and the new value."""
    for key, field in schema.mutable_fields(value):
        child, place = value.get(key), (*above, key)
        left_alone = _REFERS if isinstance(child, dict | list) else _NAMES_SOMETHING
        if (not above and key in _NOT_THE_USERS) or left_alone.search(key):
            continue
        if key in ("data", "stringData") and isinstance(child, dict):
            texts = ((name, text) for name, text in child.items() if isinstance(text, str))
            yield from ((_DATA, (*place, name), _other_data(text)) for name, text in texts)
        elif isinstance(child, dict) and not _FREE_MAP.search(key):
            yield from _changes(child, field, place)
        elif isinstance(child, list):
            if child[1:]:
                yield _SHORTER, place, child[:-1]
            if child and isinstance(child[0], dict):
                yield from _changes(child[0], field.items, (*place, 0))
        elif change := _change_of(key, child, field, value):
            yield change[0], place, change[1]


def _change_of(key: str, value: Any, schema: Schema, beside: Object) -> tuple[int, Any] | None:
    """For a field that is neither a list nor a structure. Its value is None if it is not set."""
    kind, choices = schema.get("type"), schema.get("enum")
    if choices:
        others = [choice for choice in choices if choice not in (value, None, "")]
        return (_CHOICE, others[0]) if others and value is not None else None
    if _FREE_MAP.search(key) and (isinstance(value, dict) or schema.get("additionalProperties")):
        return _MAP, (value or {}) | {"example.com/changed": "true"}
    if (isinstance(value, bool) or kind == "boolean") and not _STOPS_IT.search(key):
        now = schema.get("default", False) if value is None else value
        return _UNSET_FLAG if value is None else _FLAG, not now
    if value is None and key == "replicas" and kind == "integer":
        value = schema.get("default", 1)
    if type(value) is int:
        limits = (schema.get("maximum"), beside.get(f"max{key.title()}"))
        has_room = all(value < limit for limit in limits if isinstance(limit, int))
        return (_COUNT if _COUNTS.search(key) else _NUMBER, value + 1) if has_room else None
    return (_TEXT, _other_text(value)) if isinstance(value, str) else None


def _other_text(text: str) -> str:
    """With its last number raised, so that a quantity, a duration or a version stays one."""
    raised = re.sub(r"\d{1,9}(?=\D*$)", lambda found: str(int(found[0]) + 1), text, count=1)
    return raised if raised != text else f"{text}2"


def _other_data(text: str) -> str:
    """A Secret's value has to stay in base64, and any other value may be."""
    return base64.b64encode(f"{text[:9]}, changed".encode()).decode()


def _with(body: Object, place: Place, value: Any) -> Object:
    changed = copy.deepcopy(body)
    parent: Any = changed
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    return changed
