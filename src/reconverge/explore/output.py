"""What a search prints when it ends."""

from collections.abc import Iterator
from pathlib import Path

from reconverge.base.files import shown
from reconverge.explore.state import Finding, State


def lines(state: State, run: Path) -> Iterator[str]:
    if state.coverage:
        yield f"  {'plans':<20} tried  proved nothing  implied  not reached"
    for kind, n in state.coverage.items():
        counts = f"{n.tried:>5}  {n.proved_nothing:>14}  {n.implied:>7}  {n.not_reached:>11}"
        yield f"  {kind:<20} {counts}"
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
    earlier = f" {len(state.awaiting_replay)} more from before." * bool(state.awaiting_replay)
    took = f"in {state.trials} trials and {state.seconds:.0f} s"
    yield f"{found} finding{'s' * (found != 1)} {took}.{earlier}"
    if state.plans:
        share = f"{state.decided} of {state.plans} plans are decided"
        few = " That is too few to say that it has no bug." * (state.decided_few and not found)
        yield f"{share} ({100 * state.decided // state.plans}%).{few}"
    more = f" To try the other {state.not_reached} plans, add --resume {shown(run)}"
    yield f"The run is in {shown(run)}.{more * bool(state.not_reached)}"


def _facts(finding: Finding, run: Path) -> Iterator[str]:
    facts = {
        "replays": "{} of {}".format(*finding.replays) + "; not yet shrunk" * (not finding.shrunk),
        "heals": finding.heals or "not found out",
        "same cause": f"{len(finding.other_plans)} more plans" * bool(finding.other_plans),
        "its files": shown(run / finding.folder),
        "run again": finding.again,
    }
    yield from (f"  {label:<12} {text}" for label, text in facts.items() if text)
