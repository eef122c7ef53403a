"""`never`: a given state never appears."""

from collections.abc import Callable, Sequence

from pydantic import Field

from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.judge.contracts.contract import ObjectContract
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef, Outcome, first_shown
from reconverge.kube import conditions


class Never(ObjectContract):
    name = "never"
    state: conditions.Condition = Field(alias="for")
    watch_for: Duration = 2.0
    """How long to go on recording, after the steps and the faults."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if self.state != "create" and (absent := self._never_existed(history, baselines)):
            return absent
        changes, test = list(self._changes(history)), conditions.parse(self.state)
        # An object may be in that state already when the contract is added.
        earlier = {c.uid: c for c in changes if c.t < self._made}
        candidates = [c for c in earlier.values() if c.event != "DELETED"]
        first: dict[str, Change] = {}
        for change in candidates + [c for c in changes if c.t >= self._made]:
            gone = change.event == "DELETED"
            if gone if self.state == "delete" else not gone and test(change.object):
                first.setdefault(change.uid, change)
        return Outcome.of(self._violation(history, change) for change in first.values())

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        return lambda: history.rest_began + self.watch_for

    def _violation(self, history: History, change: Change) -> ContractViolation:
        status = plain(conditions.observed(self.state, change.object))
        return ContractViolation(
            self.name,
            "{object} was {actual}, which it must never be.",
            ObjectRef.of(change),
            actual=conditions.phrase(self.state),
            reason=conditions.reasons(change.object, self.state),
            time=change.t,
            evidence=(("status", status), first_shown(history, change)),
        )
