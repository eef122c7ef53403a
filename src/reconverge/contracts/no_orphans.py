"""`no-orphans`: nothing outlives its deleted owner, and no finalizer hangs."""

from collections.abc import Callable, Iterator, Sequence

from reconverge.base.durations import Duration
from reconverge.contracts.contract import Break, Contract, first_shown, on_each_change
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.history.timeline import name_of


class NoOrphans(Contract):
    name = "no-orphans"
    by_default = True
    under_a_lasting_fault = "silent"
    within: Duration = 45.0
    """The garbage collector may take 30 s to learn of a new resource."""
    during_fault: bool = False
    """Whether it also holds under a fault that never ends."""

    def stance(self) -> str:
        return "decides" if self.during_fault else super().stance()

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        for cause, sentence in _lingering(history):
            if history.deadline(cause.t, self.within) <= history.end:
                return Break(
                    self.name,
                    f"{sentence} {self.within:g} s later.",
                    (first_shown(history, cause),),
                )
        return None

    def is_amiss(self, history: History, baselines: Sequence[History]) -> bool:
        return any(_lingering(history))

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        def until() -> float:
            limits = (history.deadline(cause.t, self.within) for cause, _ in _lingering(history))
            return min(limits, default=0.0)

        return on_each_change(history, until)


def _lingering(history: History) -> Iterator[tuple[Change, str]]:
    """Each object that should be gone, with the change that doomed it."""
    deleted: dict[str, Change] = {}
    marked: dict[str, Change] = {}
    for change in history.of(Change):
        if change.event == "DELETED":
            deleted[change.uid] = change
        elif "deletionTimestamp" in change.object["metadata"] and change.event != "EXISTING":
            marked.setdefault(change.uid, change)
    for change in history.standing():
        meta = change.object["metadata"]
        owners = [deleted.get(owner["uid"]) for owner in meta.get("ownerReferences", ())]
        if change.uid in marked:
            if finalizers := ", ".join(meta.get("finalizers", ())):
                yield (
                    marked[change.uid],
                    f"{name_of(change)} was deleted, but {finalizers} still held it",
                )
        elif owners and all(owners):
            last = max(filter(None, owners), key=lambda owner: owner.t)
            yield last, f"{name_of(last)} was deleted, but its {name_of(change)} was still there"
