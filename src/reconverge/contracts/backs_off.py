"""`backs-off`: a request that keeps failing under a fault is not repeated in a hot loop."""

import bisect
import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.comparison.authorship import Authorship
from reconverge.contracts.contract import Contract, ignoring
from reconverge.contracts.outcome import ObjectRef, Outcome, Violation, exchange, shown_at
from reconverge.history.history import History
from reconverge.history.records import Hit, Reply, Request, Starved

# An exponential back-off begins at a few milliseconds, so a shorter run of failures shows nothing.
_LONG_ENOUGH = 2.0
# After a pause this long, the next failure begins a new run.
_PAUSE = 1.0
# A busy machine may slow a hot loop to this share of the limit.
_SLOWED = 1 / 3

_Try = tuple[Request, Reply]


class BacksOff(Contract):
    name = "backs-off"
    by_default = True
    per_second: Annotated[float, Field(gt=0)] = 15.0
    """How often one failing request may still be repeated, once it has failed for a second."""
    ignore: Texts = ()
    """Resources that the target may ask for at any rate."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if not (hits := history.of(Hit)):
            return Outcome.not_applicable("no fault fired.")
        first: dict[str, Violation] = {}
        slowed, too_late = "", functools.cache(lambda: _made_too_late(history))
        for tries in _runs_of_failures(history, since=hits[0].t):
            (request, reply), ended = tries[0], tries[-1][0].t
            half = (ended - request.t) / 2
            if 2 * half < _LONG_ENOUGH or ignoring(self.ignore)(request.resource):
                continue
            # Behind a stale cache, any controller makes objects for an owner that is gone. The
            # garbage collector removes each, and that event sets off a try with no back-off.
            late = bisect.bisect(too_late(), ended) - bisect.bisect(too_late(), request.t)
            if late >= len(tries) / 2:
                continue
            rate = sum(each.t > ended - half for each, _ in tries) / half
            if self.per_second * _SLOWED < rate <= self.per_second and (
                any(each.since < ended and each.t > request.t for each in history.of(Starved))
                or rate > self.per_second * _own_share(history, request, ended - half, ended)
            ):
                slowed = f"`{request.describe()}` {rate:.0f} times a second"
            if rate > self.per_second and request.describe() not in first:
                how = f"{reply.status} {reply.message}" if reply.status >= 400 else "it was cut off"
                failing = f"{len(tries)} times in {2 * half:.1f} s: {how}"
                first[request.describe()] = Violation(
                    self.name,
                    "the target did not back off: it tried `{request}` {actual} times a second.",
                    ObjectRef(*request.identity),
                    expected=f"{self.per_second:g}",
                    actual=f"{rate:.0f}",
                    last_reply=exchange(request, reply),
                    time=request.t,
                    evidence=(
                        ("failing", plain(failing)),
                        shown_at(history, request.t, "with the first of them"),
                    ),
                    details={"request": request.describe()},
                    ignore=request.resource,
                )
        if slowed and not first:
            return Outcome.unknown(
                f"it tried {slowed} on a busy machine, which may have slowed a hot loop. "
                "Lower -n, or free its cores."
            )
        return Outcome.of(first.values())


def _made_too_late(history: History) -> list[float]:
    """When the target made an object for an owner that was gone, in order."""
    authorship = Authorship(history)
    return sorted(each.t for each in history.created() if authorship.came_too_late(each.uid))


def _own_share(history: History, like: Request, began: float, ended: float) -> float:
    """The share of a time in which the replica that sent a request was waiting for no reply."""
    answered = {reply.id: reply.t for reply in history.of(Reply)}
    waited, reached = 0.0, began
    for each in (r for r in history.of(Request) if r.replica == like.replica):
        since, until = max(each.t, reached), min(answered.get(each.id, each.t), ended)
        if since < until:
            waited, reached = waited + until - since, until
    return 1 - waited / (ended - began)


def _runs_of_failures(history: History, *, since: float) -> Iterator[list[_Try]]:
    """The failed tries of each request, where each began after the one before it had ended."""
    replies = {reply.id: reply for reply in history.of(Reply)}
    hit = {each.id for each in history.of(Hit)}
    running: dict[tuple[object, ...], list[_Try]] = defaultdict(list)
    for request in history.of(Request):
        reply = replies.get(request.id)
        if not reply or reply.t < since or request.background:
            continue
        key = (request.component, request.verb, request.path, request.name, _stem(request))
        tries = running[key]
        # A watch that a fault cuts has begun with 200.
        was_cut = request.verb == "watch" and request.id in hit
        failed = was_cut or (not 0 < reply.status < 400 and reply.status != 404)
        if tries and (not failed or request.t > tries[-1][1].t + _PAUSE):
            yield running.pop(key)
        if failed and (not running[key] or running[key][-1][1].t <= request.t):
            running[key].append((request, reply))
    yield from filter(None, running.values())


def _stem(request: Request) -> object:
    meta = request.body.get("metadata") if isinstance(request.body, dict) else None
    return str(meta.get("generateName")) if isinstance(meta, dict) else None
