"""The trials of an earlier run that a `check` is to try first, or to try alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from reconverge.faults import plan as plans
from reconverge.faults.plan import Plan
from reconverge.reports import runs
from reconverge.reports.results import summary as summaries
from reconverge.reports.results.result import Result

CONFORMANCE = "suites/test_conformance.py::"
"""How the name of a trial begins that runs a workload as the target file has it."""
Key = tuple[str, str, str]
"""A version, a workload and a plan's name."""


@dataclass(frozen=True)
class Replay:
    version: str
    workload: str
    name: str
    plan: Plan | str
    """A derived plan itself, since its run may go. For any other, what --fault takes."""

    @property
    def key(self) -> Key:
        return self.version, self.workload, self.name


def key_of(result: Result) -> Key:
    return result.version, result.workload, result.fault


def has_failed(result: Result) -> bool:
    """Or has not been seen to pass. A search tries many plans that never fire."""
    if result.verdict == "inconclusive":
        return not result.never_began and result.test.startswith(CONFORMANCE)
    return result.verdict == "failed"


def of(run: Path, results: Iterable[Result]) -> Iterator[Replay]:
    """A scenario is left out, since its steps are in a test."""
    for result in {key_of(result): result for result in results}.values():
        if result.test.startswith((CONFORMANCE, "explore::")):
            given = runs.plan_of(run, result)
            is_in_the_run = result.is_derived and Path(given).is_file()
            yield Replay(*key_of(result), plans.load(Path(given)) if is_in_the_run else given)


def last_failed(newest_first: Iterable[Path], target: str) -> list[Replay]:
    """Those of a target's last run. If that was cut short, the runs before it fill the gaps."""
    found: list[Replay] = []
    seen: set[Key] = set()
    for run in newest_first:
        summary = summaries.read(run)
        own = [result for result in summary.results if result.target == target]
        began = [result for result in own if not result.never_began]
        found += of(run, (r for r in began if has_failed(r) and key_of(r) not in seen))
        seen.update(map(key_of, began))
        if began and summary.finished:
            break
    return found
