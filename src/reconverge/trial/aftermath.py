"""What it takes for a broken trial's objects to come right."""

import contextlib

from reconverge.base.errors import HarnessError
from reconverge.contracts import catalogue
from reconverge.history.records import Step
from reconverge.kube.client import absent_is_fine
from reconverge.kube.resources import ref_of
from reconverge.trial.attempt import Attempt
from reconverge.trial.conductor import Conductor
from reconverge.trial.performer import ExpiredError

_ANNOTATION = "reconverge/touched"
_LATER, _TOUCHED, _RESTARTED = 45.0, 10.0, 25.0
# Whether anything is amiss is too costly to ask at each record.
_POLL = 0.5


def what_heals(attempt: Attempt) -> str | None:
    """Run the trial and go on past its deadline. None if that could not be found out."""
    conductor, history = attempt.conductor, attempt.history

    def comes_right(patience: float) -> bool:
        limit = history.now() + patience
        while any(c.is_amiss(history, attempt.baselines) for c in catalogue.in_force(history)):
            if history.now() > limit:
                return False
            history.pause(_POLL)
        return True

    try:
        if not conductor or not attempt.trial:
            return None
        with contextlib.suppress(ExpiredError):
            conductor.advance()
        conductor.let_the_faults_heal()
        if comes_right(_LATER):
            return "by itself"
        _touch(conductor)
        if comes_right(_TOUCHED):
            return "when the object is touched"
        conductor.restart()
        return "on a restart" if comes_right(_RESTARTED) else "never"
    except HarnessError:
        return None
    finally:
        attempt.conclude(HarnessError("this trial only looked at what heals a finding."))


def _touch(conductor: Conductor) -> None:
    """Put an annotation on each object that the workload waits for, and take it off again."""
    scene = conductor.scene
    for wanted in {step.expects for step in scene.history.of(Step) if step.expects}:
        for obj in filter(wanted.concerns, scene.cluster.observer.objects(wanted.resource)):
            namespace, name = ref_of(obj)
            for value in ("true", None):
                with absent_is_fine():
                    patch = {"metadata": {"annotations": {_ANNOTATION: value}}}
                    scene.ledger.patch(f"{wanted.resource}/{name}", namespace, patch)
