"""What a run did not check, though its verdicts may not show it."""

from collections import defaultdict
from collections.abc import Iterator

from reconverge.faults.plan import UNTOUCHED
from reconverge.history.bulk import TOO_LARGE
from reconverge.judge.contracts.contract import OWN_WRITES
from reconverge.judge.contracts.hides_secrets import CANNOT_TELL
from reconverge.judge.contracts.restores import NEVER_RESTORED
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Summary

_NAMED = 6


def left_out(summary: Summary, *, most: int | None = None) -> Iterator[str]:
    """A line for a workload's plans that share a reason. More than `most` are only counted."""
    reasons: dict[tuple[str, str], list[str]] = defaultdict(list)
    for left in summary.left_out:
        is_untouched = UNTOUCHED in left.reason
        reason = "the workload gives them nothing to touch" if is_untouched else left.reason
        reasons[f"{left.target} {left.version}, {left.workload}", reason].append(left.fault)
    for (subject, reason), plans in sorted(reasons.items()):
        names = sorted(set(plans))
        which = f"{len(plans)} trials" if most and names[most:] else ", ".join(names)
        yield f"left out: {subject}: {which}: {reason}"


def of(summary: Summary, *, most: int | None = _NAMED) -> Iterator[str]:
    """A line for each contract that could not do its work, and for each workload's unhit writes.

    Of those writes, `most` are named.
    """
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
            workloads[result.subject].append(result)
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
            more = f"; and {len(kinds) - most} more" if most and kinds[most:] else ""
            yield f"no fault touched these writes: {subject}: {'; '.join(kinds[:most])}{more}"


def dropped(summary: Summary) -> Iterator[str]:
    for result in summary.dropped:
        yield f"not in this report, which is of the latest run: {result.title} ({result.verdict})"
