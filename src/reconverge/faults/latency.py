"""The `latency` family: slow links, broken links, and requests that hang."""

from typing import Literal

from reconverge.base.documents import Text
from reconverge.base.durations import Duration
from reconverge.faults.fault import TO_SERVICE, ApiFault, Link, LinkFault, Toxic
from reconverge.faults.given import ApiCall, FaultClaim
from reconverge.faults.rules import named_service
from reconverge.history.records import Effect


def _delay(latency: float, jitter: float) -> Toxic:
    return Toxic("latency", {"latency": round(latency * 1000), "jitter": round(jitter * 1000)})


class _OnALink(LinkFault):
    effect = "blocks"
    service: Text = ""
    """The outside service whose link it is on, in place of the API server's. `*` is any text."""

    @property
    def where(self) -> Link:
        return TO_SERVICE + self.service if self.service else "api"

    def effect_on_the_work(self) -> Effect | None:
        return self.effect if self.where == "api" else None

    @property
    def _server(self) -> str:
        return named_service(self.service) if self.service else "the API server"


class Latency(_OnALink):
    """Replies and watch events arrive late."""

    inject = "latency"
    link: Literal["api", "registry"] = "api"
    delay: Duration
    jitter: Duration = 0.0

    @property
    def where(self) -> Link:
        return super().where if self.service else self.link

    def describe(self) -> str:
        link = f"link to {self._server}" if self.service else f"{self.link} link"
        return f"{self.delay * 1000:.0f} ms of latency on the {link}"

    def toxic(self) -> Toxic:
        return _delay(self.delay, self.jitter)


class Reset(_OnALink):
    """A connection is reset as soon as the server sends anything."""

    inject = "reset"
    cuts = True

    def describe(self) -> str:
        return f"connections to {self._server} reset"

    def toxic(self) -> Toxic:
        return Toxic("reset_peer", {"timeout": 0})


class Timeout(_OnALink):
    """Nothing comes back on any connection. At the end, those connections are closed."""

    inject = "timeout"

    def describe(self) -> str:
        return f"no answer from {self._server}"

    def toxic(self) -> Toxic:
        return Toxic("timeout", {"timeout": 0})


class Outage(_OnALink):
    """Connections close, and new ones are refused."""

    inject = "outage"
    cuts = True

    def describe(self) -> str:
        return f"{self._server.removeprefix('the ')} unreachable"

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
    """Holds matching requests until the fault ends, then forwards those whose caller waited."""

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
