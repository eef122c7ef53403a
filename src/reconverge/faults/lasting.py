"""More of the `errors` family: errors that outlast a client's retries, and its framework's."""

import asyncio
from typing import Annotated, Literal, Self

from pydantic import PrivateAttr

from reconverge.base.documents import NUMERAL
from reconverge.base.durations import Duration
from reconverge.faults.errors import ApiError
from reconverge.faults.fault import ApiFault
from reconverge.faults.given import Answer, ApiCall, FaultClaim, FaultRun
from reconverge.faults.passing_time import let_pass
from reconverge.faults.rules import End

# For so long the clock is left alone, so that a hot loop shows as one.
_IN_REAL_TIME = 3.0
# An object may be retried before one that it depends on, and then waits for a whole back-off more.
_ROUNDS, _TO_DO_ITS_WORK = 3, 2.0


class LongError(ApiFault):
    """The API server answers with an error for minutes."""

    inject = "long-error"
    family = "errors"
    acts_once = True
    # A doubling pause is as long as all before it, and kube-rs adds up to twice that as jitter.
    back_off = 3.0
    status: Annotated[Literal[403, 500, 503, 504], NUMERAL] = 503
    on_its_clock: Duration = 1200.0
    """For a target whose clock can be moved on. controller-runtime's back-off ends at 1000 s."""
    end: End = End(duration=65)
    """For any other target. kopf gives up after 54 s, and the Java Operator SDK sooner."""
    _is_over: asyncio.Event = PrivateAttr()

    def describe(self) -> str:
        return f"{self.status} for minutes on {self.match.describe()}"

    def aimed(self, run: FaultRun) -> Self:
        aimed = self.model_copy()
        aimed._is_over = asyncio.Event()
        return aimed

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer | None:
        if self._is_over.is_set():
            return None
        claim.hit()
        return ApiError(status=self.status).answer(call)

    async def follow_through(self, run: FaultRun) -> None:
        await run.fired.wait()
        await asyncio.sleep(_IN_REAL_TIME)
        await let_pass(run, self.on_its_clock, least_skip=_IN_REAL_TIME, until=run.over.is_set)
        self._is_over.set()
        # A deadline grows only by real time. The back-off has grown by the time that was skipped.
        for _ in range(_ROUNDS):
            long = self.on_its_clock
            await let_pass(run, long, least_skip=long, until=run.over.is_set)
            await asyncio.sleep(_TO_DO_ITS_WORK)
