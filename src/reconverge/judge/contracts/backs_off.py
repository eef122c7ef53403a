"""`backs-off`: a request that keeps failing under a fault is not repeated in a hot loop."""

import bisect
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import mean
from typing import Annotated, NamedTuple

from pydantic import Field

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.history.exchanges import Exchange
from reconverge.history.history import History
from reconverge.history.records import Armed, Hit, Request, Starved
from reconverge.judge.compare.authorship import Authorship
from reconverge.judge.contracts.contract import Contract
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef, Outcome, shown_at

# An exponential back-off begins at a few milliseconds, so a shorter run of failures shows nothing.
_LONG_ENOUGH = 2.0
# After a pause this long, the next failure begins a new run.
_PAUSE = 1.0
# Fewer tries a second are no hot loop, even with no pause: each may wait for a time-out.
_SLOWEST = 2
# On a busy machine, the quick first tries of an exponential back-off may take seconds.
_MANY = 12
# A library may meet a conflict by reading the object and trying again at once, up to ten times for
# each reconcile. A few events in a row set off as many reconciles.
_MANY_CONFLICTS = 32
_CONFLICTS = (409, 422)
# A client that waits less than this share of a Retry-After has ignored it.
_HEEDED = 1 / 5
# On a starved machine, a hot loop's own work may look like a pause this many times as long.
_SLOWED = 3
# A baseline that gets more 404s than this in a row polls for that object.
_POLLING = 10


class _Loop(NamedTuple):
    """A long run of failures of one request, and how its second half went."""

    tries: list[Exchange]
    rate: float
    pause: float
    ignores_retry_after: bool
    slowed_down: bool
    """Whether it went on failing, but with longer pauses."""


class BacksOff(Contract):
    name = "backs-off"
    by_default = True
    per_second: Annotated[float, Field(gt=0)] = 15.0
    """A request that keeps failing must be followed by a pause of 1/`per_second` seconds."""
    ignore: Texts = ()
    """Resources that the target may ask for at any rate."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if not history.of(Hit):
            return Outcome.not_applicable("no fault fired.")
        found, slowed = [], ""
        for loop in _loops(history, baselines):
            first = loop.tries[0].request
            limit = 1 / self.per_second if loop.rate >= _SLOWEST else 0.0
            if loop.slowed_down and loop.rate <= self.per_second:
                continue
            is_long = len(loop.tries) >= (_MANY_CONFLICTS if _reads_again(history, loop) else _MANY)
            if (is_long and loop.pause < limit) or loop.ignores_retry_after:
                found.append((first.describe(), self._violation(history, loop)))
            elif not is_long and _is_cut_short(history, loop):
                continue
            elif loop.pause < (_SLOWED if is_long else 1) * limit and any(
                spell.since < loop.tries[-1].ended and spell.t > first.t
                for spell in history.of(Starved)
            ):
                slowed = f"{loop.pause * 1000:.0f} ms between tries of `{first.describe()}`"
        outcome = self._outcome(history, found)
        if slowed and not outcome.violations:
            return Outcome.unknown(f"it paused only {slowed}, on a starved machine. Lower -n.")
        return outcome

    def _violation(self, history: History, loop: _Loop) -> ContractViolation:
        request, reply = loop.tries[0].request, loop.tries[0].reply
        assert reply
        how = f"{reply.status} {reply.message}" if reply.status >= 400 else "it was cut off"
        asked = f"; Retry-After is {reply.retry_after} s" if reply.retry_after else ""
        took = loop.tries[-1].request.t - request.t
        return ContractViolation(
            self.name,
            "the target did not back off: it tried `{request}` {actual} times a second.",
            ObjectRef(*request.identity),
            expected=f"{self.per_second:g}",
            actual=f"{loop.rate:.0f}",
            last_reply=loop.tries[0].describe(),
            time=request.t,
            evidence=(
                ("failing", plain(f"{len(loop.tries)} times in {took:.1f} s: {how}")),
                ("it paused", f"{loop.pause * 1000:.0f} ms{asked}"),
                shown_at(history, request.t, "with the first of them"),
            ),
            details={"request": request.describe()},
            ignore=request.resource,
        )


def _loops(history: History, baselines: Sequence[History]) -> Iterator[_Loop]:
    too_late = functools.cache(lambda: _made_too_late(history))
    usual = (tries for baseline in baselines for tries, _ in _runs_of_failures(baseline, since=0.0))
    polled = {tries[0].request.key for tries in usual if len(tries) > _POLLING}
    for tries, slowed_down in _runs_of_failures(history, since=history.of(Hit)[0].t):
        first, ended = tries[0].request, tries[-1].request.t
        half = (ended - first.t) / 2
        if 2 * half < _LONG_ENOUGH or (tries[0].status == 404 and first.key in polled):
            continue
        # Behind a stale cache, any controller makes objects for an owner that is gone. The
        # garbage collector removes each, and that event sets off a try with no back-off.
        late = bisect.bisect(too_late(), ended) - bisect.bisect(too_late(), first.t)
        if late >= len(tries) / 2:
            continue
        later = [pair for pair in itertools.pairwise(tries) if pair[1].request.t > ended - half]
        gap = mean(again.request.t - failed.ended for failed, again in later)
        asked = min(failed.reply.retry_after for failed, _ in later if failed.reply)
        # Creates with one generateName may be many callers, each of which waits in full.
        is_one_caller = bool(first.name) or first.verb != "create"
        pause = mean(_pause(history, *pair) for pair in later)
        ignores = is_one_caller and gap < _HEEDED * asked
        yield _Loop(tries, len(later) / half, pause, ignores, slowed_down)


def _reads_again(history: History, loop: _Loop) -> bool:
    """Whether each try met a conflict, and most were made on the object as just fetched."""
    if any(attempt.status not in _CONFLICTS for attempt in loop.tries):
        return False
    first = loop.tries[0].request
    gets = (request for request in history.of(Request) if request.verb == "get")
    read = [request.t for request in gets if request.identity == first.identity]
    fresh = sum(
        bisect.bisect(read, again.request.t) > bisect.bisect(read, failed.request.t)
        for failed, again in itertools.pairwise(loop.tries)
    )
    # The first try of each reconcile is made from the cache.
    return fresh > len(loop.tries) / 2


def _is_cut_short(history: History, loop: _Loop) -> bool:
    """Whether its fault allows too few tries to show a hot loop, even on an idle machine."""
    brief = {armed.fault for armed in history.of(Armed) if (armed.most_hits or _MANY) < _MANY}
    refused = {hit.id for hit in history.of(Hit) if hit.fault in brief}
    return all(attempt.request.id in refused for attempt in loop.tries)


def _made_too_late(history: History) -> list[float]:
    """When the target made an object for an owner that was gone, in order."""
    authorship = Authorship(history)
    return sorted(change.t for change in history.created() if authorship.came_too_late(change.uid))


def _pause(history: History, failed: Exchange, again: Exchange) -> float:
    """The longest silence between two tries, less its usual time from one request to the next.

    Unlike the rate of tries, this is much the same on a busy machine. If the requests in between
    are more than the rest of one reconcile, it is the whole time.
    """
    first, last = (
        bisect.bisect_left(history.exchanges, moment, key=lambda exchange: exchange.request.t)
        for moment in (failed.ended, again.request.t)
    )
    own = (e for e in history.exchanges[first:last] if e.request.replica == failed.request.replica)
    between = [e for e in own if e is not failed and e.request.verb != "watch"]
    are_distinct = len({_what(exchange.request) for exchange in between}) == len(between)
    if (
        again.request.verb == "watch"
        or any(exchange.failed for exchange in between)
        or not are_distinct
    ):
        between = []
    pairs = itertools.pairwise([failed, *between, again])
    silences = [max(0.0, after.request.t - before.ended) for before, after in pairs]
    return max(silences) - (min(silences) if len(between) > 1 else 0.0)


def _runs_of_failures(history: History, *, since: float) -> Iterator[tuple[list[Exchange], bool]]:
    """The failed tries of each request, where each began after the one before it had ended.

    With each run comes whether a longer pause ended it, and the next try failed too.
    """
    running: dict[object, list[Exchange]] = defaultdict(list)
    for exchange in history.exchanges:
        if not exchange.reply or exchange.ended < since or (request := exchange.request).background:
            continue
        tries = running[key := _what(request)]
        # A watch that a fault cuts has begun with 200.
        failed = not exchange.succeeded or (request.verb == "watch" and exchange.was_hit)
        pause = max(_PAUSE, _HEEDED * exchange.reply.retry_after)
        if tries and (not failed or history.on_its_clock(tries[-1].ended, request.t) > pause):
            yield running.pop(key), failed
        if failed and (not running[key] or running[key][-1].ended <= request.t):
            running[key].append(exchange)
    yield from ((tries, False) for tries in running.values() if tries)


def _what(request: Request) -> tuple[str, ...]:
    meta = request.body.get("metadata") if isinstance(request.body, dict) else None
    stem = meta.get("generateName") if isinstance(meta, dict) else None
    return request.component, request.verb, request.path, request.name, str(stem)
