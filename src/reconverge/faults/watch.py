"""The `watch` family: a target whose cache falls behind."""

import asyncio
import contextlib

from reconverge.base.documents import Text
from reconverge.base.durations import Duration
from reconverge.faults.fault import Ending, WatchFault
from reconverge.faults.given import FaultClaim


class WatchHold(WatchFault):
    """A watch stays open while its events are withheld. They follow, in order, at the end."""

    inject = "watch-hold"
    wording = "held"
    turn: Text | None = None
    """It is left out if its first event comes while a hold with another `turn` withholds one."""

    @property
    def bounded(self) -> bool:
        return False

    async def on_event(self, claim: FaultClaim, age: float) -> Ending | None:
        claim.hit()
        await claim.over.wait()
        return None

    def model_post_init(self, _: object, /) -> None:
        if self.end.count:
            raise ValueError("a hold ends by `duration` or `event`. Remove `count`")


class WatchGap(WatchHold):
    """Its events are withheld, and at the end it expires. The target never sees them."""

    inject = "watch-gap"
    wording = "blind"

    async def on_event(self, claim: FaultClaim, age: float) -> Ending:
        await super().on_event(claim, age)
        return "expired"


class WatchLag(WatchFault):
    """Each event is delivered `delay` after it happened."""

    inject = "watch-lag"
    wording = "lagging"
    delay: Duration

    @property
    def bounded(self) -> bool:
        return False

    async def on_event(self, claim: FaultClaim, age: float) -> None:
        claim.hit()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(claim.over.wait(), self.delay - age)


class WatchCut(WatchFault):
    """A watch ends in place of its next event, as when a load balancer closes it."""

    inject = "watch-cut"
    wording = "cut"

    async def on_event(self, claim: FaultClaim, age: float) -> Ending:
        claim.hit()
        return "cut"


class WatchExpire(WatchFault):
    """A watch ends with an ERROR event, 410, in place of its next event. The target must list."""

    inject = "watch-expire"
    wording = "expired"

    async def on_event(self, claim: FaultClaim, age: float) -> Ending:
        claim.hit()
        return "expired"


class WatchSilent(WatchFault):
    """A watch stays open and delivers nothing more. New connections work."""

    inject = "watch-silent"
    wording = "silent"
    effect = "silences"

    async def on_event(self, claim: FaultClaim, age: float) -> Ending:
        claim.hit()
        return "silent"
