"""`leaves-alone`: the target does not write to an object that is not its own."""

from collections.abc import Callable, Sequence

from reconverge.base.durations import Duration
from reconverge.contracts.contract import About, Break
from reconverge.history.history import History


class LeavesAlone(About):
    name = "leaves-alone"
    watch_for: Duration = 2.0
    """How long to look on, after the steps and the faults."""

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        theirs = {change.identity for change in self._changes(history)}
        for write in history.writes(after=self._made):
            if write.identity in theirs and write.verb != "create":
                shown = ("first shown", f"{history.clock(write.t):.1f} s, {write.describe()}")
                sentence = (
                    f"the target wrote to {write.resource}/{write.name}, which is not its own."
                )
                return Break(self.name, sentence, (shown,))
        return None

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        return lambda: history.calm + self.watch_for
