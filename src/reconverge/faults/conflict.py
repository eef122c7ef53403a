"""The `conflict` family: somebody else got there first."""

from http import HTTPStatus
from typing import Any

from reconverge.faults.errors import failure
from reconverge.faults.fault import Answer, ApiCall, ApiFault, FaultClaim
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
        """Only a write that names the version it is based on can conflict."""
        guarded = bool(_metadata(request).get("resourceVersion") or _guards(request))
        return request.verb in ("update", "patch") and guarded and self.match(request)

    def describe(self) -> str:
        return f"conflict on {self.match.describe('a write')}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        # Controllers copy labels and annotations to children, and some bump the generation.
        # A new field manager moves the resourceVersion and changes nothing that they read.
        manager = {
            "manager": f"reconverge-rival-{call.request.id}",
            "operation": "Update",
            "apiVersion": f"{call.request.group}/{call.request.version}".lstrip("/"),
            "fieldsType": "FieldsV1",
            "fieldsV1": {"f:metadata": {"f:annotations": {f"f:rival-{call.request.id}": {}}}},
        }
        await call.rival_patch(
            [{"op": "add", "path": "/metadata/managedFields/-", "value": manager}]
        )
        return await _let_it_conflict(call, claim)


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
        counted = bool(request.namespace) and not request.subresource
        return request.verb == "create" and counted and self.match(request)

    def describe(self) -> str:
        return f"quota conflict on {self.match.describe('a create')}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        claim.hit()
        message = (
            'Operation cannot be fulfilled on resourcequotas "quota": the object has been '
            "modified; please apply your changes to the latest version and try again"
        )
        return failure(409, "Conflict", message, {"name": "quota", "kind": "resourcequotas"})
