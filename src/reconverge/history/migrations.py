"""Bring what was saved in an earlier format up to date. Nothing else knows of those formats."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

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


def migrated_history(records: list[r.Record], saved_format: int) -> list[r.Record]:
    if saved_format < 2:
        records = _with_trouble_first(list(_with_signals(records)))
        # Format 1 has no closing record. There, only the phase `end` tells that a file is whole.
        records.append(r.Closed(t=records[-1].t, records=len(records)))
    if saved_format < 3:
        for record in records:
            if isinstance(record, r.Armed):
                record.effect = _EFFECTS.get(record.inject)
        records = [records[0], _backdrop(records), *records[1:]]
    return records


def migrated_search(data: Any) -> Any:
    """For what an explore.json holds. What is damaged is left for the reader to refuse."""
    if not isinstance(data, dict) or data.get("format") != 1:
        return data
    # Format 1 counts apart the plans that it took to be implied by others. Those were not run.
    coverage = data.get("coverage")
    if isinstance(coverage, dict):
        for counts in coverage.values():
            if isinstance(counts, dict) and isinstance(counts.get("implied"), int):
                counts["not_reached"] = counts.get("not_reached", 0) + counts.pop("implied")
    # It also lists such plans as done. With no digest of the code, none of its passes is reused.
    return data | {"format": 2, "code": ""}


def _with_trouble_first(records: list[r.Record]) -> list[r.Record]:
    """Format 1 records an unhealthy server after the end of the wait that this puts in doubt."""
    for trouble in records:
        if isinstance(trouble, r.Trouble) and "not healthy when a wait ran out" in trouble.message:
            for position, end in enumerate(records):
                if isinstance(end, r.StepEnd) and end.outcome == "expired" and end.t <= trouble.t:
                    later = [record for record in records[position:] if record is not trouble]
                    return [*records[:position], dataclasses.replace(trouble, t=end.t), *later]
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
    objects = (repr(record.object) for record in records if isinstance(record, r.Change))
    ports = (port for text in objects for port in _HARNESS_PORT.findall(text))
    return r.Backdrop(t=records[0].t, ports=dict.fromkeys(ports, "the harness"))
