"""What it takes for a broken trial's objects to come right."""

import contextlib

from reconverge.base.errors import ExpiredError, HarnessError
from reconverge.contracts import catalogue
from reconverge.history.records import Step, StepEnd
from reconverge.kube.client import absent_is_fine
from reconverge.kube.resources import ref_of
from reconverge.trial.attempt import Attempt
from reconverge.trial.running import RunningTrial

_ANNOTATION = "reconverge/touched"
_LATER, _TOUCHED, _RESTARTED = 45.0, 10.0, 25.0
# Whether anything is amiss is too costly to ask at each record.
_POLL = 0.5


def what_heals(attempt: Attempt) -> str | None:
    """Run the trial and go on past its deadline. None if that could not be found out."""
    running = attempt.running
    try:
        if not running or not attempt.trial:
            return None
        with contextlib.suppress(ExpiredError):
            running.advance()
        running.wait_for_healing()
        if not _has_shown(attempt):
            return None
        if _comes_right(attempt, _LATER):
            return "by itself"
        _touch(running)
        if _comes_right(attempt, _TOUCHED):
            return "when the object is touched"
        running.restart()
        return "on a restart" if _comes_right(attempt, _RESTARTED) else "never"
    except HarnessError:
        return None
    finally:
        attempt.conclude(HarnessError("this trial only looked at what heals a finding."))


def _is_broken_now(attempt: Attempt) -> bool:
    history = attempt.history
    return any(c.is_broken_now(history, attempt.baselines) for c in catalogue.in_force(history))


def _has_shown(attempt: Attempt) -> bool:
    history = attempt.history
    outcomes = (
        contract.judge(history, attempt.baselines) for contract in catalogue.in_force(history)
    )
    return all(firing.hits for firing in history.firings()) and (
        any(end.outcome == "expired" for end in history.of(StepEnd))
        or _is_broken_now(attempt)
        or any(outcome.violations for outcome in outcomes)
    )


def _comes_right(attempt: Attempt, patience: float) -> bool:
    limit = attempt.history.now() + patience
    while _is_broken_now(attempt):
        if attempt.history.now() > limit:
            return False
        attempt.history.pause(_POLL)
    return True


def _touch(running: RunningTrial) -> None:
    """Put an annotation on each object that the workload waits for, and take it off again."""
    env = running.env
    for wanted in {step.expects for step in env.history.of(Step) if step.expects}:
        for obj in filter(wanted.concerns, env.cluster.observer.objects(wanted.resource)):
            namespace, name = ref_of(obj)
            for value in ("true", None):
                with absent_is_fine():
                    patch = {"metadata": {"annotations": {_ANNOTATION: value}}}
                    env.objects.patch(f"{wanted.resource}/{name}", namespace, patch)
