"""Wait for an operator to finish one step, and measure the pauses that it makes on the way."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass

from reconverge.base.settings import scaled
from reconverge.history import data
from reconverge.history.exchanges import Exchange
from reconverge.history.records import Change, Identity
from reconverge.scaffold.workloads import USUAL_QUIET
from reconverge.trial.running import RunningTrial

Act = tuple[Identity, str]
"""An object, and one thing that a write did to it."""

_POLL = 0.1
# After so long without news, its clock is moved on.
_LULL = 1.5
# Operators commonly look again after up to 30 s.
_ON_ITS_CLOCK = 35.0
_LONGEST = 25.0
_ONLY_TIME = re.compile(r"(?i)time|date$|heartbeat|resourceVersion|At$")


@dataclass(frozen=True)
class Stretch:
    """What the operator did after one step."""

    began: float
    firsts: dict[Act, float]
    """When it first did each thing."""
    restless: set[Act]
    """What it went on doing when it had nothing new to do."""


def until_quiet(
    running: RunningTrial, began: float, *, patience: float, looks_ahead: bool
) -> Stretch:
    """`patience` is how long to wait really, if its clock cannot be moved on or is not to be."""
    history = running.history
    has_a_clock = looks_ahead and bool(running.skipper.clocks())
    while True:
        history.pause(_POLL)
        stretch, now = _so_far(running, began), history.now()
        arrivals = (c.t for c in history.of(Change) if c.event != "MODIFIED" and not c.background)
        last = max([began, *stretch.firsts.values(), *arrivals])
        idle = history.on_its_clock(last, now)
        if now > began + scaled(_LONGEST):
            return stretch
        # From here on it only tries again, since its pods will never answer.
        if stretch.firsts and any(data.unanswered(history)):
            if now > last + scaled(min(patience, USUAL_QUIET)):
                return stretch
        # Until it has begun, it may still be filling its caches.
        elif not has_a_clock or not stretch.firsts:
            if now > last + scaled(patience):
                return stretch
        elif idle >= _ON_ITS_CLOCK:
            return stretch
        elif now > last + _LULL:
            running.actions.skip(idle / 4)


def longest_pause(running: RunningTrial, stretch: Stretch, since: float) -> float:
    """On its own clock."""
    moments = sorted([since, *(t for t in stretch.firsts.values() if t > since)])
    return max(
        itertools.starmap(running.history.on_its_clock, itertools.pairwise(moments)), default=0
    )


def _so_far(running: RunningTrial, began: float) -> Stretch:
    exchanges = (e for e in running.history.exchanges[:] if e.request.t > began and e.was_stored)
    acts = [(act, exchange.request.t) for exchange in exchanges for act in _acts_of(exchange)]
    firsts = dict(reversed(acts))
    last = max(firsts.values(), default=began)
    again = Counter(act for act, moment in acts if moment > last + _LULL)
    return Stretch(began, firsts, set(again))


def _acts_of(exchange: Exchange) -> list[Act]:
    request = exchange.request
    if not request.writes:
        return []
    if exchange.may_have_created or request.verb == "delete":
        return [(exchange.identity, "delete" if request.verb == "delete" else "create")]
    prefix = "status" if request.subresource == "status" else ""
    parts = (part for part in request.changes if not _ONLY_TIME.search(part))
    return [(exchange.identity, prefix + part) for part in parts]
