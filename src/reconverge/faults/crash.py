"""The `crash` family: the target dies between two writes."""

from reconverge.faults.fault import Answer, ApiCall, ApiFault, FaultClaim
from reconverge.history.records import WRITES, Request


class Crash(ApiFault):
    """The component is killed once a write is stored, before it hears so. Then it is restarted."""

    inject = "crash"
    family = "crash"

    def applies(self, request: Request) -> bool:
        return request.verb in WRITES and bool(request.component) and self.match(request)

    def describe(self) -> str:
        return f"crash after {self.match.describe('a write')}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        answer = await call.proceed()
        if not 200 <= answer.status < 300:
            return answer
        claim.hit()
        await call.kill_caller()
        return Answer(0)
