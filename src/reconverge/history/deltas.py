"""Save a large object as its difference from its last version, so that size follows change.

A delta is one of these, and each stands for a new value:
    {"is": VALUE}                          that value
    {"keys": {KEY: DELTA}, "order": [...]} the old mapping with changes; `order` is its keys as JSON
    {"items": {INDEX: DELTA}, "length": N} the old list with changes
    {"text": [PIECE]}                      each piece is new text, or [start, end] of the old text
"""

import json
import re
from typing import Any

from reconverge.history.records import Change, Record, Request

LARGE = 2**14
"""A record of this many characters is saved as a delta, if there is an earlier version."""
_LONG_TEXT = 1024
_WORTH_A_RANGE = 5
_LINE = re.compile(r"[^\n]{0,200}\n|[^\n,]{1,4096}[\n,]?|,")

Place = tuple[str, ...]


def place_of(record: Record) -> tuple[Place, str] | None:
    """What its earlier versions have in common with it, and the field that holds its object."""
    if isinstance(record, Change):
        return ("object", *record.identity), "object"
    if isinstance(record, Request) and record.body is not None:
        return ("body", record.verb, record.subresource, *record.identity), "body"
    return None


def between(old: Any, new: Any) -> dict[str, Any]:
    if isinstance(old, dict) and isinstance(new, dict):
        changed = (key for key in new if key not in old or not is_same(old[key], new[key]))
        delta: dict[str, Any] = {"keys": {key: between(old.get(key), new[key]) for key in changed}}
        return delta if list(old) == list(new) else delta | {"order": _order(old, new)}
    if isinstance(old, list) and isinstance(new, list):
        before = dict(enumerate(old))
        others = (n for n, item in enumerate(new) if n not in before or not is_same(old[n], item))
        return {"items": {n: between(before.get(n), new[n]) for n in others}, "length": len(new)}
    if isinstance(old, str) and isinstance(new, str) and len(new) > _LONG_TEXT:
        return {"text": _pieces(old, new)}
    return {"is": new}


def applied(old: Any, delta: dict[str, Any]) -> Any:
    if "keys" in delta:
        keys = json.loads(_text(_joined(old), delta["order"])) if "order" in delta else old
        changed = delta["keys"]
        return {k: applied(old.get(k), changed[k]) if k in changed else old[k] for k in keys}
    if "items" in delta:
        items = [*old, *[None] * delta["length"]][: delta["length"]]
        for index, change in delta["items"].items():
            items[int(index)] = applied(items[int(index)], change)
        return items
    return _text(old, delta["text"]) if "text" in delta else delta["is"]


def is_same(one: Any, other: Any) -> bool:
    """Unlike Python's own test, it tells true from 1, and minds the order of keys."""
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, dict):
        return list(one) == list(other) and all(map(is_same, one.values(), other.values()))
    if isinstance(one, list):
        return len(one) == len(other) and all(map(is_same, one, other))
    return bool(one == other)


def _joined(mapping: dict[str, Any]) -> str:
    return json.dumps(list(mapping))


def _order(old: dict[str, Any], new: dict[str, Any]) -> list[Any]:
    return _pieces(_joined(old), _joined(new))


def _text(old: str, pieces: list[Any]) -> str:
    return "".join(
        piece if isinstance(piece, str) else old[piece[0] : piece[1]] for piece in pieces
    )


def _pieces(old: str, new: str) -> list[Any]:
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    middle = new[head : len(new) - tail]
    pieces = _by_lines(old, middle) if len(middle) > _LONG_TEXT else [middle]
    return [[0, head], *pieces, [len(old) - tail, len(old)]]


def shared_start(one: str, other: str) -> int:
    """By halving, since slices are compared far faster than characters."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        if one[low:middle] == other[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


def _by_lines(old: str, new: str) -> list[Any]:
    starts = {line[0]: line.start() for line in _LINE.finditer(old)}
    pieces: list[Any] = []
    for line in _LINE.findall(new):
        last = pieces[-1] if pieces else None
        if isinstance(last, list) and old.startswith(line, last[1]):
            last[1] += len(line)
        elif line in starts and len(line) > _WORTH_A_RANGE:
            pieces.append([starts[line], starts[line] + len(line)])
        else:
            pieces.append(line)
    return pieces
