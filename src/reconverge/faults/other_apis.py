"""The `apis` family: an API that somebody else provides is broken or missing."""

import asyncio
from collections.abc import Iterator

from pydantic import Field

from reconverge.base.documents import Text
from reconverge.faults.fault import ApiFault
from reconverge.faults.given import ApiCall, FaultClaim, FaultRun
from reconverge.faults.rules import End, Start
from reconverge.history.history import History
from reconverge.history.records import BORROWED, Change, Request
from reconverge.kube.resources import NAMESPACES

_OF_OURS = "a cluster that reconverge has started"


class ApiServiceDown(ApiFault):
    """An unrelated APIService has no server from now on, so discovery is partial."""

    inject = "api-service-down"
    family = "apis"
    start: Start = Start(startup=True)
    end: End = End(count=1)
    """When deadlines begin. The target has to do its work while that API stays down."""

    def describe(self) -> str:
        return "an unrelated APIService is down"

    @property
    def needs(self) -> str:
        return f"a target that uses discovery, a workload that deletes no namespace, and {_OF_OURS}"

    def applies(self, request: Request) -> bool:
        return request.path.rstrip("/") == "/apis"

    def would_touch(self, baseline: History) -> Iterator[Request]:
        # Kubernetes itself finishes the deletion of no namespace while discovery is partial.
        namespaces = (c for c in baseline.of(Change) if c.resource == NAMESPACES.key)
        deletes_one = any("deletionTimestamp" in c.object["metadata"] for c in namespaces)
        if deletes_one or baseline.header.cluster == BORROWED:
            return iter(())
        return super().would_touch(baseline)

    async def begin(self, run: FaultRun) -> None:
        await asyncio.to_thread(run.actions.neighbours.add_dead_api_service)

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> None:
        claim.hit()


class CrdMissing(ApiFault):
    """A CRD that has no objects yet is deleted, and comes back. The next step waits for that."""

    inject = "crd-missing"
    family = "apis"
    holds_the_steps = True
    crd: Text = Field(pattern=r"^[^.]+\..+$")
    """Its name, such as `servicemonitors.monitoring.coreos.com`."""
    end: End = End(duration=3)

    def describe(self) -> str:
        return f"the CRD {self.crd} {'comes late' if self.start.startup else 'goes for a while'}"

    @property
    def needs(self) -> str:
        return f"a target that watches {self.crd}, and {_OF_OURS}"

    def applies(self, request: Request) -> bool:
        return request.key == self.crd or (
            request.path.startswith("/apis") and not request.resource
        )

    def would_touch(self, baseline: History) -> Iterator[Request]:
        if baseline.header.cluster == BORROWED:
            return iter(())
        return (r for r in baseline.of(Request) if r.verb == "watch" and r.key == self.crd)

    async def begin(self, run: FaultRun) -> None:
        if not await asyncio.to_thread(run.actions.neighbours.remove_crd, self.crd):
            run.history.trouble(f"the CRD {self.crd} is not there, or has objects already.")
        elif any(request.key == self.crd for request in run.history.of(Request)):
            # The server has ended the target's watch.
            run.record_hit()

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> None:
        claim.hit()

    async def finish(self, run: FaultRun) -> None:
        await asyncio.to_thread(run.actions.neighbours.bring_crds_back)
