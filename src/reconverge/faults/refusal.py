"""More of the `errors` family: a write is refused until only the target's own retry can save it."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from typing import Annotated, Self

from pydantic import Field, PrivateAttr

from reconverge.base.durations import Duration
from reconverge.faults.errors import ApiError
from reconverge.faults.fault import ApiFault
from reconverge.faults.given import Answer, ApiCall, FaultClaim, FaultRun
from reconverge.faults.rules import End
from reconverge.history.recorder import Recorder
from reconverge.history.records import WRITES, Request

QUIET = 6.0
"""A requeue that was set for another reason would save the target. Most are due within 5 s."""
# Some client libraries retry a 500 by themselves, and so hide it from the operator's own code.
# The later refusals are 403s, which they pass on.
_SERVER_ERRORS = 2
# A usual back-off doubles from 5 ms with each failure in a row, whatever set that attempt off. So a
# refusal is held back while objects are changing: the events then make one attempt, and not twenty.
_LULL, _LONGEST_HOLD = 0.25, 2.0
# So many attempts in a row, each after a pause in which nothing changed, are its own retries.
_OWN_RETRIES, _PAUSE = 3, 0.15


@dataclass
class _Progress:
    history: Recorder
    refusals: int = 0
    last_refusal: float = 0.0
    own_retries: int = 0
    retries_by_itself: asyncio.Event = field(default_factory=asyncio.Event)


class Refusal(ApiFault):
    """Refuses a write until nothing else is happening, or the target is seen to retry by itself."""

    inject = "refuse"
    family = "errors"
    acts_once = True
    quiet: Annotated[Duration, Field(gt=0)] = QUIET
    """It heals after this long with no refusal, and no change to any object."""
    end: End = End(count=11, duration=30)
    """For a target that is never quiet. After 11 failures, a usual back-off is at 5 s."""
    _progress: _Progress = PrivateAttr()

    def applies(self, request: Request) -> bool:
        return request.verb in WRITES and self.match(request)

    def describe(self) -> str:
        return f"{self.match.describe('a write')} refused until all is quiet"

    def aimed(self, run: FaultRun) -> Self:
        aimed = self.model_copy()
        aimed._progress = _Progress(run.history)
        return aimed

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        progress, history, sent = self._progress, self._progress.history, call.request.t
        claim.hit()
        is_own_retry = history.last_change < progress.last_refusal < sent - _PAUSE
        progress.own_retries = progress.own_retries + 1 if is_own_retry else 0
        progress.refusals += 1
        error = ApiError(status=500 if progress.refusals <= _SERVER_ERRORS else 403)
        if progress.own_retries >= _OWN_RETRIES:
            progress.retries_by_itself.set()
        while True:
            due = min(history.last_change + _LULL, sent + _LONGEST_HOLD)
            progress.last_refusal = max(progress.last_refusal, due, sent)
            if due <= history.now():
                return error.answer(call)
            await asyncio.sleep(due - history.now())

    async def follow_through(self, run: FaultRun) -> None:
        await run.fired.wait()
        progress, history = self._progress, run.history
        while not progress.retries_by_itself.is_set():
            active = max(progress.last_refusal, history.last_change)
            if (rest := active + self.quiet - history.now()) <= 0:
                return
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(progress.retries_by_itself.wait(), rest)
