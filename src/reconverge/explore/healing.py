"""Find out what it takes for a failed trial's objects to come right, and how long."""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from reconverge.base.errors import ExpiredError
from reconverge.explore.symptoms import Symptom
from reconverge.history.history import History
from reconverge.history.records import Step, StepEnd
from reconverge.judge.contracts import catalogue
from reconverge.kube.client import absent_is_fine
from reconverge.kube.resources import ref_of
from reconverge.trial.case import Case
from reconverge.trial.output import TrialOutput
from reconverge.trial.runner import LeftOutError, Runner
from reconverge.trial.running import RunningTrial

_ANNOTATION = "reconverge/touched"
# With the usual deadline, this is past the minute after which kopf and others try again.
_PATIENCE = 45.0
_TOUCHED, _RESTARTED = 10.0, 25.0
# Asking whether a contract is still broken costs too much to do at each record.
_POLL = 0.5

NEVER, RESTART, TOUCH, ITSELF = "never", "on a restart", "when the object is touched", "by itself"


@dataclass(frozen=True)
class Healing:
    how: str
    after: float | None = None
    """The seconds that the target took, if it was only late: it then kept every contract."""


def what_heals(symptoms: Sequence[Symptom], runner: Runner, case: Case) -> Healing | None:
    """Run the whole trial with later deadlines. None if it does not tell."""
    allowed = [symptom.allowed for symptom in symptoms]
    patient = dataclasses.replace(case, patience=_PATIENCE, ends_early=False)
    with contextlib.suppress(LeftOutError):
        how = None
        with runner.trial(patient) as (output, running):
            if running and _is_stuck(output, running, max(allowed)):
                how = _poke(output, running)
                raise ExpiredError
        took, verdict = _longest_wait(output.history), output.result.verdict
        if how:
            return Healing(how)
        if verdict == "passed" and 0 < min(allowed) < took:
            return Healing(ITSELF, round(took))
        if verdict == "failed" and not any(end.unsettled for end in output.history.of(StepEnd)):
            return Healing(ITSELF)
    return None


def _is_stuck(output: TrialOutput, running: RunningTrial, allowed: float) -> bool:
    try:
        running.run_steps()
    except ExpiredError:
        return True
    running.wait_for_healing()
    return _is_broken_at(output, output.history.deadline(output.history.now(), allowed))


def _poke(output: TrialOutput, running: RunningTrial) -> str:
    _touch(running)
    if not _is_broken_at(output, output.history.now() + _TOUCHED):
        return TOUCH
    running.actions.kill_all()
    return NEVER if _is_broken_at(output, output.history.now() + _RESTARTED) else RESTART


def _longest_wait(history: History) -> float:
    healed = history.healed() or 0.0
    waits = [(max(step.t, healed), end.t) for step, end in history.steps()]
    waits.append((history.rest_began, history.last_change))
    return max(history.on_its_clock(*wait) for wait in waits)


def _is_broken_at(output: TrialOutput, moment: float) -> bool:
    """It returns as soon as no contract is broken."""
    history = output.history
    while any(c.is_broken_now(history, output.baselines) for c in catalogue.in_force(history)):
        if history.now() > moment:
            return True
        history.pause(_POLL)
    return False


def _touch(running: RunningTrial) -> None:
    """Put an annotation on each object that the workload wrote or waits for, and take it off."""
    awaited = (step.expects for step in running.history.of(Step) if step.expects)
    objects = {
        (wanted.resource, *ref_of(obj))
        for wanted in awaited
        for obj in running.expectations.objects_of(wanted)
    }
    for resource, namespace, name in objects or running.history.written_by_user():
        for value in ("true", None):
            with absent_is_fine():
                patch = {"metadata": {"annotations": {_ANNOTATION: value}}}
                running.objects.patch(f"{resource}/{name}", namespace, patch)
