"""The `settle` step: wait until the target has acted on the steps so far, and come to rest.

Without faults, rest is a time with no change. Under a fault that would not do, because a target
that is backing off is quiet too. So a trial waits for the state in which its baselines rested.
"""

from collections.abc import Callable, Iterator, Sequence

from reconverge.comparison.end_state import Difference, EndState
from reconverge.contracts import catalogue
from reconverge.contracts.contract import on_each_change
from reconverge.contracts.same_end_state import SameEndState
from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import Change, Identity, Request, ServiceCall, Step, StepEnd

# A baseline's user goes on once the target is quiet. One who came at once would be a further fault.
_A_MOMENT = 0.3


class Settling:
    def __init__(self, history: Recorder, baselines: Sequence[History]) -> None:
        self._history = history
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

        def until() -> float | None:
            if not differs():
                return None
            if (end := limit()) is None or end <= history.now():
                left.update((each.name, each.path) for each in differences())
                return None
            return end

        history.wait(until)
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
            each
            for each in comparison.unexcused(state)
            if (each.name, each.path) not in self._missed
        )

    def _rest(self, step: Step, quiet: float) -> float | None:
        """When it will have been quiet long enough. None before it begins, and under a fault."""
        history = self._history
        work, healed = history.work_began, history.healed()
        write = next((each.t for each in reversed(history.of(Request)) if each.writes), 0.0)
        call = next((each.t for each in reversed(history.of(ServiceCall)) if each.writes), 0.0)
        write = max(write, call)
        change = next((each.t for each in reversed(history.of(Change)) if not each.background), 0.0)
        has_begun = write > work or any(end.webhook for end in history.of(StepEnd))
        # Only the first `settle` waits for a target that does nothing.
        if healed is None or not (has_begun or any(history.settled())):
            return None
        return max(step.t, write, change, healed) + quiet
