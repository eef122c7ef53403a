"""The `latency` family: slow links, broken links, and requests that hang."""

from typing import Literal

from reconverge.base.durations import Duration
from reconverge.faults.fault import ApiCall, ApiFault, FaultClaim, Link, LinkFault, Toxic


def _delay(latency: float, jitter: float) -> Toxic:
    return Toxic("latency", {"latency": round(latency * 1000), "jitter": round(jitter * 1000)})


class Latency(LinkFault):
    """Replies and watch events arrive late."""

    inject = "latency"
    link: Literal["api", "registry"] = "api"
    delay: Duration
    jitter: Duration = 0.0

    @property
    def where(self) -> Link:
        return self.link

    def describe(self) -> str:
        return f"{self.delay * 1000:.0f} ms of latency on the {self.link} link"

    def toxic(self) -> Toxic:
        return _delay(self.delay, self.jitter)


class Reset(LinkFault):
    """A connection to the API server is reset as soon as the server sends anything."""

    inject = "reset"
    cuts = True

    def describe(self) -> str:
        return "connections to the API server reset"

    def toxic(self) -> Toxic:
        return Toxic("reset_peer", {"timeout": 0})


class Outage(LinkFault):
    """Connections to the API server close, and new ones are refused."""

    inject = "outage"
    cuts = True

    def describe(self) -> str:
        return "API server unreachable"

    def toxic(self) -> None:
        return None


class WebhookDown(LinkFault):
    """The API server cannot connect to the target's webhooks."""

    inject = "webhook-down"
    cuts = True

    @property
    def where(self) -> Link:
        return "webhook"

    def describe(self) -> str:
        return "webhook down"

    def toxic(self) -> None:
        return None


class WebhookSlow(LinkFault):
    """The target's webhooks answer the API server late."""

    inject = "webhook-slow"
    delay: Duration
    jitter: Duration = 0.0

    @property
    def where(self) -> Link:
        return "webhook"

    def describe(self) -> str:
        return f"webhook {self.delay:g} s slow"

    def toxic(self) -> Toxic:
        return _delay(self.delay, self.jitter)


class Stall(ApiFault):
    """A request hangs until its caller gives up. One that is left when the fault ends goes on."""

    inject = "stall"
    family = "latency"

    @property
    def bounded(self) -> bool:
        return False

    def describe(self) -> str:
        return f"stall on {self.match.describe()}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> None:
        claim.hit()
        await claim.over.wait()
