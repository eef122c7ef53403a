"""`monotonic`: a field never falls, in stored objects or in attempted writes."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Change, Request
from reconverge.judge.contracts.contract import ObjectContract
from reconverge.judge.contracts.outcome import (
    ContractViolation,
    ObjectRef,
    Outcome,
    first_shown,
    shown_at,
)
from reconverge.kube import conditions


class Monotonic(ObjectContract):
    name = "monotonic"
    field: conditions.Path

    @property
    def subject(self) -> str:
        return f"{super().subject} {self.field}"

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        first: dict[str, ContractViolation] = {}
        for violation in self._falls(history):
            first.setdefault(violation.object.uid, violation)
        values = (self._value(change.object) for change in self._in_any_run(history, baselines))
        if not first and all(value is None for value in values):
            return self._never_existed(history, baselines) or Outcome.unknown(
                f"no {self.of} ever had {self.field}. Correct `field`."
            )
        return Outcome.of(first.values())

    def _falls(self, history: History) -> Iterator[ContractViolation]:
        mine = set(map(id, self._changes(history)))
        stored: dict[tuple[str, str, str], Change] = {}
        highest: dict[str, Any] = {}
        for record in history.records:
            if isinstance(record, Change) and id(record) in mine:
                stored[record.identity] = record
                value, before = self._value(record.object), highest.get(record.uid)
                if value is None and isinstance(before, int | float):
                    value = 0  # Go leaves a zero out.
                if _is_lower(value, before) and record.t >= self._made:
                    yield ContractViolation(
                        self.name,
                        "{field} of {object} fell from {expected} to {actual}.",
                        ObjectRef.of(record),
                        self.field,
                        str(before),
                        str(value),
                        reason=conditions.reasons(record.object),
                        time=record.t,
                        evidence=(first_shown(history, record),),
                    )
                highest[record.uid] = before if value is None else value
            elif isinstance(record, Request) and record.verb in ("update", "patch"):
                current = stored.get(record.identity)
                if current and record.t >= self._made and not record.dry_run:
                    yield from self._attempt(history, record, current)

    def _attempt(
        self, history: History, write: Request, current: Change
    ) -> Iterator[ContractViolation]:
        reply = history.exchange_of(write).reply
        before, value = self._value(current.object), self._sent(write.body)
        meta = write.body.get("metadata") if isinstance(write.body, dict) else None
        # A write that names an older version cannot be stored, so it is harmless.
        based_on = (meta or {}).get("resourceVersion")
        if not _is_lower(value, before) or based_on not in (None, "", current.version):
            return
        sent = write.body.get("status", write.body) if isinstance(write.body, dict) else write.body
        yield ContractViolation(
            self.name,
            "the target tried to lower {field} of {object} from {expected} to {actual}.",
            ObjectRef.of(current),
            self.field,
            str(before),
            str(value),
            reason=conditions.reasons(write.body),
            last_reply=history.exchange_of(write).describe(),
            time=write.t,
            evidence=(
                shown_at(history, write.t, write.describe()),
                ("it sent", plain(json.dumps(sent, separators=(",", ":")))),
                ("it got", plain(f"{reply.status} {reply.message}" if reply else "no reply")),
            ),
        )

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


def _is_lower(after: Any, before: Any) -> bool:
    if before in (None, "") or after in (None, ""):
        return False
    if isinstance(before, int | float) and isinstance(after, int | float):
        return after < before
    return _rank(after) < _rank(before)


def _rank(value: object) -> list[Any]:
    """Text is ordered by the numbers in it, so that web-10 comes after web-9."""
    parts = re.split(r"([0-9]+)", str(value))
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]
