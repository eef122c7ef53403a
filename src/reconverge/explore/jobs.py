"""What a worker can be asked to do with its runner."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reconverge.base.errors import HarnessError
from reconverge.explore import healing, symptoms
from reconverge.explore.symptoms import Symptom
from reconverge.history.recorder import Recorder
from reconverge.history.records import Request, Trouble
from reconverge.results.result import LeftOut, Result
from reconverge.trial.case import Case
from reconverge.trial.runner import LeftOutError, Runner

_QUIET = 3.0
# After this long a trial counts as waiting anyway, because a target that polls is never quiet.
_SURELY_WAITING = 25.0
_POLL = 0.5

Idle = Callable[[], None]
"""Tells the pool that the job now only waits."""


@dataclass(frozen=True)
class Job:
    work: Callable[[Runner, Case, Idle], Any]
    case: Case


@dataclass(frozen=True)
class Outcome:
    result: Result | LeftOut
    symptoms: list[Symptom] = field(default_factory=list)
    troubled: bool = False
    """Whether trouble in the harness kept the plan from being tried."""
    has_known_bugs: bool = False
    all_held: bool = False
    """Whether it passed, or would have without the faults that never fired."""


def baselines(runner: Runner, case: Case, _: Idle) -> list[Path]:
    return list(runner.baselines.of(case))


def trial(runner: Runner, case: Case, idle: Idle) -> Outcome:
    try:
        with contextlib.ExitStack() as stack, runner.trial(case) as (output, _):
            stack.enter_context(reporting_idleness(output.history, idle))
    except LeftOutError as error:
        return Outcome(error.entry)
    judged = output.judgement
    return Outcome(
        output.result,
        symptoms.of(judged.unexplained, output.history),
        troubled=bool(output.history.of(Trouble)),
        has_known_bugs=bool(judged.bugs),
        all_held=judged.verdict == "passed" or (judged.lacks_only_hits and not judged.bugs),
    )


def what_heals(
    shown: Sequence[Symptom], runner: Runner, case: Case, idle: Idle
) -> healing.Healing | None:
    answer = None
    with contextlib.suppress(LeftOutError), runner.trial(case) as (output, running):
        if running:
            with reporting_idleness(output.history, idle):
                answer = healing.what_heals(output, running, shown)
            raise HarnessError("this trial only looked at what heals a finding.")
    return answer


@contextlib.contextmanager
def reporting_idleness(history: Recorder, idle: Idle) -> Iterator[None]:
    over, began = threading.Event(), history.now()

    def look() -> None:
        while not over.wait(_POLL):
            last = next((r.t for r in reversed(history.of(Request)) if not r.background), began)
            if history.now() > min(max(last, began) + _QUIET, began + _SURELY_WAITING):
                idle()
                return

    thread = threading.Thread(target=look, name="idle", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def lost(case: Case, why: str) -> Outcome:
    """The inconclusive outcome of a trial whose worker died or raised."""
    names = {"target": case.target.name, "version": case.version, "workload": case.workload}
    return Outcome(Result.without_a_history(names | {"fault": case.plan.name}, why), troubled=True)
