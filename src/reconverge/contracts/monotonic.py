"""`monotonic`: a field never falls, in stored objects or in attempted writes."""

import json
import re
from collections.abc import Sequence
from typing import Any

from reconverge.base.errors import BadInputError
from reconverge.base.printable import plain
from reconverge.contracts.contract import About, Break, first_shown, shown_at
from reconverge.history.history import History
from reconverge.history.records import Change, Reply, Request
from reconverge.history.timeline import name_of
from reconverge.kube import conditions


class Monotonic(About):
    name = "monotonic"
    is_timed = False
    field: conditions.Path

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        mine = set(map(id, self._changes(history)))
        stored: dict[tuple[str, str, str], Change] = {}
        highest: dict[str, Any] = {}
        for record in history.records:
            if isinstance(record, Change) and id(record) in mine:
                stored[record.identity] = record
                value, before = self._value(record.object), highest.get(record.uid)
                if value is None and isinstance(before, int | float):
                    value = 0  # Go leaves a zero out.
                if _falls(before, value) and record.t >= self._made:
                    sentence = f"{self.field} of {name_of(record)} fell from {before} to {value}."
                    return Break(self.name, sentence, (first_shown(history, record),))
                highest[record.uid] = before if value is None else value
            elif isinstance(record, Request) and record.verb in ("update", "patch"):
                current = stored.get(record.identity)
                if (
                    current
                    and record.t >= self._made
                    and (broken := self._attempt(history, record, current))
                ):
                    return broken
        if history.began("rest") is not None and all(value is None for value in highest.values()):
            raise BadInputError(
                f"{self.name}: no {self.of} ever had {self.field}. Correct `field`."
            )
        return None

    def _attempt(self, history: History, write: Request, current: Change) -> Break | None:
        before, value = self._value(current.object), self._sent(write.body)
        meta = write.body.get("metadata") if isinstance(write.body, dict) else None
        # A write that names an older version cannot be stored, so it is harmless.
        based_on = (meta or {}).get("resourceVersion")
        if not _falls(before, value) or based_on not in (
            None,
            "",
            current.object["metadata"]["resourceVersion"],
        ):
            return None
        reply = next((reply for reply in history.of(Reply) if reply.id == write.id), None)
        sent = write.body.get("status", write.body) if isinstance(write.body, dict) else write.body
        facts = (
            shown_at(history, write.t, write.describe()),
            ("it sent", plain(json.dumps(sent, separators=(",", ":")))),
            ("it got", plain(f"{reply.status} {reply.message}" if reply else "no reply")),
        )
        sentence = (
            f"the target tried to lower {self.field} of "
            f"{name_of(current)} from {before} to {value}."
        )
        return Break(self.name, sentence, facts)

    def _value(self, obj: Any) -> Any:
        return next(iter(conditions.values_at(self.field, obj)), None)

    def _sent(self, body: Any) -> Any:
        if not isinstance(body, list):
            return self._value(body or {})
        for operation in reversed(body):
            nested = operation.get("value")
            for key in reversed(operation.get("path", "").split("/")[1:]):
                nested = {key.replace("~1", "/").replace("~0", "~"): nested}
            if (
                operation.get("op") in ("add", "replace")
                and (value := self._value(nested)) is not None
            ):
                return value
        return None


def _falls(before: Any, after: Any) -> bool:
    if before in (None, "") or after in (None, ""):
        return False
    if isinstance(before, int | float) and isinstance(after, int | float):
        return after < before
    return _rank(after) < _rank(before)


def _rank(value: object) -> list[Any]:
    """Text is ordered by the numbers in it, so that web-10 comes after web-9."""
    parts = re.split(r"([0-9]+)", str(value))
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]
