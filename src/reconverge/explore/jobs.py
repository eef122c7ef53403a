"""What a worker can be asked to do with its runner."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reconverge.base.errors import HarnessError
from reconverge.explore import healing, symptoms
from reconverge.explore.symptoms import Symptom
from reconverge.history.records import Trouble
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


def baselines(runner: Runner, case: Case) -> list[Path]:
    return list(runner.baselines.of(case))


def trial(runner: Runner, case: Case) -> Outcome:
    try:
        with runner.trial(case) as (output, _):
            pass
    except LeftOutError as error:
        return Outcome(error.entry)
    judged = output.judgement
    return Outcome(
        output.result,
        symptoms.of(judged.unexplained, output.history),
        troubled=bool(output.history.of(Trouble)),
        breaks=[(each.object.resource, each.time) for each in judged.violations],
        all_held=judged.verdict == "passed" or (judged.lacks_only_hits and not judged.bugs),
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
