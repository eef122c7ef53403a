"""Find out what it takes for a failed trial's objects to come right, and how long."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from reconverge.base.errors import ExpiredError, HarnessError
from reconverge.contracts import catalogue
from reconverge.contracts.same_end_state import SameEndState
from reconverge.environment.environment import Environment
from reconverge.explore.symptoms import Symptom
from reconverge.history.records import Step, StepEnd
from reconverge.kube.client import absent_is_fine
from reconverge.kube.resources import ref_of
from reconverge.trial.output import TrialOutput
from reconverge.trial.running import RunningTrial

_ANNOTATION = "reconverge/touched"
# With the usual deadline, this is past the minute after which kopf and others try again.
_LATER = 45.0
_TOUCHED, _RESTARTED = 10.0, 25.0
# Asking whether a contract is still broken costs too much to do at each record.
_POLL = 0.5

NEVER, RESTART, TOUCH, ITSELF = "never", "on a restart", "when the object is touched", "by itself"


@dataclass(frozen=True)
class Healing:
    how: str
    after: float | None = None
    """If all that went wrong was a missed deadline: the seconds that the target took."""


def what_heals(
    output: TrialOutput, running: RunningTrial, symptoms: Sequence[Symptom]
) -> Healing | None:
    """Run the workload and go on past its deadline. None if the failure did not show."""
    history = output.history
    with contextlib.suppress(HarnessError):
        with contextlib.suppress(ExpiredError):
            running.run_steps()
        running.wait_for_healing()
        expired = history.of(StepEnd)[-1].outcome == "expired"
        if not expired and not all(firing.hits for firing in history.firings()):
            return None
        began = max(history.of(Step)[-1].t if expired else history.now(), history.healed() or 0.0)
        due = began + max(each.allowed for each in symptoms)
        # A wait may come true the moment after it has run out, so it is not asked again.
        overdue = {"converges"} if expired else _broken_at(output, due)
        if not overdue and not _violated(output):
            return None
        if not _broken_at(output, max(due, history.now()) + _LATER):
            is_late = all(each.allowed and each.contract in overdue for each in symptoms)
            # The late retry may itself have done harm, which no other trial lasts to see.
            is_late = is_late and _violated(output) <= {"converges", SameEndState.name}
            return Healing(ITSELF, round(history.now() - began) if is_late else None)
        _touch(running.env)
        if not _broken_at(output, history.now() + _TOUCHED):
            return Healing(TOUCH)
        running.actions.kill_all()
        return Healing(NEVER if _broken_at(output, history.now() + _RESTARTED) else RESTART)
    return None


def _violated(output: TrialOutput) -> set[str]:
    history, in_force = output.history, catalogue.in_force(output.history)
    return {each.name for each in in_force if each.judge(history, output.baselines).violations}


def _broken_at(output: TrialOutput, moment: float) -> set[str]:
    """The contracts that are still broken at a moment. It returns as soon as none is."""
    history = output.history
    while True:
        in_force = catalogue.in_force(history)
        broken = {each.name for each in in_force if each.is_broken_now(history, output.baselines)}
        if not broken or history.now() > moment:
            return broken
        history.pause(_POLL)


def _touch(env: Environment) -> None:
    """Put an annotation on each object that the workload wrote or waits for, and take it off."""
    awaited = (step.expects for step in env.history.of(Step) if step.expects)
    objects = {
        (wanted.resource, *ref_of(obj))
        for wanted in awaited
        for obj in filter(wanted.concerns, env.cluster.observer.objects(wanted.resource))
    }
    for resource, namespace, name in objects or env.history.given():
        for value in ("true", None):
            with absent_is_fine():
                patch = {"metadata": {"annotations": {_ANNOTATION: value}}}
                env.objects.patch(f"{resource}/{name}", namespace, patch)
