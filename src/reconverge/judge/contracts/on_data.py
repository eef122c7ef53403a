"""`keeps-writes`, `takes-writes` and `one-primary`: what a store owes to its clients."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.history.data_records import DataRead, DataWrite, RoleCheck, spans_of
from reconverge.history.history import History
from reconverge.history.records import Change, Step, UserWrite
from reconverge.judge.compare.authorship import owners_of
from reconverge.judge.contracts.contract import STOPPED, Contract
from reconverge.judge.contracts.outcome import (
    ENDED_EARLY,
    HELD,
    ContractViolation,
    ObjectRef,
    Outcome,
    shown_at,
)

# A read need not show a write that was acknowledged less than this long before.
_LAG = 2.0
_NAMED = 6
_DELETED = Outcome.not_applicable("the workload ends with its store deleted.")
_LOST = "{actual} of {expected} acknowledged writes were lost."
_LOST_BY_ITSELF = (
    "with no fault, {actual} of {expected} acknowledged writes were lost. The store does that by "
    "itself, as asynchronous replication may."
)


def _store_began(history: History) -> float:
    """When the user last made the store anew. Infinite if it has been deleted since."""
    deletions = [step.t for step in history.of(Step) if step.action == "delete"]
    deletions += [write.t for write in history.of(UserWrite) if write.verb == "delete"]
    if not deletions:
        return 0.0
    lives, given, began = history.lives, set(history.written_by_user()), 0.0
    ends: dict[str, list[Change]] = {}
    for life in (life for life in lives.values() if life[0].resource == "pods"):
        for owner in _ancestors(life[0], history):
            if lives[owner][0].identity in given and lives[owner][-1].t > min(deletions):
                ends.setdefault(owner, []).append(life[-1])
    for owner, pods in ends.items():
        last = lives[owner][-1]
        if last.event != "DELETED" or _left_orphans(lives[owner]):
            continue
        successors = (life[0] for life in lives.values() if life[0].identity == last.identity)
        made = min((first.t for first in successors if first.t > last.t), default=math.inf)
        began = max(began, made, *(pod.t for pod in pods))
    return began


def _ancestors(change: Change, history: History, depth: int = 5) -> Iterator[str]:
    """As they were when each was made."""
    for owner in owners_of(change) if depth else ():
        if owner in history.lives:
            yield owner
            yield from _ancestors(history.lives[owner][0], history, depth - 1)


def _left_orphans(life: list[Change]) -> bool:
    """A deletion that leaves the children leaves the data too."""
    return any("orphan" in change.object["metadata"].get("finalizers", ()) for change in life)


def _acknowledged(history: History, since: float) -> list[DataWrite]:
    return [write for write in history.of(DataWrite) if write.began > since and not write.message]


def _last_words(records: Sequence[DataWrite | DataRead]) -> str:
    failure = next((record.message for record in reversed(records) if record.message), "")
    return plain(failure) or "It never ran, as no pod was running that `data.members` selects."


class _OnData(Contract):
    comes_with = "data"
    under_a_lasting_fault = "skipped"

    def _why_not(self, history: History) -> Outcome | None:
        if history.began("rest") is None:
            return Outcome.not_applicable(STOPPED)
        return _DELETED if _store_began(history) == math.inf else None

    def _resumed(self, history: History) -> float | None:
        """When the first write was acknowledged, of those begun after the steps and the faults."""
        return next((write.t for write in _acknowledged(history, history.rest_began)), None)


class TakesWrites(_OnData):
    name = "takes-writes"
    within: Duration = 60.0
    """How long after the steps and the faults the store may refuse writes."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if outcome := self._why_not(history):
            return outcome
        began, (since, due) = history.rest_began, self._outage(history)
        if since is None:
            return HELD
        if history.end < due:
            return ENDED_EARLY
        said = _last_words(history.of(DataWrite))
        violation = ContractViolation(
            self.name,
            "{within:g} s after the steps and the faults, the store took no writes.",
            actual=said,
            time=since,
            evidence=(("last write", said), shown_at(history, since, "and none was taken since")),
            details={"within": self.within},
            deadline=(began, due),
        )
        return Outcome.of([violation])

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        def until() -> float:
            since, due = self._outage(history)
            return 0.0 if since is None else due

        return (lambda: 0.0) if self._why_not(history) else until

    def _outage(self, history: History) -> tuple[float | None, float]:
        """Since when it has taken none, or None if it takes them. And when its time is up."""
        due = history.deadline(history.rest_began, self.within)
        last = next((w for w in reversed(history.of(DataWrite)) if not w.message), None)
        # A write may fail now and then, as when the store moves its primary.
        failed = sum(write.t > last.t for write in history.of(DataWrite)[-3:]) if last else 0
        if last and last.began > history.rest_began and failed < 3:
            return None, due
        return last.t if last else history.work_began, due


class KeepsWrites(_OnData):
    name = "keeps-writes"
    within: Duration = 10.0
    """How long an acknowledged write may be missing, once the store takes writes again."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if outcome := self._why_not(history):
            return outcome
        if (resumed := self._resumed(history)) is None:
            return Outcome.unknown("the store took no more writes, so it was not read back.")
        read, since = self._last_read(history, resumed), _store_began(history)
        if read and not self._missing(history, read, since):
            return HELD
        if history.end < resumed + self.within:
            return ENDED_EARLY
        return Outcome.of([self._lost(history, read, since) if read else self._unread(history)])

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        if self._why_not(history):
            return lambda: 0.0
        since = _store_began(history)

        def until() -> float:
            if (resumed := self._resumed(history)) is None:
                return history.rest_began + self.within
            read = self._last_read(history, resumed)
            return (
                0.0 if read and not self._missing(history, read, since) else resumed + self.within
            )

        return until

    def _last_read(self, history: History, resumed: float) -> DataRead | None:
        """It must be late enough to show all that was written under the faults."""
        reads = (read for read in reversed(history.of(DataRead)) if not read.message)
        return next((read for read in reads if read.began >= resumed + _LAG), None)

    def _missing(self, history: History, read: DataRead, since: float) -> list[DataWrite]:
        owed = (write for write in _acknowledged(history, since) if write.t <= read.began - _LAG)
        return [write for write in owed if not read.holds(write.value)]

    def _lost(self, history: History, read: DataRead, since: float) -> ContractViolation:
        lost = self._missing(history, read, since)
        spans = spans_of(write.value for write in lost)
        values = ", ".join(f"{a} to {b}" if a < b else str(a) for a, b in spans[:_NAMED])
        when = f"from {history.clock(lost[0].t):.1f} to {history.clock(lost[-1].t):.1f} s"
        return ContractViolation(
            self.name,
            _LOST if history.was_hindered else _LOST_BY_ITSELF,
            expected=str(len(_acknowledged(history, since))),
            actual=str(len(lost)),
            time=lost[0].t,
            evidence=(
                ("lost", values + (", ..." if spans[_NAMED:] else "")),
                ("acknowledged", when),
                shown_at(history, lost[0].t, "when the first of them was acknowledged"),
            ),
        )

    def _unread(self, history: History) -> ContractViolation:
        said, began = _last_words(history.of(DataRead)), history.rest_began
        return ContractViolation(
            self.name,
            "the store took writes, and for {within:g} s they could not be read back.",
            actual=said,
            time=began,
            evidence=(("last read", said), shown_at(history, began, "when the work was done")),
            details={"within": self.within},
            deadline=(began, history.end),
        )


class OnePrimary(Contract):
    name = "one-primary"
    comes_with = "data.primary"
    tolerates: Duration = 0.0
    """For how long two members may both take writes."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        # Until a store is in use, each of its new members may take itself for the primary.
        since = _store_began(history)
        taken = _acknowledged(history, since if since < math.inf else 0.0)
        rounds = [check for check in history.of(RoleCheck) if taken and check.began > taken[0].t]
        if not any(check.primaries for check in rounds):
            if history.began("rest") is None or not taken:
                return Outcome.not_applicable("the store was never in use.")
            return Outcome.unknown(
                "the store took writes, and the `primary` command succeeded for no member. "
                "Correct it, or `data.members`."
            )
        return Outcome.of(itertools.islice(self._violations(history, rounds), 1))

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        """A member that has just come back may not know yet that it was replaced."""
        return lambda: history.rest_began + _LAG

    def _violations(self, history: History, rounds: list[RoleCheck]) -> Iterator[ContractViolation]:
        """One round is no proof: a failover may come between two of its answers."""
        since: dict[tuple[str, str], RoleCheck] = {}
        for check in rounds:
            pairs = itertools.combinations(check.primaries, 2)
            since = {pair: since.get(pair, check) for pair in pairs}
            for (one, other), first in since.items():
                if first is not check and check.began - first.t >= self.tolerates:
                    yield ContractViolation(
                        self.name,
                        "two members took writes at once: {actual}.",
                        ObjectRef("pods", history.header.namespace, one),
                        actual=plain(f"{one} and {other}"),
                        time=first.t,
                        evidence=(shown_at(history, first.t, "when both first took one"),),
                    )
