"""The `errors` family: an API server that fails, or whose reply never arrives."""

import json
from http import HTTPStatus
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from reconverge.base.documents import NUMERAL
from reconverge.faults.fault import ApiFault
from reconverge.faults.given import Answer, ApiCall, FaultClaim
from reconverge.faults.rules import Count
from reconverge.history.records import WRITES, Request

# What kube-apiserver says, as reason and message. An etcd error has no reason.
_WORDS = {
    401: ("Unauthorized", "Unauthorized"),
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


def _forbidden(request: Request, user: str) -> Answer:
    """As RBAC refuses. It has not read the body, so it does not know the name of a new object."""
    if not request.resource:
        return failure(
            403, "Forbidden", f'forbidden: User "{user}" cannot get path "{request.path}"', {}
        )
    name = "" if request.verb == "create" and not request.subresource else request.name
    what = "/".join(filter(None, (request.resource, request.subresource)))
    where = (
        f'in the namespace "{request.namespace}"' if request.namespace else "at the cluster scope"
    )
    subject = f'{request.key} "{name}"' if name else request.key
    message = (
        f'{subject} is forbidden: User "{user}" cannot {request.verb} resource "{what}" '
        f'in API group "{request.group}" {where}'
    )
    details = {"name": name, "group": request.group, "kind": request.resource}
    return failure(
        403, "Forbidden", message, {key: detail for key, detail in details.items() if detail}
    )


class ApiError(ApiFault):
    """The API server answers with an error, and stores nothing."""

    inject = "error"
    family = "errors"
    status: Annotated[Literal[401, 403, 429, 500, 503, 504], NUMERAL]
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
        return self.answer(call)

    def answer(self, call: ApiCall) -> Answer:
        if self.status == 403:
            return _forbidden(call.request, call.user)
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
