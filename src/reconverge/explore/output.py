"""What a search prints when it ends, and what became of the plans of a run."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from reconverge.base.files import shown
from reconverge.explore.ledger import Coverage
from reconverge.explore.state import Finding, State
from reconverge.reports.search_account import ReportedFinding, SearchAccount


def coverage(kinds: Mapping[str, Coverage]) -> Iterator[str]:
    if kinds:
        yield f"  {'plans':<20} run alone  with others  proved nothing  not run"
    for kind, n in kinds.items():
        ran = f"{n.ran - n.shared:>9}  {n.shared:>11}"
        yield f"  {kind:<20} {ran}  {n.proved_nothing:>14}  {n.not_reached:>7}"


def lines(state: State, run: Path) -> Iterator[str]:
    yield from coverage(state.coverage)
    yield from (f"known bug: {title}" for title in state.known_bugs)
    yield from (f"not confirmed: {text}" for text in state.unconfirmed)
    yield from (f"found earlier, and not yet replayed: {text}" for text in state.awaiting_replay)
    for finding in state.findings:
        yield from ("", finding.message, *_facts(finding, run))
    for finding in state.not_counted:
        yield from ("", f"Not counted: {finding.contract}, under {finding.faults}.")
        yield from (f"  {'because':<12} {finding.why_not_counted}", *_facts(finding, run))
    if state.stopped:
        yield f"inconclusive: {state.stopped}"
    yield ""
    yield _headline(state)
    yield from _share_run(state)
    more = f" To try the other {state.not_reached} plans, add --resume {shown(run)}"
    yield f"The run is in {shown(run)}.{more if state.not_reached else ''}"


def account(state: State) -> SearchAccount:
    findings = [
        ReportedFinding(
            f"{finding.contract} in {finding.workload}, under {finding.faults}",
            finding.message,
            {"not counted": finding.why_not_counted} | _how_sure(finding),
            finding.folder,
            finding.again,
        )
        for finding in (*state.findings, *state.not_counted)
    ]
    remarks = [*_share_run(state), *state.doubts(), *filter(None, [state.stopped])]
    if state.not_reached:
        remarks.append(f"{state.not_reached} plans were not reached. --resume goes on with them.")
    remarks += [f"Not confirmed: {text}" for text in state.unconfirmed]
    kinds = [
        f"{kind}: {n.ran} run, {n.proved_nothing} proved nothing, {n.not_reached} not reached"
        for kind, n in state.coverage.items()
    ]
    return SearchAccount(_headline(state).removesuffix("."), findings, remarks, kinds)


def _headline(state: State) -> str:
    found = len(state.findings)
    counts = {
        "finding" if found == 1 else "findings": found,
        "not counted": len(state.not_counted),
        "not confirmed": len(state.unconfirmed),
        "more from before": len(state.awaiting_replay),
    }
    said = ", ".join(f"{n} {what}" for what, n in counts.items() if n or what == "findings")
    return f"{said} in {state.trials} trials and {state.seconds:.0f} s."


def _share_run(state: State) -> Iterator[str]:
    if state.plans:
        is_too_few = state.ran_few and not state.findings
        few = " That is too few to say that it has no bug." if is_too_few else ""
        share = 100 * state.ran // state.plans
        yield f"{state.ran} of {state.plans} plans were run ({share}%).{few}"


def _how_sure(finding: Finding) -> dict[str, str]:
    replays = "{} of {}".format(*finding.replays)
    return {
        "replays": replays if finding.shrunk else f"{replays}; not yet shrunk",
        "heals": finding.heals or "not found out",
        "same cause": f"{len(finding.other_plans)} more plans" if finding.other_plans else "",
    }


def _facts(finding: Finding, run: Path) -> Iterator[str]:
    facts = _how_sure(finding) | {
        "its files": shown(run / finding.folder),
        "run again": finding.again,
    }
    yield from (f"  {label:<12} {text}" for label, text in facts.items() if text)
