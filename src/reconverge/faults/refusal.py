"""More of the `errors` family: a write is refused until only the target's own retry can save it."""

import asyncio
from typing import Annotated, Self

from pydantic import Field

from reconverge.base.durations import Duration
from reconverge.faults.errors import ApiError
from reconverge.faults.fault import Answer, ApiCall, ApiFault, FaultClaim, FaultRun
from reconverge.faults.rules import End
from reconverge.history.recorder import Recorder
from reconverge.history.records import WRITES, Request

# Some client libraries retry a 500 by themselves, and so hide it from the operator's own code.
# The later refusals are 403s, which they pass on.
_SERVER_ERRORS = 2
# A usual back-off doubles from 5 ms with each failure in a row, whatever set that attempt off. So a
# refusal is held back while objects are changing: the events then make one attempt, and not twenty.
_LULL, _LONGEST_HOLD = 0.25, 2.0


class Refusal(ApiFault):
    """Refuses a write until nothing else is happening, so that no event brings another attempt."""

    inject = "refuse"
    family = "errors"
    acts_once = True
    quiet: Annotated[Duration, Field(gt=0)] = 1.2
    """It heals after this long with no refusal, and no change to any object."""
    end: End = End(count=11, duration=10)
    """For a target that is never quiet. After 11 failures, a usual back-off is at 5 s."""
    _history: Recorder | None = None
    _refusals: int = 0
    _last_refusal: float = 0.0

    def applies(self, request: Request) -> bool:
        return request.verb in WRITES and self.match(request)

    def describe(self) -> str:
        return f"{self.match.describe('a write')} refused until all is quiet"

    def aimed(self, run: FaultRun) -> Self:
        aimed = self.model_copy()
        aimed._history = run.history
        return aimed

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        claim.hit()
        self._refusals += 1
        error = ApiError(status=500 if self._refusals <= _SERVER_ERRORS else 403)
        assert self._history
        while True:
            due = min(self._history.last_change + _LULL, call.request.t + _LONGEST_HOLD)
            self._last_refusal = max(self._last_refusal, due, call.request.t)
            if due <= self._history.now():
                return error.answer(call)
            await asyncio.sleep(due - self._history.now())

    async def follow_through(self, run: FaultRun) -> None:
        await run.fired.wait()
        while True:
            active = max(self._last_refusal, run.history.last_change)
            if (rest := active + self.quiet - run.history.now()) <= 0:
                return
            await asyncio.sleep(rest)
