"""Everything in a history, as the rows of its timeline."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from reconverge.base.printable import plain
from reconverge.comparison.fields import leaves
from reconverge.history import records as r
from reconverge.history import timeline
from reconverge.history.history import History
from reconverge.history.timeline import name_of
from reconverge.kube import conditions

_MOST_FIELDS = 150
_UNSHOWN = ("managedFields", "resourceVersion")
_LATE = 0.5
_MESSAGE = re.compile(r'^\{.*?"(?:msg|message)": ?"((?:[^"\\]|\\.)*)')

Difference = tuple[str, str, str]
"""A field, with what it was and what it became."""


class Row(NamedTuple):
    t: float
    lane: str
    text: str
    tone: str = ""
    note: str = ""
    changed: list[Difference] | None = None


def of(history: History, logs: Iterable[tuple[float, str, str]]) -> list[Row]:
    logged = (_logged(*entry) for entry in logs)
    found = sorted((*_Reader(history).rows(), *logged), key=lambda row: row.t)
    zero = history.began("work") or 0.0
    return [Row(round(row.t - zero, 6), *row[1:]) for row in found]


def _logged(t: float, name: str, line: str) -> Row:
    """A line of JSON is listed by its message."""
    if found := _MESSAGE.search(line):
        return Row(t, "logs", f"{name}: {found[1]}", note=line)
    return Row(t, "logs", f"{name}: {line}")


class _Reader:
    def __init__(self, history: History) -> None:
        self._history = history
        self._zero = history.began("work") or 0.0
        self._replies = {reply.id: reply for reply in history.of(r.Reply)}
        self._faults = {hit.id: hit.fault for hit in history.of(r.Hit)}
        self._watches = {ask.id: ask for ask in history.of(r.Request) if ask.verb == "watch"}
        self._changed: dict[tuple[str, str], list[Difference]] = {}
        """What each version of each object changed."""
        latest: dict[str, dict[str, str]] = {}
        for change in history.of(r.Change):
            fields = _fields(change.object)
            self._changed[_version(change)] = _compare(latest.get(change.uid, {}), fields)
            latest[change.uid] = fields

    def rows(self) -> Iterator[Row]:
        for record in self._history.records:
            if isinstance(record, r.Request | r.Pull | r.ServiceCall):
                yield self._exchange(record)
            elif isinstance(record, r.Change):
                yield self._change(record)
            elif isinstance(record, r.Delivery):
                yield self._delivery(record)
            elif mark := timeline.mark(record):
                lane, text = mark
                tone = {"fault": "fault", "trouble": "bad", "objection": "bad"}.get(lane, "")
                own = "" if lane in ("fault", "step", "trial") else f"{lane}: "
                yield Row(
                    record.t, "faults" if lane == "fault" else "steps", plain(own + text), tone
                )

    def _exchange(self, asked: r.Request | r.Pull | r.ServiceCall) -> Row:
        reply, fault = self._replies.get(asked.id), self._faults.get(asked.id)
        status = reply.status if reply else 0
        # Not trouble: a 404 answers whether an object exists, and a 401 starts a registry login.
        tone = "fault" if fault else "bad" if status >= 400 and status not in (401, 404) else ""
        note = [f"The fault {fault} touched it."] if fault else []
        if reply:
            note.append(f"It ended after {reply.t - asked.t:.3f} s. {plain(reply.message)}")
            note += [f"The server answered {reply.stored}."] * (reply.stored not in (0, status))
        text = f"{asked.describe()} → {status or 'no reply'}"
        if isinstance(asked, r.Pull):
            return Row(asked.t, "registry", plain(text), tone, " ".join(note))
        if isinstance(asked, r.ServiceCall):
            said = text if asked.method else asked.describe()
            return Row(asked.t, "services", plain(said), tone, " ".join(note))
        lane = "writes" if asked.writes else "housekeeping" if asked.background else "reads"
        changed = None
        if asked.verb in r.WRITES and reply:
            changed = self._changed.get((reply.uid, reply.resource_version))
            if changed is None and asked.body:
                note.append("No change is on record for it. It sent:")
                changed = _compare({}, _fields(asked.body))
        text = plain(f"{r.label_of(asked.replica) or 'target'}: {text}")
        return Row(
            asked.t,
            "faults" if fault and not asked.writes else lane,
            text,
            tone,
            " ".join(note),
            changed,
        )

    def _change(self, change: r.Change) -> Row:
        if change.resource == "events":
            tone = "bad" if change.object.get("type") == "Warning" else ""
            return Row(change.t, "events", plain(timeline.event(change.object)), tone)
        found = conditions.conditions_of(change.object)
        text = (
            f"{name_of(change)} {change.event.lower()} {', '.join(map(conditions.describe, found))}"
        )
        lane = "housekeeping" if change.resource.startswith("leases.") else "objects"
        return Row(change.t, lane, plain(text), "", "", self._changed[_version(change)])

    def _delivery(self, given: r.Delivery) -> Row:
        watch, late = self._watches.get(given.id), given.t - given.happened
        who, what = (
            (r.label_of(watch.replica) or "target", watch.resource) if watch else ("target", "")
        )
        text = f"{who} is given {given.event} {what}/{given.name}"
        note = (
            f"It happened at {given.happened - self._zero:.3f} s, and was delivered "
            f"{late:.3f} s later. Its resourceVersion is {given.resource_version}."
        )
        is_late = late > _LATE
        lane = "housekeeping" if given.event == "BOOKMARK" or what == "leases" else "deliveries"
        text += f", {late:.1f} s late" * is_late
        return Row(given.t, lane, plain(text), "fault" * is_late, plain(note))


def _version(change: r.Change) -> tuple[str, str]:
    return change.uid, change.object["metadata"].get("resourceVersion", "")


def _fields(obj: Any) -> dict[str, str]:
    if isinstance(obj, dict) and isinstance(obj.get("metadata"), dict):
        obj = obj | {"metadata": {k: v for k, v in obj["metadata"].items() if k not in _UNSHOWN}}
    return {path: conditions.spell(value) for _, path, value in leaves(obj)}


def _compare(before: dict[str, str], after: dict[str, str]) -> list[Difference]:
    paths = [path for path in after | before if before.get(path) != after.get(path)]
    return [(p, plain(before.get(p, "")), plain(after.get(p, ""))) for p in paths[:_MOST_FIELDS]]
