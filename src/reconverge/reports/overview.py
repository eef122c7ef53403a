"""The overview page: what needs a look, what the passes rest on, and each workload by plans."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from reconverge.base.printable import plain
from reconverge.reports import gaps, instrumented, let_pass, worth
from reconverge.reports.pages import render
from reconverge.reports.results.result import BugLink, LeftOut, Result
from reconverge.reports.results.summary import Summary
from reconverge.reports.search_account import SearchAccount

FILE = "index.html"
_WORST_FIRST = ("failed", "inconclusive", "known-bug", "passed")
_STEP, _HEIGHT = 8, 10
# A trend line's height stands for at least this many seconds, so that noise looks flat.
_LEAST_SCALE = 1.0

Key = tuple[str, str, str, str]


@dataclass(frozen=True)
class Point:
    x: int
    y: float
    verdict: str
    text: str


@dataclass(frozen=True)
class Cell:
    text: str
    worst: Result | None
    recovery: float | None
    reason: str
    trend: list[Point]


@dataclass(frozen=True)
class Table:
    target: str
    columns: list[tuple[str, str]]
    rows: list[tuple[str, list[Cell]]]


def page(
    runs: Sequence[Summary], search: SearchAccount | None, *, files: Collection[str], allure: bool
) -> str:
    """The last of `runs` is the one reported on. `files` are those that it may link to."""
    latest = runs[-1]
    trials = sorted(latest.results, key=lambda r: (_WORST_FIRST.index(r.verdict), r.title))
    numbers = {id(result): number for number, result in enumerate(trials, 1)}
    return render.page(
        "overview.html",
        headline=search.headline if search else latest.headline,
        search=search,
        worth=list(worth.of(latest)),
        trials=trials,
        anchor=lambda result: f"trial-{numbers[id(result)]}",
        cluster_of=worth.cluster_of,
        started=latest.started,
        runs=len(runs),
        doubts=list(latest.doubts()),
        trouble=needing_a_look(latest),
        instrumented=list(instrumented.lines(latest.results, latest.coverage)),
        coverage=latest.coverage,
        gaps=[*gaps.left_out(latest), *gaps.of(latest, most=None)],
        let_pass=list(let_pass.listed(latest.results)),
        tables=list(tables(runs)),
        what_it_did=what_it_did,
        bugs=known_bugs(latest),
        files=files,
        allure=allure,
    )


def needing_a_look(summary: Summary) -> list[Result]:
    found = (result for result in summary.results if result.verdict in _WORST_FIRST[:2])
    return sorted(found, key=lambda result: (result.verdict, result.title))


def known_bugs(summary: Summary) -> list[tuple[BugLink, list[Result]]]:
    """Each one that showed, with its trials."""
    bugs = {bug.title: bug for result in summary.results for bug in result.known_bugs}
    return [(bug, [r for r in summary.results if bug in r.known_bugs]) for bug in bugs.values()]


def what_it_did(cells: Sequence[Cell]) -> str:
    """For a row whose plan was derived, and whose name may be a mere hash."""
    derived = (cell.worst for cell in cells if cell.worst and cell.worst.is_derived)
    return next((plain("; ".join(result.faults)) for result in derived), "")


def tables(runs: Sequence[Summary]) -> Iterator[Table]:
    trials = [_by_trial(run) for run in runs]
    reasons = {_key(left): left.reason for left in runs[-1].left_out}
    keys = sorted({key for trial in trials[-2:] for key in trial} | set(reasons))
    for target in dict.fromkeys(key[0] for key in keys):
        own = [key for key in keys if key[0] == target]
        columns = [column for column, _ in Counter(key[1:3] for key in own).most_common()]
        rows = [
            (plan, [_cell((target, *column, plan), trials, reasons) for column in columns])
            for plan in sorted({key[3] for key in own})
        ]
        yield Table(target, columns, [row for row in rows if any(c.trend for c in row[1])])


def _key(trial: Result | LeftOut) -> Key:
    plan = trial.variant if isinstance(trial, Result) else trial.fault
    return trial.target, trial.version, trial.workload, plan


def _by_trial(run: Summary) -> dict[Key, list[Result]]:
    found = defaultdict(list)
    for result in sorted(run.results, key=lambda result: _WORST_FIRST.index(result.verdict)):
        found[_key(result)].append(result)
    return dict(found)


def _recovery(results: Sequence[Result]) -> float | None:
    times = [r.recovery_seconds for r in results if r.recovery_seconds is not None]
    return median(times) if times else None


def _cell(key: Key, trials: list[dict[Key, list[Result]]], reasons: dict[Key, str]) -> Cell:
    past = [(trial[key][0].verdict, _recovery(trial[key])) for trial in trials if key in trial]
    scale = max([_LEAST_SCALE, *(seconds or 0.0 for _, seconds in past)])
    trend = [
        Point(
            4 + _STEP * number,
            round(2 + _HEIGHT * (1 - (seconds or 0.0) / scale), 1),
            verdict,
            verdict if seconds is None else f"{verdict} {seconds:.1f} s",
        )
        for number, (verdict, seconds) in enumerate(past)
    ]
    if not (results := trials[-1].get(key)):
        text = "not run" if past else ""
        if key in reasons:
            text = "left out"
        return Cell(text, None, None, reasons.get(key, ""), trend)
    worst = results[0]
    alike = sum(result.verdict == worst.verdict for result in results)
    text = worst.verdict + (f" {alike}/{len(results)}" if results[1:] else "")
    if worst.later:
        text += f", {worst.later.word}"
    return Cell(text, worst, _recovery(results), "", trend)
