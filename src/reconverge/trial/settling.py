"""The `settle` step: wait until the target has acted on the steps so far, and come to rest.

Without faults, rest is a time with no change. Under a fault that would not do, because a target
that is backing off is quiet too. So a trial waits for the state in which its baselines rested.
"""

from collections.abc import Callable, Iterator, Sequence

from reconverge.history.history import History
from reconverge.history.recorder import Recorder, Until
from reconverge.history.records import Change, Identity, Request, ServiceCall, Step, StepEnd
from reconverge.judge.compare.end_state import Difference, EndState
from reconverge.judge.contracts import catalogue
from reconverge.judge.contracts.contract import on_each_change
from reconverge.judge.contracts.same_end_state import SameEndState

# A baseline's user goes on once the target is quiet. One who came at once would be a further fault.
_A_MOMENT = 0.3
# Objects change in bursts, and a comparison is costly. So it waits for a lull, within a limit.
_LULL, _LONGEST_BURST = 0.2, 1.0
# The target counts as at rest after this long with no write and no change, or else at the latest.
_QUIET, _LATEST = 1.5, 15.0


def await_rest(history: Recorder, quiet: float = _QUIET) -> None:
    """For a moment between the steps or after the end, of which no baseline says what rest is."""
    began = history.now()

    def until() -> float:
        requests = history.afterwards(Request) or history.of(Request)
        write = next((request.t for request in reversed(requests) if request.writes), 0.0)
        changes = history.afterwards(Change) or history.of(Change)
        change = next((change.t for change in reversed(changes) if not change.background), 0.0)
        return min(max(began, write, change) + quiet, began + max(_LATEST, quiet))

    history.wait(until)


class Settling:
    def __init__(
        self, history: Recorder, baselines: Sequence[History], wait: Callable[[Until], None]
    ) -> None:
        """`wait` is like the history's, but may cut a long wait short."""
        self._history = history
        self._wait = wait
        self._baselines = baselines
        self._missed: set[tuple[Identity, str]] = set()
        """The differences that an earlier `settle` waited for in vain. No later one waits again."""

    def wait(self, step: Step, quiet: float, limit: Callable[[], float | None]) -> bool | None:
        """Wait until `limit` at most. Return whether the objects then differ from the usual.

        None if there is nothing to compare them with.
        """
        history = self._history
        if not (differences := self._comparison()):
            history.wait(lambda: (end := limit()) and min(end, self._rest(step, quiet) or end))
            return None
        differs, left = (
            on_each_change(history, lambda: any(differences())),
            set[tuple[Identity, str]](),
        )

        compared = history.now()

        def until() -> float | None:
            nonlocal compared
            lull = min(history.last_change + _LULL, compared + _LONGEST_BURST)
            if lull > history.now() and limit():
                return lull
            compared = history.now()
            if not differs():
                return None
            if (end := limit()) is None or end <= history.now():
                left.update((difference.name, difference.path) for difference in differences())
                return None
            return end

        self._wait(until)
        self._missed |= left
        if not left:
            latest = history.now() + quiet
            history.wait(lambda: limit() and min(latest, self._rest(step, _A_MOMENT) or 0.0))
        return bool(left)

    def _comparison(self) -> Callable[[], Iterator[Difference]] | None:
        """What tells how the objects now differ, if there are baselines that did the same steps."""
        history, baselines = self._history, self._baselines
        contract = next(
            (c for c in catalogue.in_force(history) if isinstance(c, SameEndState)), None
        )
        # The baselines say nothing of an old version, or of steps that a fault adds.
        ahead = {firing.armed.effect for firing in history.firings() if not firing.hits}
        if ahead & {"replaces", "adds"}:
            return None
        if not contract or not baselines or not history.did_the_work_of(baselines[0]):
            return None
        comparison = contract.at_settle(len(list(history.settled())), baselines)
        state = EndState(history)
        return lambda: (
            difference
            for difference in comparison.unexcused(state)
            if (difference.name, difference.path) not in self._missed
        )

    def _rest(self, step: Step, quiet: float) -> float | None:
        """When it will have been quiet long enough. None before it begins, and under a fault."""
        history = self._history
        work, healed = history.work_began, history.healed()
        write = next(
            (request.t for request in reversed(history.of(Request)) if request.writes), 0.0
        )
        call = next((call.t for call in reversed(history.of(ServiceCall)) if call.writes), 0.0)
        write = max(write, call)
        has_begun = write > work or any(end.webhook for end in history.of(StepEnd))
        # Only the first `settle` waits for a target that does nothing.
        if healed is None or not (has_begun or any(history.settled())):
            return None
        return max(step.t, write, history.last_change, healed) + quiet
