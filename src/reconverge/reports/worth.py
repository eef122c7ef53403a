"""What a run's passes rest on: the work that each workload gave, and the faults that fired."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from reconverge.faults.plan import NONE
from reconverge.history.records import SIMULATED
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Summary


@dataclass(frozen=True)
class Worth:
    subject: str
    """A target, a version and a workload."""
    facts: list[tuple[str, str]]


def of(summary: Summary) -> Iterator[Worth]:
    by_subject: dict[str, list[Result]] = defaultdict(list)
    for result in summary.results:
        by_subject[result.subject].append(result)
    for subject, results in sorted(by_subject.items()):
        # The trial with no fault shows the usual work best, and then one that passed.
        typical = min(
            results, key=lambda r: (r.never_began, r.fault != NONE, r.verdict != "passed")
        )
        facts = {
            "Steps": "; ".join(f"{n}. {step}" for n, step in enumerate(typical.steps, 1)),
            "The operator": typical.work,
            "Injected": _injected(results),
            "Cluster": cluster_of(typical),
        }
        yield Worth(subject, [(label, text) for label, text in facts.items() if text])


def cluster_of(result: Result) -> str:
    release = f", Kubernetes {result.kubernetes}" if result.kubernetes else ""
    caveat = (
        ". Its nodes are simulated, and run no container" if result.cluster == SIMULATED else ""
    )
    return f"{result.cluster}{release}{caveat}"


def _injected(results: list[Result]) -> str:
    fired = {result.variant: result for result in results if result.hits}
    if not fired:
        return "nothing, so these trials say nothing of its recovery"
    families = Counter(family for result in fired.values() for family in result.families)
    counts = ", ".join(f"{family} {count}" for family, count in sorted(families.items()))
    plans = f"{len(fired)} {'plans' if len(fired) > 1 else 'plan'}"
    return f"{plans} fired, with {sum(result.hits for result in results)} hits. By family: {counts}"
