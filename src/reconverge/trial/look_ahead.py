"""Tell a slow target from a stuck one, by moving its clock on after a missed deadline.

This is done in a second trial of the same plan, so that no skip has a say in a verdict.
"""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from reconverge.base.errors import ExpiredError
from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import (
    Armed,
    Change,
    Later,
    Lifecycle,
    NotReady,
    Skip,
    Step,
    StepEnd,
    Trouble,
)
from reconverge.judge.compare.end_state import EndState
from reconverge.judge.contracts import catalogue
from reconverge.judge.contracts.contract import Contract
from reconverge.judge.contracts.outcome import ContractViolation
from reconverge.judge.contracts.same_end_state import SameEndState
from reconverge.judge.verdict import Judgement
from reconverge.trial.case import Case
from reconverge.trial.running import RunningTrial
from reconverge.trial.settling import await_rest
from reconverge.workload.steps import AnyStep

FOLDER = "look-ahead"
# Retries tend to come at round times. controller-runtime resyncs after about ten hours.
_MARKS = tuple(60 * minutes for minutes in (1, 2, 3, 5, 10, 20, 30, 60, 120, 360, 720, 1440))
_LEAST_WAIT = 2.0
# A retry in five minutes is planned a moment after the fault has healed, and still counts as that.
_TO_SET_A_TIMER = 5.0
_FOR_TIMERS_TO_FIRE = 0.1
# Each attempt waits a second for the target to be idle.
_ATTEMPTS = 5


@dataclass(frozen=True)
class Miss:
    """A deadline that a trial missed."""

    contract: str
    step: int | None
    """The step that ran out. None if the deadline came after the last step."""
    allowed: float
    """The seconds from the faults' healing until the deadline."""
    busy: float
    """For so many of those, objects went on changing."""


def first_miss(
    case: Case, steps: Sequence[AnyStep], history: History, judgement: Judgement
) -> Miss | None:
    """None if there is none, or if a scenario did what the plan alone would not do again."""
    follows_the_plan = tuple(steps) == tuple(case.steps[: len(steps)])
    follows_the_plan &= len(history.of(Armed)) == len(case.plan.faults)
    has_broken_down = history.of(NotReady) or any(
        e.outcome == "failed" for e in history.of(StepEnd)
    )
    is_troubled = history.of(Trouble) or history.afterwards(Trouble)
    if not follows_the_plan or has_broken_down or is_troubled or history.has_lasting_fault:
        return None
    about_objects = {judged.name for judged in judgement.contracts if _can_heal(judged.contract)}
    missed = [v for v in judgement.unexplained if v.deadline and v.contract in about_objects]
    if not missed:
        return None
    return _miss(history, min(missed, key=lambda violation: (violation.deadline or (0, 0))[1]))


def _can_heal(contract: Contract | None) -> bool:
    return contract is not None and type(contract).is_broken_now is not Contract.is_broken_now


def _miss(history: History, violation: ContractViolation) -> Miss:
    assert violation.deadline
    began, due = violation.deadline
    if (healed := history.healed() or 0.0) < due:
        began = max(began, healed)
    changes = [c.t for c in history.of(Change) if began < c.t < due and not c.background]
    ran_out = {end.number for end in history.of(StepEnd) if end.unsettled or end.outcome != "done"}
    step = violation.details.get("step")
    busy = max(changes, default=began) - began
    return Miss(violation.contract, step if step in ran_out else None, due - began, busy)


def carry_out(
    miss: Miss, case: Case, running: RunningTrial, baselines: Sequence[History]
) -> Later | None:
    """None if this trial does not miss the deadline too, or if the target is never idle."""
    history, wait = running.history, miss.busy + _LEAST_WAIT
    zero = _run_up_to(miss, case, running, wait)
    is_broken = _test_for(miss, history, baselines)

    def skip_to(seconds: float) -> bool:
        passed = history.now() - zero + sum(skip.seconds for skip in history.of(Skip))
        return _skip(running, max(0.0, seconds - passed))

    if not is_broken() or not skip_to(miss.allowed) or not is_broken():
        return None
    for mark in (mark for mark in _MARKS if mark > miss.allowed):
        began = history.now()
        if not skip_to(mark + _TO_SET_A_TIMER):
            return None
        if not is_broken():
            is_its_own_work = any(history.writes(after=began))
            return _found(miss, mark, recovered=True) if is_its_own_work else None
    return _found(miss, _MARKS[-1], recovered=False)


def _found(miss: Miss, seconds: float, *, recovered: bool) -> Later:
    return Later(contract=miss.contract, seconds=seconds, recovered=recovered)


def _run_up_to(miss: Miss, case: Case, running: RunningTrial, wait: float) -> float:
    """Of the time until the deadline, only `wait` is real. Return when that time began."""
    history = running.history
    if miss.step is None:
        running.run_steps()
        running.wait_for_healing()
        history.pause(wait)
        return history.now() - wait
    running.run_steps(miss.step - 1)
    with contextlib.suppress(ExpiredError):
        running.run_next_step_as(case.steps[miss.step - 1].model_copy(update={"timeout": wait}))
    return max(history.of(Step)[-1].t, history.healed() or 0.0)


def _test_for(miss: Miss, history: History, baselines: Sequence[History]) -> Callable[[], bool]:
    contracts = [c for c in catalogue.in_force(history) if c.name == miss.contract]
    if miss.step and isinstance(contracts[0], SameEndState):
        comparison = contracts[0].at_settle(len(list(history.settled())) - 1, baselines)
        return lambda: any(comparison.unexcused(EndState(history)))
    return lambda: any(contract.is_broken_now(history, baselines) for contract in contracts)


def _skip(running: RunningTrial, seconds: float) -> bool:
    """Return once the target has done what fell due. False if it was never idle, or exited."""
    history, began = running.history, running.history.now()
    if not _skip_when_idle(running, seconds):
        return False
    history.add(Skip(seconds=seconds))
    history.pause(_FOR_TIMERS_TO_FIRE)
    if not _skip_when_idle(running, 0):
        return False
    if _has_changed_something(history, after=began):
        await_rest(history)
    # A restart heals much that no retry does.
    return not any(event.t > began for event in history.of(Lifecycle))


def _skip_when_idle(running: RunningTrial, seconds: float) -> bool:
    clocks = running.clocks()
    return bool(clocks) and all(any(c.skip(seconds) for _ in range(_ATTEMPTS)) for c in clocks)


def _has_changed_something(history: Recorder, *, after: float) -> bool:
    writes = history.writes(after=after)
    return any(history.exchange_of(write).was_stored for write in writes)
