"""Questions that can be asked of a history, whether it is saved or still growing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from reconverge.history.records import Armed, Header, Hit, Phase, Record, Request, Switch

R = TypeVar("R", bound=Record)


@dataclass
class Firing:
    """What one fault did."""

    armed: Armed
    hits: list[float] = field(default_factory=list)
    off: float | None = None

    @property
    def span(self) -> tuple[float, float | None]:
        """From its first hit until it healed; None while it still stands in the way."""
        if self.off is None and self.armed.bounded:
            return self.hits[0], self.hits[-1]
        return self.hits[0], self.off


class History:
    def __init__(self, records: Sequence[Record] = ()) -> None:
        self.records: list[Record] = []
        self._by_kind: dict[type[Record], list[Record]] = {}
        for record in records:
            self._append(record)

    def _append(self, record: Record) -> None:
        self.records.append(record)
        self._by_kind.setdefault(type(record), []).append(record)

    def of(self, kind: type[R]) -> Sequence[R]:
        """The records of one kind, in order."""
        return self._by_kind.setdefault(kind, [])  # type: ignore[return-value]

    @property
    def header(self) -> Header:
        return self.of(Header)[0]

    def began(self, phase: str) -> float | None:
        return next((record.t for record in self.of(Phase) if record.name == phase), None)

    @property
    def end(self) -> float:
        return self.records[-1].t

    def clock(self, t: float) -> float:
        """A time as reports give it: counted from the first step."""
        return t - (self.began("work") or 0.0)

    def writes(self, *, after: float) -> Iterator[Request]:
        """The target's attempts to write, without Leases and Events."""
        return (request for request in self.of(Request) if request.t > after and request.writes)

    def firings(self) -> list[Firing]:
        found = {armed.fault: Firing(armed) for armed in self.of(Armed)}
        for hit in self.of(Hit):
            found[hit.fault].hits.append(hit.t)
        for switch in self.of(Switch):
            if not switch.on:
                found[switch.fault].off = switch.t
        return list(found.values())

    def healed(self) -> float | None:
        """When the last fault ended, or 0 if none fired. None while one has not."""
        ends = [firing.span[1] for firing in self.firings() if firing.hits]
        return None if None in ends else max((end or 0.0 for end in ends), default=0.0)
