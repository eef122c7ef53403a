"""The `service` family: an outside service that fails, is slow, or whose reply is lost."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Annotated

from pydantic import Field

from reconverge.base.documents import NUMERAL
from reconverge.base.durations import Duration
from reconverge.faults.fault import ServiceFault
from reconverge.faults.given import Answer, FaultClaim

Proceed = Callable[[], Awaitable[Answer]]


class ServiceError(ServiceFault):
    """An error with no body, as from a gateway. The service never sees the call."""

    inject = "service-error"
    status: Annotated[int, Field(ge=400, le=599), NUMERAL]

    def describe(self) -> str:
        return f"{self.status} on {self.match.describe()}"

    async def intercept(self, proceed: Proceed, claim: FaultClaim) -> Answer:
        claim.hit()
        return Answer(self.status)


class ServiceLostReply(ServiceFault):
    """The service does what it is asked, and the connection drops before the reply."""

    inject = "service-lost-reply"

    def describe(self) -> str:
        return f"lost reply to {self.match.describe()}"

    async def intercept(self, proceed: Proceed, claim: FaultClaim) -> Answer:
        answer = await proceed()
        if not HTTPStatus.OK <= answer.status < HTTPStatus.MULTIPLE_CHOICES:
            return answer
        claim.hit()
        return Answer(0)


class ServiceSlow(ServiceFault):
    """The service acts at once, and its reply comes after `delay`, or when the fault ends."""

    inject = "service-slow"
    delay: Duration | None = None

    @property
    def bounded(self) -> bool:
        return False

    def describe(self) -> str:
        return f"slow reply to {self.match.describe()}"

    async def intercept(self, proceed: Proceed, claim: FaultClaim) -> Answer:
        claim.hit()
        answer = await proceed()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(claim.over.wait(), self.delay)
        return answer
