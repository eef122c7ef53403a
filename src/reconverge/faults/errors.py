"""The `errors` family: an API server that fails, or whose reply never arrives."""

import json
from http import HTTPStatus
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from reconverge.base.documents import NUMERAL
from reconverge.faults.fault import Answer, ApiCall, ApiFault, FaultClaim
from reconverge.faults.rules import Count
from reconverge.history.records import WRITES, Request

# What kube-apiserver says, as reason and message. An etcd error has no reason.
_WORDS = {
    429: ("TooManyRequests", "Too many requests, please try again later."),
    500: ("", "etcdserver: leader changed"),
    503: ("ServiceUnavailable", "the server is currently unable to handle the request"),
    504: ("Timeout", "Timeout: request did not complete within the allotted timeout"),
}
_TEXT = ("Content-Type", "text/plain; charset=utf-8")


def failure(code: int, reason: str, message: str, details: dict[str, Any]) -> Answer:
    """A Status, as the API server reports an error."""
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
    said = {"message": message, "reason": reason, "details": details, "code": code}
    body = json.dumps(status | {key: value for key, value in said.items() if value})
    return Answer(code, body.encode() + b"\n", [("Content-Type", "application/json")])


class ApiError(ApiFault):
    """The API server answers with an error, and stores nothing."""

    inject = "error"
    family = "errors"
    status: Annotated[Literal[429, 500, 503, 504], NUMERAL]
    plain: bool = False
    retry_after: Count | None = None

    @model_validator(mode="after")
    def _as_a_real_server(self) -> Self:
        if self.plain and self.status != 429:
            raise ValueError("an API server sends only 429 as plain text. Remove `plain`")
        return self

    def describe(self) -> str:
        return f"{self.status} on {self.match.describe()}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        claim.hit()
        reason, message = _WORDS[self.status]
        wait = self.retry_after or (1 if self.status == 429 else None)
        if self.plain:
            answer = Answer(self.status, f"{message}\n".encode(), [_TEXT])
        elif self.status == 504:
            # The server's time-out filter writes a Status with no kind, and as text.
            said = {"metadata": {}, "status": "Failure", "message": message, "reason": reason}
            body = json.dumps(said | {"details": {}, "code": self.status}, separators=(",", ":"))
            answer = Answer(self.status, f"{body}\n".encode(), [_TEXT])
        else:
            answer = failure(
                self.status, reason, message, {"retryAfterSeconds": wait} if wait else {}
            )
        if wait:
            answer.headers.append(("Retry-After", str(wait)))
        return answer


class LostReply(ApiFault):
    """A write is stored, and the connection drops before the reply."""

    inject = "lost-reply"
    family = "errors"

    def applies(self, request: Request) -> bool:
        return request.verb in WRITES and self.match(request)

    def describe(self) -> str:
        return f"lost reply to {self.match.describe('a write')}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        answer = await call.proceed()
        if not HTTPStatus.OK <= answer.status < HTTPStatus.MULTIPLE_CHOICES:
            return answer
        claim.hit()
        return Answer(0)
