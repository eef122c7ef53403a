"""`recreates`: a managed object that somebody else deletes comes back."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from reconverge.base.durations import Duration
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.judge.contracts.contract import STOPPED, Contract, no_such_object, on_each_change
from reconverge.judge.contracts.outcome import (
    ENDED_EARLY,
    ContractViolation,
    ObjectRef,
    Outcome,
    first_shown,
)
from reconverge.kube.expectation import Awaited, Resolve


class Recreates(Contract):
    name = "recreates"
    under_a_lasting_fault = "skipped"
    judges_tampering = True
    of: str
    """A resource, or one object. It concerns those that the target created, in any namespace."""
    within: Duration = 30.0

    def resolved(self, resolve: Resolve) -> Self:
        found = resolve(Awaited(wait=self.of, condition="create"))
        return self.model_copy(update={"of": "/".join(filter(None, (found.resource, found.name)))})

    @property
    def subject(self) -> str:
        return str(ObjectRef(self.of.partition("/")[0], name=self.of.partition("/")[2]))

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        resource, _, name = self.of.partition("/")
        if name and not any(run.created(self.of) for run in (history, *baselines)):
            return no_such_object(history, resource, self.subject)
        if not any(self._taken(history)):
            return Outcome.not_applicable("nobody else deleted one that the target had made.")
        missing = [(gone, history.deadline(gone.t, self.within)) for gone in self._missing(history)]
        writes = [write.t for write in history.writes(after=0.0) if write.key == resource]
        overdue = [
            self._violation(history, gone, due, tried=len(writes) - bisect.bisect(writes, gone.t))
            for gone, due in missing
            if due <= history.end
        ]
        if missing and not overdue:
            return ENDED_EARLY if history.ran_every_step else Outcome.not_applicable(STOPPED)
        return Outcome.of(overdue)

    def _violation(
        self, history: History, gone: Change, due: float, *, tried: int
    ) -> ContractViolation:
        writes = "1 write" if tried == 1 else f"{tried or 'no'} writes"
        return ContractViolation(
            self.name,
            "{object} was deleted, and had not come back {within:g} s later.",
            ObjectRef.of(gone),
            time=gone.t,
            evidence=(
                first_shown(history, gone),
                ("afterwards", f"the target made {writes} to its resource"),
            ),
            details={"within": self.within},
            deadline=(gone.t, due),
        )

    def is_broken_now(self, history: History, baselines: Sequence[History]) -> bool:
        return any(self._missing(history))

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        def until() -> float:
            return min(
                (history.deadline(gone.t, self.within) for gone in self._missing(history)),
                default=0.0,
            )

        return on_each_change(history, until)

    def _missing(self, history: History) -> Iterator[Change]:
        last_made = {_role(change): change.t for change in history.created(self.of)}
        return (gone for gone in self._taken(history) if last_made.get(_role(gone), 0) <= gone.t)

    def _taken(self, history: History) -> Iterator[Change]:
        """The deletions that were not the target's own, and did not follow from an owner's."""
        born = {change.uid: change.t for change in history.created(self.of)}
        own = defaultdict(list)
        for exchange in history.exchanges:
            if (
                exchange.request.verb == "delete"
                and exchange.request.writes
                and exchange.was_stored
            ):
                own[exchange.identity].append(exchange.request.t)
        deleted = {c.uid: c for c in history.of(Change) if c.event == "DELETED"}
        for gone in deleted.values():
            owners = gone.object["metadata"].get("ownerReferences", ())
            due = gone.uid in born and gone.t >= self._made
            due = due and not any(born[gone.uid] <= t <= gone.t for t in own[gone.identity])
            if due and not any(owner["uid"] in deleted for owner in owners):
                yield gone


def _role(change: Change) -> tuple[str, str]:
    meta = change.object["metadata"]
    return meta.get("namespace", ""), meta.get("generateName") or meta["name"]
