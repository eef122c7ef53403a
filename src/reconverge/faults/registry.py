"""The `registry` family: a registry that refuses, or is slow."""

import asyncio
import contextlib
import json
from typing import Annotated, Literal

from reconverge.base.documents import NUMERAL
from reconverge.base.durations import Duration
from reconverge.faults.fault import RegistryFault
from reconverge.faults.given import Answer, FaultClaim

_ERRORS = {
    401: ("UNAUTHORIZED", "authentication required"),
    403: ("DENIED", "requested access to the resource is denied"),
    429: ("TOOMANYREQUESTS", "too many requests"),
    500: ("UNKNOWN", "unknown error"),
    503: ("UNAVAILABLE", "service unavailable"),
}
_NOT_FOUND = {
    "token": ("NAME_UNKNOWN", "repository name not known to registry"),
    "manifest": ("MANIFEST_UNKNOWN", "manifest unknown"),
    "blob": ("BLOB_UNKNOWN", "blob unknown to registry"),
}
_GATEWAY = {502: b"502 Bad Gateway\n", 504: b"504 Gateway Time-out\n"}


def refusal(status: int, endpoint: str = "manifest") -> Answer:
    """An error in the words of the distribution specification, or of a gateway in front."""
    if status in _GATEWAY:
        return Answer(status, _GATEWAY[status], [("Content-Type", "text/plain")])
    code, message = _ERRORS.get(status) or _NOT_FOUND[endpoint]
    body = json.dumps({"errors": [{"code": code, "message": message}]})
    return Answer(status, body.encode(), [("Content-Type", "application/json")])


class RegistryError(RegistryFault):
    """The registry answers with an error."""

    inject = "registry-error"
    status: Annotated[Literal[401, 403, 404, 429, 500, 502, 503, 504], NUMERAL]

    def describe(self) -> str:
        return f"registry {self.status} on the {self.match.endpoint}"

    async def intercept(self, claim: FaultClaim) -> Answer:
        claim.hit()
        return refusal(self.status, self.match.endpoint)


class RegistrySlow(RegistryFault):
    """The registry answers after `delay`; without one, not until the fault ends."""

    inject = "registry-slow"
    delay: Duration | None = None

    @property
    def bounded(self) -> bool:
        return False

    def describe(self) -> str:
        return f"registry slow on the {self.match.endpoint}"

    async def intercept(self, claim: FaultClaim) -> None:
        claim.hit()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(claim.over.wait(), self.delay)
