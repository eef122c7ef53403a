"""`leaves-alone`: the target does not write to an object, or a field, that is not its own."""

from collections.abc import Callable, Iterator, Sequence

from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.judge.contracts.contract import ObjectContract
from reconverge.judge.contracts.outcome import (
    ContractViolation,
    ObjectRef,
    Outcome,
    first_shown,
    shown_at,
)
from reconverge.kube import conditions


class LeavesAlone(ObjectContract):
    name = "leaves-alone"
    field: conditions.Path | None = None
    """With this, the target may write to the object, but never change or drop what is there."""
    watch_for: Duration = 2.0
    """How long to go on recording, after the steps and the faults."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if absent := self._never_existed(history, baselines):
            return absent
        if not self.field:
            return Outcome.of(self._writes(history))
        runs = self._in_any_run(history, baselines)
        if not any(conditions.values_at(self.field, change.object) for change in runs):
            return Outcome.unknown(f"no {self.subject} ever had {self.field}. Correct `field`.")
        return Outcome.of(self._in_field(history, self.field))

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        return lambda: history.rest_began + self.watch_for

    def _writes(self, history: History) -> Iterator[ContractViolation]:
        theirs = {change.identity: change for change in self._changes(history)}
        for write in history.writes(after=self._made):
            if write.verb != "create" and (change := theirs.pop(write.identity, None)):
                yield ContractViolation(
                    self.name,
                    "the target wrote to {object}, which is not its own.",
                    ObjectRef.of(change),
                    actual=write.describe(),
                    time=write.t,
                    evidence=(shown_at(history, write.t, write.describe()),),
                )

    def _in_field(self, history: History, field: str) -> Iterator[ContractViolation]:
        replies = (history.exchange_of(write).reply for write in history.writes(after=self._made))
        stored = {(reply.uid, reply.resource_version) for reply in replies if reply}
        held: dict[str, set[str]] = {}
        reported: set[str] = set()
        for change in self._changes(history):
            values = set(map(conditions.spell, conditions.values_at(field, change.object)))
            lost, held[change.uid] = held.get(change.uid, set()) - values, values
            if lost and (change.uid, change.version) in stored and change.uid not in reported:
                reported.add(change.uid)
                yield ContractViolation(
                    self.name,
                    "the target dropped {expected} from {object}, though it is not its own.",
                    ObjectRef.of(change),
                    field,
                    expected=plain(min(lost)),
                    time=change.t,
                    evidence=(first_shown(history, change),),
                )
