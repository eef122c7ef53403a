"""`never`: a given state never appears."""

from collections.abc import Callable, Sequence

from pydantic import Field

from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.contracts.contract import About, Break, first_shown
from reconverge.history.history import History
from reconverge.history.timeline import name_of
from reconverge.kube import conditions


class Never(About):
    name = "never"
    is_timed = False
    state: conditions.Condition = Field(alias="for")
    watch_for: Duration = 2.0
    """How long to look on, after the steps and the faults."""

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        changes, test = list(self._changes(history)), conditions.parse(self.state)
        # An object may be in that state already when the promise is made.
        earlier = {c.uid: c for c in changes if c.t < self._made}
        candidates = [c for c in earlier.values() if c.event != "DELETED"]
        for change in candidates + [c for c in changes if c.t >= self._made]:
            gone = change.event == "DELETED"
            if gone if self.state == "delete" else not gone and test(change.object):
                sentence = (
                    f"{name_of(change)} was {conditions.phrase(self.state)}, "
                    "which it must never be."
                )
                status = ("status", plain(conditions.observed(self.state, change.object)))
                return Break(self.name, sentence, (status, first_shown(history, change)))
        return None

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        return lambda: history.calm + self.watch_for
