"""What a search prints when it ends."""

from collections.abc import Iterator
from pathlib import Path

from reconverge.base.files import shown
from reconverge.explore.state import State


def lines(state: State, run: Path) -> Iterator[str]:
    if state.coverage:
        yield f"  {'plans':<20} tried  proved nothing  not reached"
    for kind, count in state.coverage.items():
        yield f"  {kind:<20} {count.tried:>5}  {count.proved_nothing:>14}  {count.not_reached:>11}"
    yield from (f"known bug: {title}" for title in state.known_bugs)
    yield from (f"not confirmed: {text}" for text in state.unconfirmed)
    for finding in state.findings:
        facts = {
            "replays": "{} of {}".format(*finding.replays)
            + "; not yet shrunk" * (not finding.shrunk),
            "heals": finding.heals or "not found out",
            "same cause": f"{len(finding.other_plans)} more plans" * bool(finding.other_plans),
            "its files": shown(run / finding.folder),
            "run again": finding.again,
        }
        yield from ("", finding.message)
        yield from (f"  {label:<12} {text}" for label, text in facts.items() if text)
    if state.stopped:
        yield f"inconclusive: {state.stopped}"
    found = len(state.findings)
    yield ""
    yield f"{found} finding{'s' * (found != 1)} in {state.trials} trials and {state.seconds:.0f} s."
    left = sum(each.not_reached for each in state.coverage.values())
    more = f" {left} plans were not reached: go on with --resume {shown(run)}" if left else ""
    yield f"The run is in {shown(run)}.{more}"
