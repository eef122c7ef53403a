"""Which targets of a run were instrumented, so that their failures name source lines."""

from collections.abc import Iterable, Iterator

from reconverge.reports.results.result import Result


def lines(results: Iterable[Result]) -> Iterator[str]:
    known = [result for result in results if result.instrumented is not None]
    every = {f"{result.target} {result.version}" for result in known}
    named = {f"{result.target} {result.version}" for result in known if result.instrumented}
    if named:
        yield f"instrumented to name source lines: {', '.join(sorted(named))}"
    if every - named:
        yield f"not instrumented, so with no source lines: {', '.join(sorted(every - named))}"
