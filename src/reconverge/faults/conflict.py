"""The `conflict` family: somebody else got there first."""

import asyncio
from http import HTTPStatus
from typing import Any

from reconverge.faults.errors import failure
from reconverge.faults.fault import ApiFault
from reconverge.faults.given import Answer, ApiCall, FaultClaim
from reconverge.history.records import Request


def _metadata(request: Request) -> dict[str, Any]:
    return (request.body.get("metadata") if isinstance(request.body, dict) else None) or {}


def _guards(request: Request) -> list[str]:
    """The operations of a JSON patch that test or set the resourceVersion."""
    operations = request.body if isinstance(request.body, list) else []
    return [
        str(operation.get("op"))
        for operation in operations
        if isinstance(operation, dict) and operation.get("path") == "/metadata/resourceVersion"
    ]


def _names_a_version(request: Request) -> bool:
    return bool(_metadata(request).get("resourceVersion") or _guards(request))


def _adding(entry: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"op": "add", "path": "/metadata/managedFields/-", "value": entry}]


async def _let_it_conflict(call: ApiCall, claim: FaultClaim) -> Answer:
    answer = await call.proceed()
    failed_its_test = answer.status == HTTPStatus.UNPROCESSABLE_ENTITY and "test" in _guards(
        call.request
    )
    if answer.status == HTTPStatus.CONFLICT or failed_its_test:
        claim.hit()
    return answer


class Conflict(ApiFault):
    """Another client writes the object just ahead, so the server itself answers 409."""

    inject = "conflict"
    family = "conflict"

    def applies(self, request: Request) -> bool:
        """A write conflicts by the version that it names, and an apply also by a field."""
        can_conflict = _names_a_version(request) or (request.overwrites and not request.forces)
        return request.verb in ("update", "patch") and can_conflict and self.match(request)

    def describe(self) -> str:
        return f"conflict on {self.match.describe('a write')}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        if _names_a_version(call.request):
            return await _after_a_rivals_write(call, claim)
        # The rival gives the fields up again even if the caller leaves.
        return await asyncio.shield(_while_a_rival_shares_its_fields(call, claim))


async def _after_a_rivals_write(call: ApiCall, claim: FaultClaim) -> Answer:
    # Controllers copy labels and annotations to children, and some bump the generation.
    # A new field manager moves the resourceVersion and changes nothing that they read.
    entry = {
        "manager": f"reconverge-rival-{call.request.id}",
        "operation": "Update",
        "apiVersion": f"{call.request.group}/{call.request.version}".lstrip("/"),
        "fieldsType": "FieldsV1",
        "fieldsV1": {"f:metadata": {"f:annotations": {f"f:rival-{call.request.id}": {}}}},
    }
    if not await call.rival.patch(_adding(entry)):
        # An object that was applied with nothing but a name has no list to add to.
        stored = await call.rival.read()
        if stored and "managedFields" not in stored["metadata"]:
            first = {"op": "add", "path": "/metadata/managedFields", "value": [entry]}
            await call.rival.patch([first])
    return await _let_it_conflict(call, claim)


async def _while_a_rival_shares_its_fields(call: ApiCall, claim: FaultClaim) -> Answer:
    """It owns them as it would after applying the same values, so no value changes."""
    request, rival = call.request, f"reconverge-rival-{call.request.id}"
    stored = await call.rival.read() or {"metadata": {}}
    for entry in stored["metadata"].get("managedFields") or ():
        owner = entry["manager"], entry["operation"], entry.get("subresource", "")
        is_the_callers = owner == (request.manager, "Apply", request.subresource)
        if is_the_callers and await call.rival.patch(_adding(entry | {"manager": rival})):
            try:
                return await _let_it_conflict(call, claim)
            finally:
                await call.rival.give_up_fields(stored, rival)
    return await call.proceed()


class AlreadyExists(ApiFault):
    """The same object is created just ahead, so the server itself answers AlreadyExists."""

    inject = "already-exists"
    family = "conflict"

    def applies(self, request: Request) -> bool:
        named = bool(_metadata(request).get("name")) and not request.subresource
        return request.verb == "create" and named and self.match(request)

    def describe(self) -> str:
        return f"AlreadyExists on {self.match.describe('a create')}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        first = await call.duplicate()
        return await _let_it_conflict(call, claim) if first.status == HTTPStatus.CREATED else first


class QuotaConflict(ApiFault):
    """A create fails because the namespace's ResourceQuota was updated at the same moment."""

    inject = "quota-conflict"
    family = "conflict"

    def applies(self, request: Request) -> bool:
        return request.creates and bool(request.namespace) and self.match(request)

    def describe(self) -> str:
        return f"quota conflict on {self.match.describe('a create')}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer | None:
        if call.request.manager and await call.rival.read():
            return None
        claim.hit()
        message = (
            'Operation cannot be fulfilled on resourcequotas "quota": the object has been '
            "modified; please apply your changes to the latest version and try again"
        )
        return failure(409, "Conflict", message, {"name": "quota", "kind": "resourcequotas"})
