"""What a worker can be asked to do with its runner."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from allure_commons.model2 import TestStepResult

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.explore import sharing, symptoms
from reconverge.explore.symptoms import Symptom
from reconverge.history.records import Trouble
from reconverge.reports import allure
from reconverge.reports.results.result import LeftOut, Result
from reconverge.trial import rerun
from reconverge.trial.case import Case
from reconverge.trial.runner import LeftOutError, Runner


@dataclass(frozen=True)
class JobResult:
    result: Result | LeftOut
    symptoms: list[Symptom] = field(default_factory=list)
    troubled: bool = False
    """Whether trouble in the harness kept the plan from being tried."""
    all_held: bool = False
    """Whether it passed, or would have without the faults that never fired."""
    unfired: list[int] = field(default_factory=list)
    """The places, in its plan, of the faults that never fired."""
    recovered_alone: list[bool] = field(default_factory=list)
    """For each fault of a shared trial."""
    steps: list[TestStepResult] = field(default_factory=list)


def baselines(runner: Runner, case: Case) -> list[Path]:
    if reason := runner.clusters.why_not(case.needs):
        raise HarnessError(f"{reason}.")
    return list(runner.baselines.of(case))


def build(runner: Runner, case: Case) -> None:
    runner.fetch(case)


def warm_up(runner: Runner, case: Case) -> None:
    """Start a cluster while the baselines run. A trial reports whatever goes wrong with that."""
    with contextlib.suppress(BadInputError, HarnessError):
        runner.fetch(case)
        runner.cluster_for(case)


def trial(runner: Runner, case: Case) -> JobResult:
    try:
        with runner.trial(case, rerun.check(case, runner.clusters)) as (output, _):
            pass
    except LeftOutError as error:
        return JobResult(error.entry)
    judged, history = output.judgement, output.history
    is_shared = case.plan.name.startswith(sharing.KIND)
    return JobResult(
        output.result,
        symptoms.of(judged.unexplained),
        troubled=bool(history.of(Trouble)),
        all_held=judged.verdict == "passed" or (judged.lacks_only_hits and not judged.bugs),
        unfired=[place for place, firing in enumerate(history.firings()) if not firing.hits],
        recovered_alone=list(sharing.recovered_alone(history)) if is_shared else [],
        steps=allure.steps(history),
    )


def lost(case: Case, why: str) -> JobResult:
    """The inconclusive outcome of a trial whose worker died or raised."""
    return JobResult(Result.without_a_history(case.names, why), troubled=True)
