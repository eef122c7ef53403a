"""Which failures of a run an earlier one had too, and which of the earlier one's are mended."""

from collections import defaultdict
from collections.abc import Iterator

from reconverge.reports.results import likeness
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Summary


class Trials:
    """Those of one run, to be looked up by another run's."""

    def __init__(self, run: Summary) -> None:
        self._by_workload: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in run.results:
            self._by_workload[result.target, result.workload].append(result)

    def of_the_workload(self, other: Result) -> list[Result]:
        """Versions are told apart only if there are several, since a candidate has another name."""
        found = self._by_workload[other.target, other.workload]
        has_several = len({result.version for result in found}) > 1
        return [result for result in found if not has_several or result.version == other.version]

    def same_as(self, other: Result) -> list[Result]:
        return [result for result in self.of_the_workload(other) if result.variant == other.variant]

    def had(self, other: Result) -> bool:
        """Whether all that is wrong with another run's trial was wrong here too."""
        same = self.same_as(other)
        if other.verdict == "inconclusive":
            return any(result.verdict == "inconclusive" for result in same)
        witnesses = [result for result in same if result.verdict != "inconclusive"]
        if not witnesses:
            # This run did not get to that plan. One that hit the same request speaks for it.
            aims = set(other.faulted)
            witnesses = [r for r in self.of_the_workload(other) if aims.intersection(r.faulted)]
        seen = {found for r in witnesses for found in likeness.among(r, with_known_bugs=True)}
        shown = likeness.among(other, with_known_bugs=other.verdict == "known-bug")
        return bool(shown) and shown <= seen


def mended(base: Summary, run: Summary) -> Iterator[tuple[Result, bool]]:
    """Each trial that broke a contract in the base and does not here, and whether it ran here."""
    ours = Trials(run)
    for old in {result.title: result for result in base.results if result.broken}.values():
        judged = [result for result in ours.same_as(old) if result.verdict != "inconclusive"]
        if not any(result.broken for result in judged):
            yield old, bool(judged)
