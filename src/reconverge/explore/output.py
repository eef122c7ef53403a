"""What a search prints when it ends, and what became of the plans of a run."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from reconverge.base.files import shown
from reconverge.explore.ledger import Coverage
from reconverge.explore.state import Finding, State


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
    found = len(state.findings)
    yield ""
    counts = {
        "finding" if found == 1 else "findings": found,
        "not counted": len(state.not_counted),
        "not confirmed": len(state.unconfirmed),
        "more from before": len(state.awaiting_replay),
    }
    said = ", ".join(f"{n} {what}" for what, n in counts.items() if n or what == "findings")
    yield f"{said} in {state.trials} trials and {state.seconds:.0f} s."
    if state.plans:
        few = " That is too few to say that it has no bug." if state.ran_few and not found else ""
        share = 100 * state.ran // state.plans
        yield f"{state.ran} of {state.plans} plans were run ({share}%).{few}"
    more = f" To try the other {state.not_reached} plans, add --resume {shown(run)}"
    yield f"The run is in {shown(run)}.{more if state.not_reached else ''}"


def _facts(finding: Finding, run: Path) -> Iterator[str]:
    replays = "{} of {}".format(*finding.replays)
    facts = {
        "replays": replays if finding.shrunk else f"{replays}; not yet shrunk",
        "heals": finding.heals or "not found out",
        "same cause": f"{len(finding.other_plans)} more plans" if finding.other_plans else "",
        "its files": shown(run / finding.folder),
        "run again": finding.again,
    }
    yield from (f"  {label:<12} {text}" for label, text in facts.items() if text)
