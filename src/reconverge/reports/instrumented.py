"""Which targets of a run were instrumented, for source lines or for coverage alone."""

from collections.abc import Iterable, Iterator

from reconverge.reports.coverage.totals import Totals
from reconverge.reports.results.result import Result


def lines(results: Iterable[Result], coverage: Iterable[Totals]) -> Iterator[str]:
    known = [result for result in results if result.instrumented is not None]
    every = {f"{result.target} {result.version}" for result in known}
    named = {f"{result.target} {result.version}" for result in known if result.instrumented}
    counted = {f"{totals.target} {totals.version}" for totals in coverage} - named
    if named:
        yield f"instrumented to name source lines: {', '.join(sorted(named))}"
    if counted:
        yield f"instrumented for coverage, with no source lines: {', '.join(sorted(counted))}"
    if plain := every - named - counted:
        yield f"not instrumented, so with no source lines: {', '.join(sorted(plain))}"
