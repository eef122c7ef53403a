"""Tell a slow target from a stuck one, by moving its clock on after a missed deadline.

That is done after the history's end, so it has no say in the verdict. If the workload went on
after the deadline, a second trial stops there.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reconverge.base.errors import ExpiredError
from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import (
    Armed,
    Change,
    Later,
    NotReady,
    Phase,
    Step,
    StepEnd,
    Trouble,
)
from reconverge.judge import verdict
from reconverge.judge.compare.end_state import EndState
from reconverge.judge.contracts import catalogue
from reconverge.judge.contracts.contract import Contract
from reconverge.judge.contracts.outcome import ContractViolation
from reconverge.judge.contracts.same_end_state import SameEndState
from reconverge.judge.verdict import Judgement
from reconverge.trial.case import Case
from reconverge.trial.running import RunningTrial
from reconverge.trial.skipping import Skipper
from reconverge.workload.steps import AnyStep

FOLDER = "look-ahead"
# Retries tend to come at round times. controller-runtime resyncs after about ten hours.
_MARKS = tuple(60 * minutes for minutes in (1, 2, 3, 5, 10, 20, 30, 60, 120, 360, 720, 1440))
_LEAST_WAIT = 1.0
# A retry in five minutes is planned a moment after the fault has healed, and still counts as that.
_TO_SET_A_TIMER = 5.0


@dataclass(frozen=True)
class Miss:
    """A deadline that a trial missed."""

    contract: str
    step: int | None
    """The step that ran out. None if the deadline came after the last step."""
    began: float
    """When its time began, which is at the faults' healing or later."""
    allowed: float
    """The seconds from then until the deadline."""
    busy: float
    """For so many of those, objects went on changing."""


def first_miss(
    history: History, judgement: Judgement, violations: Sequence[ContractViolation]
) -> Miss | None:
    """Among those of the judgement's violations. None if time could not heal any."""
    has_broken_down = history.of(NotReady) or any(
        e.outcome == "failed" for e in history.of(StepEnd)
    )
    is_troubled = history.of(Trouble) or history.afterwards(Trouble)
    if has_broken_down or is_troubled or history.has_lasting_fault:
        return None
    about_objects = {judged.name for judged in judgement.contracts if _can_heal(judged.contract)}
    missed = [v for v in violations if v.deadline and v.contract in about_objects]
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
    ran_out = {end.number for end in history.of(StepEnd) if _ran_out(end)}
    step = violation.details.get("step")
    return Miss(
        violation.contract,
        step if step in ran_out else None,
        began,
        allowed=history.on_its_clock(began, due),
        busy=max(changes, default=began) - began,
    )


def _ran_out(end: StepEnd) -> bool:
    return end.unsettled or end.outcome != "done"


def miss_at_the_end(history: History, baselines: Sequence[History]) -> Miss | None:
    """The first missed deadline, unless a later step has changed something since."""
    if not any(c.is_broken_now(history, baselines) for c in catalogue.in_force(history)):
        return None
    judgement = verdict.judge(history, baselines, ())
    miss = first_miss(history, judgement, judgement.violations)
    if miss and miss.step and not all(step.only_waits for step in history.of(Step)[miss.step :]):
        return None
    return miss


def can_be_repeated(case: Case, steps: Sequence[AnyStep], history: History) -> bool:
    """False if a scenario did what the plan alone would not do again."""
    follows_the_workload = tuple(steps) == tuple(case.steps[: len(steps)])
    return follows_the_workload and len(history.of(Armed)) == len(case.plan.faults)


def tell_again(
    miss: Miss, case: Case, running: RunningTrial, baselines: Sequence[History]
) -> Later | None:
    """In a second trial, which it ends. None if that does not miss the deadline too."""
    history, wait = running.history, miss.busy + _LEAST_WAIT
    if miss.step is None:
        running.run_steps()
        running.wait_for_healing()
        began = history.now()
        history.pause(wait)
    else:
        running.run_steps(miss.step - 1)
        shortened = case.steps[miss.step - 1].model_copy(update={"timeout": wait})
        with contextlib.suppress(ExpiredError):
            running.run_next_step_as(shortened)
        began = max(history.of(Step)[-1].t, history.healed() or 0.0)
    history.finish()
    running.disarm()
    # A step that has come true says nothing, and may have left a fault in the midst of its work.
    if miss.step and not _ran_out(history.of(StepEnd)[-1]):
        return None
    with history.reopened():
        return tell(replace(miss, began=began), history, running.skipper, baselines)


def tell(
    miss: Miss, history: Recorder, skipper: Skipper, baselines: Sequence[History]
) -> Later | None:
    """The history has ended, and is open again. None if the target is never idle, or exits."""
    history.add(Phase(name="wait on"))
    later = _skip_until_it_recovers(miss, history, skipper, baselines)
    history.add(Phase(name="looked ahead"))
    if later and later.recovered:
        broken = verdict.judge(history.with_its_look_ahead(), baselines, ()).violations
        later.leaves_a_doubt = any(violation.contract != miss.contract for violation in broken)
    return later


def _skip_until_it_recovers(
    miss: Miss, history: Recorder, skipper: Skipper, baselines: Sequence[History]
) -> Later | None:
    def skip_to(seconds: float) -> bool:
        return skipper.skip_and_rest(
            max(0.0, seconds - history.on_its_clock(miss.began, history.now()))
        )

    if not skip_to(miss.allowed) or not _is_broken(miss, history, baselines):
        return None
    marks = [mark for mark in _MARKS if mark > miss.allowed]
    # The second day also moves the wall clock, for a target that waits for a timestamp to grow
    # old. It comes second, since whatever is made from then on looks old at once.
    stops = [(mark, day) for day in (0, 1) for mark in marks]
    try:
        for mark, day in stops:
            began = history.now()
            skipper.wall_ahead = day * (mark + _TO_SET_A_TIMER)
            if not skip_to(day * (_MARKS[-1] + _TO_SET_A_TIMER) + mark + _TO_SET_A_TIMER):
                return None
            if skipper.has_written(since=began) and not _is_broken(miss, history, baselines):
                return Later(contract=miss.contract, seconds=mark, recovered=True)
    finally:
        skipper.put_the_wall_clocks_back()
    # If the objects came right without a write of the target's, its timers tell nothing.
    if not _is_broken(miss, history, baselines):
        return None
    return Later(contract=miss.contract, seconds=_MARKS[-1], recovered=False)


def _is_broken(miss: Miss, history: History, baselines: Sequence[History]) -> bool:
    contracts = [c for c in catalogue.in_force(history) if c.name == miss.contract]
    now = history.with_its_look_ahead()
    if miss.step and isinstance(contracts[0], SameEndState):
        comparison = contracts[0].at_settle(len(list(history.settled())) - 1, baselines)
        return any(comparison.unexcused(EndState(now)))
    return any(contract.is_broken_now(now, baselines) for contract in contracts)
