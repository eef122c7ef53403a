"""Let a long time go by for the target: on its clock where that can be moved on, else really."""

import asyncio
from collections.abc import Callable

from reconverge.faults.given import FaultRun

# For the timers that fell due to fire, and for the requests that they set off to be answered.
_BETWEEN_SKIPS = 0.3
# A back-off doubles, so with skips of this share of the time so far, it has each of its tries.
_SHARE = 0.5


async def let_pass(
    run: FaultRun, seconds: float, *, least_skip: float, until: Callable[[], bool]
) -> None:
    history, began = run.history, run.history.now()
    while not until():
        passed = history.on_its_clock(began, history.now())
        if passed >= seconds:
            return
        step = min(max(least_skip, _SHARE * passed), seconds - passed)
        await asyncio.to_thread(run.actions.skip, step)
        await asyncio.sleep(_BETWEEN_SKIPS)
