"""What a change did to an object, and what a write that was not stored would have done."""

import itertools
from typing import Any

from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Request
from reconverge.judge.compare.fields import leaves
from reconverge.kube import conditions

MOST_FIELDS = 150
_UNSHOWN = ("managedFields", "resourceVersion")
_THE_SERVERS = (
    *(".apiVersion", ".kind", ".metadata.generation", ".metadata.uid"),
    *(".metadata.creationTimestamp", ".metadata.deletionTimestamp"),
)

Fields = dict[str, str]
Difference = tuple[str, str, str]
"""A field, with what it was and what it became."""


def fields(obj: Any) -> Fields:
    if isinstance(obj, dict) and isinstance(obj.get("metadata"), dict):
        obj = obj | {"metadata": {k: v for k, v in obj["metadata"].items() if k not in _UNSHOWN}}
    return {path: conditions.spell(value) for _, path, value in leaves(obj) if value is not None}


def between(before: Fields, after: Fields) -> list[Difference]:
    paths = [path for path in after | before if before.get(path) != after.get(path)]
    found = [(p, plain(before.get(p, "")), plain(after.get(p, ""))) for p in paths[:MOST_FIELDS]]
    if more := len(paths[MOST_FIELDS:]):
        found.append((f"… and {more} more fields, which are in history.jsonl", "", ""))
    return found


def with_a_status_subresource(history: History) -> set[str]:
    """The resources that show one: it is written, or a status changes within one generation."""
    found = {request.key for request in history.of(Request) if request.subresource == "status"}
    for life in history.lives.values():
        resource, objects = life[0].resource, [change.object for change in life]
        is_built_in = resource.count(".") <= 1
        if is_built_in or any(
            old.get("status") != new.get("status")
            and old["metadata"].get("generation", 0) == new["metadata"].get("generation")
            for old, new in itertools.pairwise(objects)
        ):
            found.add(resource)
    return found


def intended(write: Request, stored: Fields, *, spares_status: bool = False) -> list[Difference]:
    """`stored` is the object as it stood. An update replaces it, and a patch names only changes.

    With `spares_status`, only a write to the subresource can change the status.
    """
    if isinstance(write.body, list):
        operations = (operation for operation in write.body if isinstance(operation, dict))
        return between(
            {},
            {
                f"{o.get('op')} {o.get('path')}": conditions.spell(o.get("value"))
                for o in operations
            },
        )
    sent = fields(write.body or {})
    if write.verb == "create":
        return between({}, sent)
    if write.verb == "patch" or write.subresource not in ("", "status"):
        stored = {path: value for path, value in stored.items() if path in sent}

    def can_change(path: str) -> bool:
        is_status = path == ".status" or path.startswith(".status.")
        if write.subresource == "status":
            return is_status
        return path not in _THE_SERVERS and not (is_status and spares_status)

    sent, stored = ({p: v for p, v in side.items() if can_change(p)} for side in (sent, stored))
    return between(stored, sent)
