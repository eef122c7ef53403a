"""The watch events that a target had not been given, at each moment of a trial."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from reconverge.history.history import History
from reconverge.history.records import Change, Delivery, Hit, Replica, Request, WatchEnd

LATE = 0.5
"""An event that takes longer than this was held up."""


class HeldEvent(NamedTuple):
    happened: float
    until: float
    replica: Replica
    text: str


class Withheld:
    def __init__(self, history: History) -> None:
        self._history = history
        self._watches = {ask.id: ask for ask in history.of(Request) if ask.verb == "watch"}
        self._first = {(w.replica, w.key): w.t for w in reversed(self._watches.values())}
        self._seen = {(*c.identity, c.version): c.t for c in history.of(Change)}
        self._ahead = deque(sorted((*self._late(), *self._never_given())))
        self._open: list[HeldEvent] = []

    def happened(self, given: Delivery) -> float:
        """A new watch repeats what a silent one swallowed, and the proxy hears of it only then."""
        if given.is_a_change and (watch := self._watches.get(given.id)):
            seen = self._seen.get((watch.key, given.namespace, given.name, given.resource_version))
            if seen is not None and seen > self._first[watch.replica, watch.key]:
                return min(seen, given.happened)
        return given.happened

    def before(self, write: Request) -> list[str]:
        """The events that its sender lacked. Ask in the order of time."""
        while self._ahead and self._ahead[0].happened < write.t:
            self._open.append(self._ahead.popleft())
        self._open = [event for event in self._open if event.until > write.t]
        return list(dict.fromkeys(e.text for e in self._open if e.replica == write.replica))

    def _late(self) -> Iterator[HeldEvent]:
        for given in self._history.of(Delivery):
            watch, happened = self._watches.get(given.id), self.happened(given)
            if watch and given.is_a_change and not watch.background and given.t - happened > LATE:
                text = self._text(given.event, watch.resource, given.name, happened)
                yield HeldEvent(happened, given.t, watch.replica, text)

    def _never_given(self) -> Iterator[HeldEvent]:
        """Of a watch with selectors, nobody knows which those were."""
        history = self._history
        ends = {end.id: end.t for end in history.of(WatchEnd)}
        given = {(d.name, d.resource_version) for d in history.of(Delivery)}
        for number, began in {hit.id: hit.t for hit in reversed(history.of(Hit))}.items():
            watch, until = self._watches.get(number), ends.get(number, history.end)
            if not watch or watch.view or watch.background:
                continue
            for change in history.of(Change):
                resource, namespace, name = change.identity
                is_watched = resource == watch.key and watch.namespace in ("", namespace)
                is_meanwhile = max(watch.t, began - LATE) <= change.t < until
                if is_watched and is_meanwhile and (name, change.version) not in given:
                    text = self._text(change.event, change.plural, name, change.t)
                    yield HeldEvent(change.t, until, watch.replica, text)

    def _text(self, event: str, resource: str, name: str, t: float) -> str:
        return f"{event} {resource}/{name} at {self._history.clock(t):.1f} s"
