"""The short summary for a terminal."""

from collections.abc import Iterator
from itertools import groupby

from reconverge.faults.plan import NONE
from reconverge.reports import gaps, instrumented, let_pass
from reconverge.reports.coverage import totals
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Summary

_HEADINGS = ("plan", "verdict", "hits", "recovery", "trial")
_NAMED = 7


def _subject(result: Result) -> str:
    release = f", Kubernetes {result.kubernetes}" if result.kubernetes else ""
    return f"{result.subject}, on {result.cluster}{release}"


def _cells(result: Result) -> tuple[str, ...]:
    broken = f" ({', '.join(result.broken)})" if result.broken else ""
    if result.later:
        broken += f", {result.later.word}"
    recovery = "-" if result.recovery_seconds is None else f"{result.recovery_seconds:.1f} s"
    return (
        result.variant,
        result.verdict + broken,
        str(result.hits),
        recovery,
        f"{result.seconds:.1f} s",
    )


def _has_a_row(result: Result) -> bool:
    return not (result.is_derived and result.verdict == "passed")


def known_bugs(summary: Summary) -> list[tuple[str, str]]:
    """A title and a message for each, from one trial that showed it."""
    once = {result.known_bugs[0].title: result for result in summary.results if result.known_bugs}
    return [(f"{r.target} {r.version}, {r.fault}", r.message) for r in once.values()]


def failures(summary: Summary) -> list[tuple[str, str]]:
    """A title and a message for each trial that failed or is inconclusive."""
    found, results = [], summary.results
    causes = {(r.version, r.workload) for r in results if r.broken and r.fault == NONE}
    for result in sorted(results, key=lambda r: (r.verdict, r.workload, r.fault)):
        # One cause, such as a failed build, may stop many trials.
        keys = {(result.version, result.workload), ("", result.message.partition("\n")[0])}
        if result.never_began and keys & causes:
            continue
        if result.never_began:
            causes |= keys
        if result.verdict in ("failed", "inconclusive"):
            found.append((f"{result.workload} under {result.fault}", result.message))
    return found


def lines(summary: Summary) -> Iterator[tuple[str, str | None]]:
    """Each line, with the verdict that it is about."""
    results = sorted(summary.results, key=lambda r: (_subject(r), r.variant, r.repeat))
    rows = map(_cells, filter(_has_a_row, results))
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True)]

    def row(cells: tuple[str, ...]) -> str:
        padded = [
            c.ljust(w) if i < 2 else c.rjust(w)
            for i, (c, w) in enumerate(zip(cells, widths, strict=True))
        ]
        return "  " + "  ".join(padded)

    if results:
        yield row(_HEADINGS), None
    for subject, group in groupby(results, _subject):
        yield subject, None
        own = list(group)
        stopped = [result for result in own if result.never_began]
        stopped = stopped if stopped[1:] else []
        yield from ((row(_cells(r)), r.verdict) for r in own if _has_a_row(r) and r not in stopped)
        if passed := sum(not _has_a_row(result) for result in own):
            yield (
                f"  {passed} derived plans passed. summary.json and the reports list them",
                "passed",
            )
        if stopped:
            yield f"  {len(stopped)} trials could not begin, and are inconclusive", "inconclusive"
    notes = (
        *gaps.left_out(summary, most=_NAMED),
        *instrumented.lines(results, summary.coverage),
        *totals.lines(summary.coverage),
        *gaps.of(summary),
        *let_pass.counted(results),
    )
    yield from ((line, None) for line in notes)
    if not results:
        yield "inconclusive: no trial was run.", "inconclusive"
        return
    if not summary.finished:
        yield "inconclusive: the run did not finish.", "inconclusive"
    yield summary.headline, None
