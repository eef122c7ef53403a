"""Carry out a workload in several namespaces of one trial: each step in all, and then the next."""

from collections.abc import Callable, Sequence

from reconverge.environment.environment import Environment
from reconverge.history.records import StepEnd
from reconverge.kube.resources import Object
from reconverge.trial.steps import StepRunner
from reconverge.workload.steps import AnyStep, Wait

# Once one copy's wait has run out, the others have had as long.
_AFTER_A_STUCK_ONE = 1.0


class CopiedSteps(StepRunner):
    """A copy whose wait runs out does no more steps. That wait is recorded as skipped."""

    def __init__(
        self, env: Environment, adapt: Callable[[Object], Object], namespaces: Sequence[str]
    ) -> None:
        super().__init__(env, adapt, ())
        self._copies = [StepRunner(env.for_copy(each), adapt, ()) for each in namespaces]

    def set_up(self) -> None:
        super().set_up()
        for each in self._copies:
            each.set_up_own_namespace()

    def run(self, step: AnyStep, is_skipped: Callable[[], bool] = lambda: False) -> None:
        if not any(each.is_in_own_namespace(step) for each in self._copies):
            # All copies share such a step: a `settle`, or one on an object with no namespace.
            for each in self._copies[:1]:
                each.run(step)
        elif isinstance(step, Wait):
            self._wait_in_each(step)
        else:
            for each in self._copies:
                each.run(step)

    def _wait_in_each(self, step: Wait) -> None:
        history = self._history
        for each in list(self._copies):
            limit = history.now() + step.timeout
            each.run(step, lambda limit=limit: history.now() >= limit)  # type: ignore[misc]
            if history.of(StepEnd)[-1].skipped:
                self._copies.remove(each)
                step = step.model_copy(update={"timeout": _AFTER_A_STUCK_ONE})
