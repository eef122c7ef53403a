"""The `admission` family: somebody else's webhook or quota has a say in the target's writes."""

import asyncio
from collections.abc import Iterator
from http import HTTPStatus
from typing import Self

from pydantic import Field, PrivateAttr

from reconverge.base.documents import Texts
from reconverge.faults.errors import failure
from reconverge.faults.fault import ApiFault
from reconverge.faults.given import Answer, ApiCall, FaultClaim, FaultRun
from reconverge.faults.rules import End
from reconverge.faults.surroundings import Addition, Webhook
from reconverge.history.history import History
from reconverge.history.records import BORROWED, SIMULATED, WRITES, Change, Request
from reconverge.kube import additions


class WebhookDenies(ApiFault):
    """A policy webhook denies a write. It names no status, so the API server answers 400."""

    inject = "webhook-denies"
    family = "admission"

    def applies(self, request: Request) -> bool:
        return request.verb in WRITES and not request.subresource and self.match(request)

    def describe(self) -> str:
        return f"a webhook denies {self.match.describe('a write')}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        claim.hit()
        said = f'admission webhook "{additions.WEBHOOK}" denied the request: a change freeze is on'
        return failure(400, "", said, {})


class QuotaExceeded(ApiFault):
    """The namespace's quota allows no more objects of a resource."""

    inject = "quota-exceeded"
    family = "admission"

    def applies(self, request: Request) -> bool:
        return request.creates and bool(request.namespace) and self.match(request)

    def describe(self) -> str:
        return f"the quota refuses {self.match.describe('a create')}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer | None:
        request = call.request
        if request.manager and await call.rival.read():
            return None
        claim.hit()
        name, count = request.name_asked, f"count/{request.key}"
        said = (
            f'{request.key} "{name}" is forbidden: exceeded quota: quota, '
            f"requested: {count}=1, used: {count}=0, limited: {count}=0"
        )
        details = {"name": name, "group": request.group, "kind": request.resource}
        return failure(403, "Forbidden", said, {k: v for k, v in details.items() if v})


class WebhookAdds(ApiFault):
    """From now on a real webhook adds a label or a sidecar to what the target creates."""

    inject = "webhook-adds"
    family = "admission"
    effect = "alters"
    adds: Addition = "label"
    of: Texts = Field(min_length=1)
    """The resources whose objects it changes."""
    end: End = End(count=1)
    """When deadlines begin. The target has to do its work while the webhook stays."""
    _webhook: Webhook | None = PrivateAttr(None)

    def describe(self) -> str:
        plurals = ", ".join(resource.partition(".")[0] for resource in self.of)
        return f"a webhook adds a {self.adds} to {plurals}"

    @property
    def needs(self) -> str:
        pods = ", with no real node" if self.adds == "sidecar" else ""
        return f"a target that creates such objects, on a cluster that reconverge has started{pods}"

    def applies(self, request: Request) -> bool:
        is_wanted = request.key in self.of or request.resource in self.of
        return is_wanted and request.writes and self.match(request)

    def would_touch(self, baseline: History) -> Iterator[Request]:
        pods = (change.object for change in baseline.of(Change) if change.resource == "pods")
        has_a_kubelet = baseline.header.cluster != SIMULATED and any(
            pod.get("status", {}).get("containerStatuses") for pod in pods
        )
        # A real node could not pull the sidecar's image.
        if baseline.header.cluster == BORROWED or (self.adds == "sidecar" and has_a_kubelet):
            return iter(())
        made = (request for request in super().would_touch(baseline) if request.creates)
        return (r for r in made if self.adds == "label" or additions.pod_spec_in(r.body))

    def aimed(self, run: FaultRun) -> Self:
        return self.model_copy()

    async def begin(self, run: FaultRun) -> None:
        add = run.actions.neighbours.add_webhook
        self._webhook = await asyncio.to_thread(add, self.adds, self.of)

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer | None:
        if not (webhook := self._webhook):
            return None
        webhook.users.add(call.user)
        before = webhook.changed
        answer = await call.proceed()
        if answer.status == HTTPStatus.CREATED and webhook.changed > before:
            claim.hit()
        return answer
