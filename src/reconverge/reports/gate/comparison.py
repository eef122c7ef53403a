"""What got worse from one run to another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from reconverge.reports.gate.policy import Margins
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Summary

REPEATS = 3
"""The passes that a trial needs on each side. With fewer, the noise is not known."""

_Trials = list[Result]


@dataclass(frozen=True)
class Objection:
    kind: str
    trial: Result
    text: str


class RunComparison:
    def __init__(self, reference: Summary, candidate: Summary, margins: Margins) -> None:
        self._margins = margins
        self._pairs = list(_pairs(reference.results, candidate.results))

    @property
    def measured(self) -> int:
        """How many trials have enough repeats on both sides for their figures to be compared."""
        return sum(min(len(_passed(b)), len(_passed(c))) >= REPEATS for b, c in self._pairs)

    def refusals(self) -> Iterator[Objection]:
        # A race may show under any plan, so a bug counts for the whole paired version.
        had: dict[tuple[str, str], set[str]] = defaultdict(set)
        for before, after in self._pairs:
            if after:
                had[after[0].target, after[0].version].update(*map(_bugs, before))
        for before, after in self._pairs:
            # Which plans are derived, and which of them the budget reaches, varies from run to run.
            if not after and all(r.is_derived and r.verdict == "passed" for r in before):
                continue
            if not after:
                yield Objection(
                    "vanished", before[0], "it is in the reference run, and not in this run"
                )
                continue
            shown = {bug: result for result in after for bug in _bugs(result)}
            for bug, result in shown.items():
                if bug not in had[result.target, result.version]:
                    yield Objection(
                        "known-bug", result, f"the reference run did not have this: {bug}"
                    )
            yield from self._figures(_passed(before), _passed(after))

    def _figures(self, before: _Trials, after: _Trials) -> Iterator[Objection]:
        margins = self._margins
        for kind, key, unit, share, floor in (
            ("recovery", "recovery_seconds", " s", margins.recovery, margins.recovery_floor),
            ("requests", "requests", "", margins.requests, margins.requests_floor),
        ):
            old, new = (
                [value for result in side if (value := getattr(result, key)) is not None]
                for side in (before, after)
            )
            if min(len(old), len(new)) >= REPEATS:
                margin = max(floor, share * median(old))
                noise = max(old) - min(old)
                # The candidate's own spread is no excuse if even its best is far behind.
                if min(new) - max(old) <= margin:
                    noise = max(noise, max(new) - min(new))
                if median(new) - median(old) > max(margin, noise):
                    text = (
                        f"the median rose from {median(old):g} to {median(new):g}{unit}; "
                        f"the margin is {margin:.3g}{unit}, and the noise {noise:.3g}{unit}"
                    )
                    yield Objection(kind, after[0], text)


def _passed(trials: _Trials) -> _Trials:
    return [result for result in trials if result.verdict == "passed"]


def _bugs(result: Result) -> list[str]:
    if result.verdict != "known-bug":
        return []
    unnamed = f"a break of {', '.join(result.broken)} in {result.workload} under {result.fault}"
    return [bug.title for bug in result.known_bugs] or [unnamed]


def _pairs(before: Sequence[Result], after: Sequence[Result]) -> Iterator[tuple[_Trials, _Trials]]:
    """By target, workload and plan; and by version, where either run holds several of it."""
    trials: dict[tuple[str, str, str], tuple[_Trials, _Trials]] = defaultdict(lambda: ([], []))
    versions: dict[tuple[int, str], set[str]] = defaultdict(set)
    for side, results in enumerate((before, after)):
        for result in results:
            versions[side, result.target].add(result.version)
            trials[result.target, result.workload, result.fault][side].append(result)
    for (target, _, _), (old, new) in trials.items():
        if all(len(versions[side, target]) <= 1 for side in (0, 1)):
            yield old, new
            continue
        for version in dict.fromkeys(result.version for result in (*old, *new)):
            yield [r for r in old if r.version == version], [r for r in new if r.version == version]
