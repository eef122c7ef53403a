"""What a change did to an object, and what a write that was not stored would have done."""

from typing import Any

from reconverge.base.printable import plain
from reconverge.history.records import Request
from reconverge.judge.compare.fields import leaves
from reconverge.kube import conditions

MOST_FIELDS = 150
_UNSHOWN = ("managedFields", "resourceVersion")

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


def intended(write: Request, stored: Fields) -> list[Difference]:
    """`stored` is the object as it stood. An update replaces it, and a patch names only changes."""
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
    if write.subresource == "status":
        sent, stored = (
            {path: value for path, value in side.items() if path.startswith(".status")}
            for side in (sent, stored)
        )
    return between(stored, sent)
