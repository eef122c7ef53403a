"""The one record of a run's plans, and the one order in which they get their trials."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from reconverge.explore import sharing
from reconverge.explore.plans import ranks
from reconverge.explore.plans.derived_plan import DerivedPlan
from reconverge.trial.case import Case

State = Literal["waiting", "running", "alone", "shared", "proved nothing", "left out", "not run"]


class Coverage(BaseModel):
    """What became of the plans of one kind."""

    tried: int = 0
    shared: int = 0
    """How many of those tried passed in a trial with others."""
    proved_nothing: int = 0
    """How many of those tried were inconclusive. Mostly their fault never fired."""
    not_reached: int = 0

    @property
    def ran(self) -> int:
        return self.tried - self.proved_nothing


@dataclass(eq=False)
class LedgerEntry:
    derived: DerivedPlan
    case: Case
    state: State = "waiting"
    company: int = 1
    """How many plans its next trial may hold."""
    place: tuple[float, str] = (0.0, "")
    """Its rank and a tie-breaker, which order the plans of its kind."""

    @property
    def kind(self) -> tuple[str, str, str]:
        return self.case.version, self.case.workload, self.derived.kind


class Ledger:
    def __init__(self, seed: int = 0, *, shares: bool = False) -> None:
        self.entries: list[LedgerEntry] = []
        self._seed = seed
        self._shares = shares
        self._keys: set[tuple[str, str, str, int]] = set()
        self._trials: Counter[tuple[str, str, str]] = Counter()

    def add(self, entries: Iterable[LedgerEntry]) -> None:
        """A plan that is there already is left out."""
        for entry in entries:
            derived, case = entry.derived, entry.case
            if (key := (derived.key, derived.name, case.version, case.repeat)) not in self._keys:
                self._keys.add(key)
                self.entries.append(entry)
                entry.company = sharing.MOST if self._shares and derived.may_share else 1
                self.queue(entry, derived.rank)

    def queue(self, entry: LedgerEntry, rank: int) -> None:
        """The trials that its kind has had so far do not count against a plan that comes late."""
        tie_breaker = hashlib.sha256(f"{self._seed} {entry.derived.key}".encode()).hexdigest()
        entry.state, entry.place = "waiting", (rank - self._turns(entry), tie_breaker)

    @property
    def waiting(self) -> list[LedgerEntry]:
        """In the order in which they would now be taken."""
        return sorted(
            (entry for entry in self.entries if entry.state == "waiting"),
            key=lambda entry: (entry.place[0] + self._turns(entry), entry.place[1]),
        )

    def take(self) -> list[LedgerEntry]:
        """The plans of the next trial. Empty if none is waiting."""
        if not (waiting := self.waiting):
            return []
        first = waiting[0]
        alike = (e for e in waiting if (e.kind, e.company) == (first.kind, first.company))
        # Two faults on one object would meet each other's retries.
        by_object = {sharing.aim_of(first.derived): first}
        for entry in alike:
            if len(by_object) >= first.company:
                break
            by_object.setdefault(sharing.aim_of(entry.derived), entry)
        self._trials[first.kind] += 1
        for entry in by_object.values():
            entry.state = "running"
        return list(by_object.values())

    def leave_out(self, entry: LedgerEntry) -> None:
        """It can touch nothing, so it took no trial."""
        entry.state = "left out"
        self._trials[entry.kind] -= 1

    def coverage(self) -> dict[str, Coverage]:
        found: dict[str, Coverage] = defaultdict(Coverage)
        for entry in (entry for entry in self.entries if entry.state != "left out"):
            counts = found[entry.derived.kind]
            if entry.state in ("waiting", "running", "not run"):
                counts.not_reached += 1
            else:
                counts.tried += 1
                counts.shared += entry.state == "shared"
                counts.proved_nothing += entry.state == "proved nothing"
        return dict(sorted(found.items()))

    def _turns(self, entry: LedgerEntry) -> float:
        return self._trials[entry.kind] / ranks.TRIALS_A_RANK
