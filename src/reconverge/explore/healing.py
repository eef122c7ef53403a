"""Find out what it takes for a failed trial's objects to come right."""

import contextlib

from reconverge.base.errors import ExpiredError, HarnessError
from reconverge.contracts import catalogue
from reconverge.environment.environment import Environment
from reconverge.history.records import Step, StepEnd
from reconverge.kube.client import absent_is_fine
from reconverge.kube.resources import ref_of
from reconverge.trial.output import TrialOutput
from reconverge.trial.running import RunningTrial

_ANNOTATION = "reconverge/touched"
_LATER, _TOUCHED, _RESTARTED = 45.0, 10.0, 25.0
# Asking whether a contract is still broken costs too much to do at each record.
_POLL = 0.5


def what_heals(output: TrialOutput, running: RunningTrial) -> str | None:
    """Run the workload and go on past its deadline. None if the failure did not show."""
    with contextlib.suppress(HarnessError):
        with contextlib.suppress(ExpiredError):
            running.run_steps()
        running.wait_for_healing()
        if not _has_shown(output):
            return None
        if _comes_right(output, _LATER):
            return "by itself"
        _touch(running.env)
        if _comes_right(output, _TOUCHED):
            return "when the object is touched"
        running.actions.kill_all()
        return "on a restart" if _comes_right(output, _RESTARTED) else "never"
    return None


def _is_broken_now(output: TrialOutput) -> bool:
    history = output.history
    return any(c.is_broken_now(history, output.baselines) for c in catalogue.in_force(history))


def _has_shown(output: TrialOutput) -> bool:
    history = output.history
    return all(firing.hits for firing in history.firings()) and (
        any(end.outcome == "expired" for end in history.of(StepEnd))
        or _is_broken_now(output)
        or any(c.judge(history, output.baselines).violations for c in catalogue.in_force(history))
    )


def _comes_right(output: TrialOutput, patience: float) -> bool:
    limit = output.history.now() + patience
    while _is_broken_now(output):
        if output.history.now() > limit:
            return False
        output.history.pause(_POLL)
    return True


def _touch(env: Environment) -> None:
    """Put an annotation on each object that the workload waits for, and take it off again."""
    for wanted in {step.expects for step in env.history.of(Step) if step.expects}:
        for obj in filter(wanted.concerns, env.cluster.observer.objects(wanted.resource)):
            namespace, name = ref_of(obj)
            for value in ("true", None):
                with absent_is_fine():
                    patch = {"metadata": {"annotations": {_ANNOTATION: value}}}
                    env.objects.patch(f"{wanted.resource}/{name}", namespace, patch)
