"""What a worker can be asked to do with its runner."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reconverge.base.errors import HarnessError
from reconverge.explore import healing, symptoms
from reconverge.explore.symptoms import Symptom
from reconverge.history.records import Change, Trouble
from reconverge.results.result import LeftOut, Result
from reconverge.trial.case import Case
from reconverge.trial.runner import LeftOutError, Runner


@dataclass(frozen=True)
class Job:
    work: Callable[[Runner, Case], Any]
    case: Case


@dataclass(frozen=True)
class Outcome:
    result: Result | LeftOut
    symptoms: list[Symptom] = field(default_factory=list)
    troubled: bool = False
    """Whether trouble in the harness kept the plan from being tried."""
    breaks: list[tuple[str, float | None]] = field(default_factory=list)
    """The resource and the time of each violation, with those that are known bugs."""
    all_held: bool = False
    """Whether it passed, or would have without the faults that never fired."""
    amiss: list[Symptom] = field(default_factory=list)
    """Every violation, with those that are known bugs, follow from others, or are not proved."""
    all_else_held: bool = False
    """Whether it ran every step, and nothing is in doubt that `amiss` does not name."""
    unfired: list[int] = field(default_factory=list)
    """The places, in its plan, of the faults that never fired."""
    changed: frozenset[str] | None = None
    """The resources that changed between its first step and the end of its faults."""


def baselines(runner: Runner, case: Case) -> list[Path]:
    return list(runner.baselines.of(case))


def trial(runner: Runner, case: Case) -> Outcome:
    try:
        with runner.trial(case) as (output, _):
            pass
    except LeftOutError as error:
        return Outcome(error.entry)
    judged, history = output.judgement, output.history
    outcomes = [each.outcome for each in judged.contracts]
    is_in_doubt = any(each.status == "unknown" and not each.violations for each in outcomes)
    work, healed = history.work_began, history.healed() or history.end
    return Outcome(
        output.result,
        symptoms.of(judged.unexplained, history),
        troubled=bool(history.of(Trouble)),
        breaks=[(each.object.resource, each.time) for each in judged.violations],
        all_held=judged.verdict == "passed" or (judged.lacks_only_hits and not judged.bugs),
        amiss=symptoms.every([each for outcome in outcomes for each in outcome.violations]),
        all_else_held=history.ran_every_step and not is_in_doubt,
        unfired=[place for place, firing in enumerate(history.firings()) if not firing.hits],
        changed=frozenset(each.resource for each in history.of(Change) if work < each.t < healed),
    )


def what_heals(shown: Sequence[Symptom], runner: Runner, case: Case) -> healing.Healing | None:
    answer = None
    with contextlib.suppress(LeftOutError), runner.trial(case) as (output, running):
        if running:
            answer = healing.what_heals(output, running, shown)
            raise HarnessError("this trial only looked at what heals a finding.")
    return answer


def lost(case: Case, why: str) -> Outcome:
    """The inconclusive outcome of a trial whose worker died or raised."""
    names = {"target": case.target.name, "version": case.version, "workload": case.workload}
    return Outcome(Result.without_a_history(names | {"fault": case.plan.name}, why), troubled=True)
