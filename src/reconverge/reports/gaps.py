"""What a run did not check, though its verdicts may not show it."""

from collections import defaultdict
from collections.abc import Iterator

from reconverge.history.bulk import TOO_LARGE
from reconverge.judge.contracts.contract import OWN_WRITES
from reconverge.judge.contracts.hides_secrets import CANNOT_TELL
from reconverge.judge.contracts.restores import NEVER_RESTORED
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Summary

_NAMED = 6


def of(summary: Summary) -> Iterator[str]:
    """A line for each contract that could not do its work, and for each workload's unhit writes."""
    workloads: dict[str, list[Result]] = defaultdict(list)
    scenarios, unable = {}, set()
    for result in summary.results:
        if off := [contract.name for contract in result.contracts if contract.reason == OWN_WRITES]:
            scenarios[result.title] = ", ".join(off)
        for contract in result.contracts:
            if contract.reason.endswith(NEVER_RESTORED):
                damage = contract.reason.removesuffix(f". {NEVER_RESTORED}")
                unable.add(f"never restored: {result.target}, {result.workload}: {damage}")
            if contract.reason.endswith((CANNOT_TELL, TOO_LARGE)):
                unable.add(f"not applicable: {result.target}: {contract.name}: {contract.reason}")
        unable.update(f"{result.target}: {hook}" for hook in result.hooks_not_run)
        if result.untouched_writes is not None:
            workloads[f"{result.target} {result.version}, {result.workload}"].append(result)
    for title, names in sorted(scenarios.items()):
        yield f"not applicable: {title}: {names}: {OWN_WRITES}"
    yield from sorted(unable)
    yield from dropped(summary)
    for subject, (first, *others) in sorted(workloads.items()):
        kinds = [
            kind
            for kind in first.untouched_writes or ()
            if all(kind in (result.untouched_writes or ()) for result in others)
        ]
        if kinds and any(result.hits for result in (first, *others)):
            more = f"; and {len(kinds) - _NAMED} more" if kinds[_NAMED:] else ""
            yield f"no fault touched these writes: {subject}: {'; '.join(kinds[:_NAMED])}{more}"


def dropped(summary: Summary) -> Iterator[str]:
    for result in summary.dropped:
        yield f"not in this report, which is of the latest run: {result.title} ({result.verdict})"
