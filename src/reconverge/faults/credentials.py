"""The `credentials` family: a token or a certificate is replaced while the target runs."""

import asyncio
from collections.abc import Iterator

from reconverge.faults.errors import ApiError
from reconverge.faults.fault import ApiFault, Fault
from reconverge.faults.given import Answer, ApiCall, FaultClaim, FaultRun
from reconverge.faults.passing_time import let_pass
from reconverge.faults.rules import End
from reconverge.history.history import History
from reconverge.history.records import Request, StepEnd

# Sound clients read their files again once a minute. A real cluster leaves them longer still.
_OVERLAP = 65.0
# A kubelet brings a changed Secret to a pod within its sync period and its cache's lifetime.
_TO_REACH_A_POD = 90.0
_TO_REACH_A_PROCESS = 1.0


class RotateToken(ApiFault):
    """The ServiceAccount's token is replaced, and the old one is refused."""

    inject = "rotate-token"
    family = "credentials"
    end: End = End(duration=3)
    """For how long a token from the kubeconfig itself is refused. One from a file always is."""

    def describe(self) -> str:
        return "a new token, and 401 for the old one"

    @property
    def needs(self) -> str:
        return "a target that runs as a process, and makes requests after the first step"

    def applies(self, request: Request) -> bool:
        """No client has to read its kubeconfig again, so such a token is taken back in the end."""
        return request.token == "old kubeconfig" and self.match(request)

    def would_touch(self, baseline: History) -> Iterator[Request]:
        since = self._since(baseline)
        return (r for r in baseline.of(Request) if r.t >= since and r.token and self.match(r))

    async def begin(self, run: FaultRun) -> None:
        history, credentials = run.history, run.actions.credentials
        await asyncio.to_thread(credentials.offer_new_tokens)
        reads_the_file = any(request.token == "file" for request in history.of(Request))
        # One request with the new token shows nothing of the other clients in the same process.
        await let_pass(run, _OVERLAP, least_skip=_OVERLAP, until=lambda: not reads_the_file)
        credentials.revoke_old_token_files()
        if reads_the_file:
            run.record_hit()

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        claim.hit()
        return ApiError(status=401).answer(call)


class RenewCertificate(Fault):
    """The webhooks get a certificate from a new CA, and the old CA is no longer trusted."""

    inject = "renew-certificate"
    family = "credentials"
    acts_once = True

    def describe(self) -> str:
        return "a new certificate and CA for the webhooks"

    @property
    def needs(self) -> str:
        return "a webhook that the workload's writes pass through, with a `certificate`"

    def would_touch(self, baseline: History) -> Iterator[StepEnd]:
        return (end for end in baseline.of(StepEnd) if end.webhook)

    async def begin(self, run: FaultRun) -> None:
        credentials = run.actions.credentials
        if not await asyncio.to_thread(credentials.offer_new_certificates):
            return
        await asyncio.sleep(_TO_REACH_A_POD if credentials.are_in_pods else _TO_REACH_A_PROCESS)
        await let_pass(run, _OVERLAP, least_skip=_OVERLAP, until=run.over.is_set)
        await asyncio.to_thread(credentials.distrust_old_certificates)
        run.record_hit()
