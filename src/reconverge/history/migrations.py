"""Bring the records of an earlier format up to date. Nothing else knows of those formats."""

import re
from collections.abc import Iterator

from reconverge.history import records as r

_EFFECTS: dict[str, r.Effect] = {
    "user": "adds",
    "revert": "undoes",
    "recreate": "undoes",
    "hurry": "hurries",
    "upgrade": "replaces",
    "watch-silent": "silences",
    **dict.fromkeys(("latency", "reset", "timeout", "outage", "freeze"), "blocks"),
}
_HARNESS_PORT = re.compile(r"\b(?:10\.99\.0\.1|127\.0\.0\.1):(\d{5})\b")


def migrated(records: list[r.Record], saved_format: int) -> list[r.Record]:
    if saved_format < 2:
        records = list(_with_signals(records))
    if saved_format < 3:
        for record in records:
            if isinstance(record, r.Armed):
                record.effect = _EFFECTS.get(record.inject)
        records = [records[0], _backdrop(records), *records[1:]]
    return records


def _with_signals(records: list[r.Record]) -> Iterator[r.Record]:
    """Format 1 has a crash's hit and the exit that follows it, but not the signal in between."""
    crashes = {e.fault for e in records if isinstance(e, r.Armed) and e.family == "crash"}
    has_crashed = False
    for record in records:
        if isinstance(record, r.Hit) and record.fault in crashes:
            has_crashed = True
        elif has_crashed and isinstance(record, r.Lifecycle) and record.code in (-9, 137):
            yield r.Lifecycle(t=record.t, component=record.component, event="SIGKILL")
        yield record


def _backdrop(records: list[r.Record]) -> r.Backdrop:
    """Before format 3, the harness's ports are known only by the address that they stand with."""
    objects = (repr(each.object) for each in records if isinstance(each, r.Change))
    ports = (port for text in objects for port in _HARNESS_PORT.findall(text))
    return r.Backdrop(t=records[0].t, ports=dict.fromkeys(ports, "the harness"))
