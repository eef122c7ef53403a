"""One more fault, aimed at a write that a target makes only while it recovers from the others."""

import re
from collections.abc import Iterator
from typing import Any

from reconverge.explore.plans import ranks
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.explore.plans.derived_plan import ONCE, DerivedPlan, Spec, fault
from reconverge.faults.rules import Match
from reconverge.history.history import History
from reconverge.history.records import Change, Identity, Request
from reconverge.kube import conditions

_NAMES = ("first", "second", "third")
_SECOND_FAULTS: tuple[tuple[str, int, Spec], ...] = (
    ("error", 0, {"status": 500}),
    ("crash", 1, {}),
    ("lost-reply", 2, {}),
)

_Move = tuple[str, str, str, str, str, str]
"""A write's verb, resource and subresource, and a status field with its old and new value."""


class Recoveries:
    """Derives pairs and triples. Each unusual write is aimed at once, whatever led to it."""

    def __init__(self, behaviour: BaselineBehaviour) -> None:
        self._behaviour = behaviour
        self._usual = {
            move for b in behaviour.baselines for _, moves in _moves(b) for move in moves
        }
        self._states = {(m[1], m[3], value) for m in self._usual for value in (m[4], m[5], "")}
        self._aimed_at: set[_Move] = set()

    def after(
        self, first: DerivedPlan, history: History, *, again: bool = False
    ) -> Iterator[DerivedPlan]:
        """The pairs that a first fault's history calls for. With `again`, used ones too."""
        firing = history.firings()[-1]
        if not firing.hits or firing.armed.lasting or history.fired("hurries", "undoes", "tampers"):
            return
        taken = [spec.get("name") for spec in first.faults]
        name = taken[-1] or next(free for free in _NAMES if free not in taken)
        named = (*first.faults[:-1], first.faults[-1] | {"name": name})
        for write, moves in _moves(history):
            new = [m for m in moves if m not in self._usual and (again or m not in self._aimed_at)]
            is_after = firing.off is not None and write.t > firing.off
            # While the first fault is active, this write differs from usual ones only in its body.
            if not new or write.t < firing.hits[0] or not (is_after or new[-1][3]):
                continue
            self._aimed_at.update(new)
            since = firing.off if is_after and firing.off else history.work_began
            match = self._match(write, new, history, since)
            start = {"start": {"after": name}} if is_after else {}
            rank = min(map(self._rank, new))
            rank += ranks.penalty(write.key not in self._behaviour.awaited)
            kind = "triple" if first.faults[1:] else "pair"
            rank += ranks.REPEATED if kind == "triple" else 0
            for inject, lower, keys in _SECOND_FAULTS:
                faults = (*named, fault(inject, match, ONCE, **keys, **start))
                yield DerivedPlan(kind, rank + lower, faults, first.workload, first.last_step)

    def lags(self, first: DerivedPlan) -> Iterator[DerivedPlan]:
        """The plan behind a lagging watch, which may make a race certain."""
        for watch in (watch for watch in self._behaviour.watches() if watch.is_written):
            lag = fault("watch-lag", {"resource": watch.resource}, {"duration": 6}, delay=0.5)
            yield first.having((lag, *first.faults))

    def _rank(self, move: _Move) -> int:
        _, resource, _, path, old, new = move
        # No event follows the write that takes back a report of trouble, to retry it.
        if old and (resource, path, old) not in self._states:
            return ranks.LIKELY
        # Usual states in another order are mostly chance.
        return ranks.REPEATED if (resource, path, new) in self._states else ranks.USUAL

    def _match(self, write: Request, new: list[_Move], history: History, since: float) -> Spec:
        """The match that picks out this write with the fewest others ahead of it."""
        plain = self._behaviour.match(write)
        bodies = (
            plain | {"body": f"jsonpath={{{m[3]}}}={m[5]}"}
            for m in sorted(new, key=self._rank)
            if m[3]
        )

        def numbered(match: Spec) -> Spec:
            test = Match.model_validate(match)
            ahead = sum(test(other) for other in history.writes(after=since) if other.t < write.t)
            return match | ({"nth": ahead + 1} if ahead else {})

        return min(map(numbered, [*bodies] or [plain]), key=lambda match: match.get("nth", 1))


def _moves(history: History) -> Iterator[tuple[Request, list[_Move]]]:
    stored: dict[Identity, dict[str, str]] = {}
    for record in history.records:
        if isinstance(record, Change):
            stored[record.identity] = _states(record.object)
        elif isinstance(record, Request) and record.writes:
            kind, before = (
                (record.verb, record.key, record.subresource),
                stored.get(record.identity, {}),
            )
            changed = (
                (*kind, path, before.get(path, ""), value)
                for path, value in _states(record.body).items()
                if before.get(path) != value
            )
            yield record, [(*kind, "", "", ""), *changed]


def _states(obj: Any) -> dict[str, str]:
    """The words with which a status says what state its object is in, by their JSONPath."""
    if not isinstance(obj, dict) or not isinstance(obj.get("status"), dict):
        return {}
    found = {f".status.{key}": value for key, value in obj["status"].items() if key.isidentifier()}
    for condition in conditions.conditions_of(obj):
        for key in ("reason", "status"):
            found[f'.status.conditions[?(@.type=="{condition.get("type")}")].{key}'] = (
                condition.get(key)
            )
    return {p: v for p, v in found.items() if isinstance(v, str) and re.fullmatch(r"[A-Za-z_]+", v)}
