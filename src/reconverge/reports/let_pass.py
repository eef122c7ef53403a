"""What a run's contracts let pass with no evidence: by a convention, or as the user declared."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reconverge.judge.verdict import DROPPED
from reconverge.reports.results.result import Result


class _Line(NamedTuple):
    subject: str
    by: str
    contract: str
    place: str
    reason: str


def counted(results: Iterable[Result]) -> Iterator[str]:
    """A line for each workload, for a terminal."""
    places = Counter((line.subject, line.by) for line in _lines(results))
    for subject in sorted({subject for subject, _ in places}):
        counts = (
            f"{places[subject, by]} by {by}"
            for by in ("convention", "declaration")
            if places[subject, by]
        )
        yield f"let pass: {subject}: {', '.join(counts)}. summary.json and the reports list them"


def listed(results: Iterable[Result]) -> Iterator[str]:
    for line, trials in sorted(_lines(results).items()):
        times = f"in {trials} trials" if trials > 1 else "in 1 trial"
        yield f"{line.subject}: {line.contract}: {line.place}, {times}, by {line.by}: {line.reason}"


def _lines(results: Iterable[Result]) -> Counter[_Line]:
    """Each place once, with the number of trials in which something passed there."""
    found = Counter[_Line]()
    for result in results:
        subject = result.subject
        for contract in result.contracts:
            if contract.reason.startswith(DROPPED):
                reason = contract.reason.removeprefix(DROPPED)
                found[_Line(subject, "declaration", contract.name, "all of it", reason)] += 1
            for excuse in contract.excused:
                if excuse.by != "evidence":
                    found[
                        _Line(subject, excuse.by, contract.name, excuse.place, excuse.reason)
                    ] += 1
    return found
