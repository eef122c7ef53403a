"""The line of the target's source at which to start looking, when a contract broke."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconverge.history.call_sites import CallSites
from reconverge.history.exchanges import Exchange
from reconverge.history.history import History
from reconverge.history.records import ErrorBranches, Request, StepEnd
from reconverge.judge.contracts.outcome import ContractViolation

_NEVER_RETRIED = "the error of {call} was never retried ({what})"


class SourceLine(NamedTuple):
    sentence: str
    site: str
    callers: tuple[str, ...]
    lost: str
    """How far up its callers the error of a write got. Empty if that is not known."""


def of(history: History, violations: Sequence[ContractViolation]) -> SourceLine | None:
    """None if no write that bears on the violations came from a known line."""
    call_sites = CallSites(history)
    for write, wording in _suspects(history, violations):
        if sites := call_sites.of(write):
            call = f"the {write.verb} at {sites[0]}"
            what = write.describe().removeprefix(f"{write.verb} ")
            lost = _where_lost(history, sites) if wording == _NEVER_RETRIED else ""
            return SourceLine(wording.format(call=call, what=what), sites[0], sites[1:], lost)
    return None


def _where_lost(history: History, sites: Sequence[str]) -> str:
    """Each caller that gets an error runs its branch for that, unless it is the one to drop it."""
    ran = {
        site: has for noted in history.afterwards(ErrorBranches) for site, has in noted.ran.items()
    }
    tested = [site for site in sites if site in ran]
    handled = list(itertools.takewhile(ran.get, tested))
    said = [f"the error was last handled after the call at {site}" for site in handled[-1:]]
    said += [f"no error branch ran after the call at {site}" for site in tested[len(handled) :][:1]]
    return ", and ".join(said)


def _suspects(
    history: History, violations: Sequence[ContractViolation]
) -> Iterator[tuple[Request, str]]:
    """Writes with what can be said of each, the most telling first."""
    writes = [exchange for exchange in history.exchanges if exchange.request.writes]
    for violation in violations:
        if violation.deadline:
            for write in never_retried(history):
                yield write, _NEVER_RETRIED
        elif violation.time is not None:
            for write in _writes_to(violation, writes, until=violation.time):
                yield write, "{call} wrote {what}"
    # A fault on every write goes on hitting the status updates of a target that is already stuck.
    hit = [exchange.request for exchange in reversed(writes) if exchange.was_hit]
    for write in sorted(hit, key=lambda write: write.subresource == "status"):
        yield write, "a fault hit {call} ({what})"
    for violation in violations:
        for write in _writes_to(violation, writes, until=history.end):
            yield write, "the last write of {what} was {call}"


def _writes_to(
    violation: ContractViolation, writes: Sequence[Exchange], *, until: float
) -> Iterator[Request]:
    """Those to the violation's object, the latest first."""
    own = (write.request for write in reversed(writes) if write.identity == violation.object[:3])
    return (write for write in own if write.t <= until)


def never_retried(history: History) -> Iterator[Request]:
    """Refused writes that were not made again before a wait ran out and the user went on."""
    ends = (end.t for end in history.of(StepEnd) if end.unsettled or end.outcome != "done")
    until = next(ends, history.end)
    latest_first: dict[tuple[object, ...], list[Request]] = {}
    for exchange in reversed(history.exchanges):
        write = exchange.request
        if write.t > until or not write.writes:
            continue
        place = write.verb, write.key, write.namespace, write.name_asked, write.subresource
        later = latest_first.setdefault(place, [])
        exists_already = write.verb == "create" and exchange.status == 409
        is_refused = exchange.failed and not (exchange.was_stored or exists_already)
        if exchange.was_hit and is_refused and not any(_repeats(write, other) for other in later):
            yield write
        later.append(write)


def _repeats(write: Request, later: Request) -> bool:
    """Another line may make the same change, and one line may make several."""
    return set(write.changes) <= set(later.changes)
