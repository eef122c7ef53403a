"""`quiesces`: after healing, the target comes to rest and stays up."""

from collections import Counter
from collections.abc import Callable, Sequence

from reconverge.base.durations import Duration
from reconverge.contracts.contract import Break, Contract, shown_at
from reconverge.history.history import History
from reconverge.history.records import Lifecycle

_CRASH_LOOP = 3
# A kubelet waits 10, 20 and then 40 s before it restarts a container.
_RESTART = 60.0
# Two runs of a target that never rests do not write at just the same rate.
_NOISE = 1.25


class Quiesces(Contract):
    name = "quiesces"
    by_default = True
    under_a_lasting_fault = "silent"
    window: Duration = 2.0
    """The stretch over which writes are counted."""
    within: Duration = 10.0
    """How much longer than in the baseline the target may take to come to rest."""

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        if exits := _crash_loop(history):
            name, times = exits[0].component, len(exits)
            sentence = f"{name} is in a crash loop: it exited {times} times with no fault on."
            first = shown_at(history, exits[0].t, f"when it exited with {exits[0].code}")
            return Break(self.name, sentence, (first,))
        for last in _down(history):
            if last.t + _RESTART <= history.end:
                shown = shown_at(history, last.t, f"when it exited with {last.code}")
                sentence = f"{last.component} exited, and was not running {_RESTART:g} s later."
                return Break(self.name, sentence, (shown,))
        if not baselines:
            return None
        allowed, patience = self._allowed(baselines), self._patience(baselines)
        began, ended = self._last_busy(history, allowed)
        if ended <= history.end or history.end < began + patience:
            return None
        writes = Counter(w.describe() for w in history.writes(after=history.end - self.window))
        commonest, times = writes.most_common(1)[0]
        facts = (
            (
                "writes",
                f"{writes.total()} in the last {self.window:g} s; the baseline allows {allowed}",
            ),
            ("mostly", f"{commonest} ({times} times)"),
            shown_at(history, began, "and it has not paused since"),
        )
        return Break(
            self.name,
            f"the target was still writing {patience:.0f} s after its work was done.",
            facts,
        )

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        allowed, patience = self._allowed(baselines), self._patience(baselines)

        def until() -> float:
            if _crash_loop(history):
                return 0.0
            began, ended = self._last_busy(history, allowed)
            restarts = (event.t for event in history.of(Lifecycle))
            steady = max(history.calm, *restarts, 0.0) + self.window
            back = (last.t + _RESTART for last in _down(history))
            return max(steady, *back, min(ended, began + patience))

        return until

    def _patience(self, baselines: Sequence[History]) -> float:
        """A baseline has nothing to go by, so it is given twice as long."""
        settling = (baseline.end - baseline.calm - self.window for baseline in baselines)
        return self.within + max(0.0, *settling) if baselines else 2 * self.within

    def _allowed(self, baselines: Sequence[History]) -> int:
        at_rest = (len(list(b.writes(after=b.end - self.window))) for b in baselines)
        return int(max(at_rest, default=0) * _NOISE)

    def _last_busy(self, history: History, allowed: int) -> tuple[float, float]:
        """The last unbroken stretch in which the window held more writes than allowed."""
        times = [write.t for write in history.writes(after=history.calm)]
        began = ended = 0.0
        for oldest, newest in zip(times, times[allowed:], strict=False):
            if newest < oldest + self.window:
                began, ended = (began if newest <= ended else newest), oldest + self.window
        return began, ended


def _down(history: History) -> list[Lifecycle]:
    latest = {event.component: event for event in history.of(Lifecycle) if event.event != "ready"}
    return [event for event in latest.values() if event.event == "exited"]


def _crash_loop(history: History) -> list[Lifecycle]:
    since = max(history.began("work") or 0.0, history.healed() or 0.0)
    exits = [e for e in history.of(Lifecycle) if e.event == "exited" and e.t > since]
    for component, count in Counter(e.component for e in exits).most_common(1):
        if count >= _CRASH_LOOP:
            return [e for e in exits if e.component == component]
    return []
