"""The `pods` family: on the simulated node, pods that start late, are unready or are evicted."""

from reconverge.faults.fault import FaultClaim, PodFault, SetPod


class PodSlow(PodFault):
    """A new pod stays Pending until the fault ends."""

    inject = "pod-slow"
    wording = "slow to start"

    async def act(self, uid: str, set_pod: SetPod, claim: FaultClaim) -> None:
        claim.hit()
        await claim.over.wait()
        await set_pod("starting")


class PodUnready(PodFault):
    """A new or running pod fails its readiness probe until the fault ends."""

    inject = "pod-unready"
    wording = "unready"
    takes_running_pods = True

    async def act(self, uid: str, set_pod: SetPod, claim: FaultClaim) -> None:
        if await set_pod("unready"):
            claim.hit()
            await claim.over.wait()
            await set_pod("ready")


class PodFail(PodFault):
    """A new or running pod is Failed, as when its node evicts it for lack of memory."""

    inject = "pod-fail"
    wording = "failed"
    takes_running_pods = True
    holds_pods = False

    async def act(self, uid: str, set_pod: SetPod, claim: FaultClaim) -> None:
        if await set_pod("failed"):
            claim.hit(uid)
