"""The `scale` family: more objects than fit into a page, a batch or a small cache."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from reconverge.faults.errors import failure
from reconverge.faults.fault import ApiFault
from reconverge.faults.given import Answer, ApiCall, FaultClaim, FaultRun
from reconverge.faults.lives import WithFurtherSteps
from reconverge.faults.rules import Count
from reconverge.history.history import History
from reconverge.history.records import Request
from reconverge.workload.steps import Steps

_TOO_OLD = (
    "The provided continue parameter is too old to display a consistent list result. You can "
    "start a new list without the continue parameter, or use the continue token in this response "
    "to retrieve the remainder of the results."
)


class Multiply(WithFurtherSteps):
    """An object gets many more replicas, or many copies."""

    inject = "multiply"
    family = "scale"
    what: Literal["replicas", "objects"] = "objects"
    to: Count = 130
    """Batches and small caches commonly hold 100."""

    def describe(self) -> str:
        if self.what == "replicas":
            return f"{self.shown} scaled to {self.to}"
        return f"{self.to} objects like {self.shown}"

    def act(self, run: FaultRun) -> Steps:
        if self.what == "replicas":
            return run.actions.lives.scale(self.subject, self.to)
        return run.actions.lives.copy(self.subject, self.to - 1)


class ListExpires(ApiFault):
    """A list that asks for pages gets one object a page, and its continue token is too old."""

    inject = "list-expires"
    family = "scale"

    def describe(self) -> str:
        return f"an expired continue token for {self.match.describe('a list')}"

    @property
    def needs(self) -> str:
        return "a target that lists in pages, and two objects to list"

    def applies(self, request: Request) -> bool:
        return request.in_pages and self.match(request)

    def would_touch(self, baseline: History) -> Iterator[Request]:
        counts = Counter(change.resource for change in baseline.standing())
        lists = (request for request in baseline.of(Request) if self.applies(request))
        return (request for request in lists if counts[request.key] > 1)

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        if not call.continue_token:
            return await call.list_with({"limit": "1"})
        claim.hit()
        answer = failure(410, "Expired", _TOO_OLD, {})
        status = json.loads(answer.body) | {"metadata": {"continue": call.continue_token}}
        return Answer(answer.status, json.dumps(status).encode() + b"\n", answer.headers)
