"""`no-orphans`: nothing outlives its deleted owner, and no finalizer hangs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from reconverge.base.durations import Duration
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.history.timeline import name_of
from reconverge.judge.contracts.contract import STOPPED, Contract, on_each_change
from reconverge.judge.contracts.outcome import (
    ENDED_EARLY,
    ContractViolation,
    ObjectRef,
    Outcome,
    first_shown,
)

_HELD = "{object} was deleted, but {actual} still held it {within:g} s later."
_LEFT = "{owner} was deleted, but its {object} was still there {within:g} s later."


class NoOrphans(Contract):
    name = "no-orphans"
    by_default = True
    under_a_lasting_fault = "skipped"
    within: Duration = 45.0
    """The garbage collector may take 30 s to learn of a new resource."""
    during_fault: bool = False
    """Whether it also holds under a fault that never ends."""

    def lasting_fault_rule(self) -> str:
        return "decides" if self.during_fault else super().lasting_fault_rule()

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if not any(_is_deletion(change) for change in history.of(Change)):
            return Outcome.not_applicable("nothing was deleted.")
        lingering = [
            (*pair, history.deadline(pair[0].t, self.within))
            for pair in _lingering(history, baselines)
        ]
        overdue = Outcome.of(
            ContractViolation(
                self.name,
                _HELD if cause.uid == left.uid else _LEFT,
                ObjectRef.of(left),
                actual=", ".join(left.object["metadata"].get("finalizers", ())),
                time=cause.t,
                evidence=(first_shown(history, cause),),
                details={"within": self.within, "owner": name_of(cause)},
                deadline=(cause.t, due),
            )
            for cause, left, due in lingering
            if due <= history.end
        )
        if lingering and not overdue.violations:
            return ENDED_EARLY if history.ran_every_step else Outcome.not_applicable(STOPPED)
        return overdue

    def is_broken_now(self, history: History, baselines: Sequence[History]) -> bool:
        return any(_lingering(history, baselines))

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        def until() -> float:
            limits = (
                history.deadline(cause.t, self.within)
                for cause, _ in _lingering(history, baselines)
            )
            return min(limits, default=0.0)

        return on_each_change(history, until)


def _is_deletion(change: Change) -> bool:
    marked = "deletionTimestamp" in change.object["metadata"] and change.event != "EXISTING"
    return marked or change.event == "DELETED"


def _lingering(history: History, baselines: Sequence[History]) -> Iterator[tuple[Change, Change]]:
    """For each object that should be gone: the deletion that doomed it, and its last state."""
    deleted: dict[str, Change] = {}
    marked: dict[str, Change] = {}
    for change in filter(_is_deletion, history.of(Change)):
        (deleted if change.event == "DELETED" else marked).setdefault(change.uid, change)
    for change in history.standing():
        meta = change.object["metadata"]
        owners = [deleted.get(owner["uid"]) for owner in meta.get("ownerReferences", ())]
        if change.uid in marked:
            if meta.get("finalizers"):
                yield marked[change.uid], change
        elif owners and all(owners):
            yield max(filter(None, owners), key=lambda owner: owner.t), change
    # Nothing in a service names its owner, and a target may keep things there on purpose.
    if baselines and history.did_the_work_of(baselines[0]):
        usual = [_outlasting(baseline) for baseline in baselines]
        for service, left in _outlasting(history).items():
            yield from left[max(len(held.get(service, ())) for held in usual) :]


def _outlasting(history: History) -> dict[str, list[tuple[Change, Change]]]:
    """By service, what it got while an object of the workload stood, and has since that went."""
    found = defaultdict(list)
    if added := {c.uid: c.t for c in history.in_services() if c.event == "ADDED"}:
        given = set(history.written_by_user())
        gone = [c for c in history.of(Change) if c.event == "DELETED" and c.identity in given]
        # If its object was made again, whether that took it over is for `same-end-state` to say.
        standing = history.standing()
        there = {change.identity for change in standing}
        gone = [c for c in gone if c.identity not in there]
        for item in (change for change in standing if change.uid in added):
            if deletion := next((change for change in gone if change.t > added[item.uid]), None):
                found[item.plural].append((deletion, item))
    return found
