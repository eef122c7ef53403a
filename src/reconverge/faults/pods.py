"""The `pods` family: on the simulated node, the ways in which a pod starts late or ends."""

import asyncio
from collections.abc import Iterator
from typing import Literal

from reconverge.faults.fault import Fault, PodFault, SetPod
from reconverge.faults.given import FaultClaim, FaultRun
from reconverge.history.history import History
from reconverge.history.records import SIMULATED, Change, Deed, Record
from reconverge.kube import pods
from reconverge.kube.resources import PODS, Object

_NO_ROOM = "Too many pods"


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
    effect = "disrupts"
    takes_running_pods = True
    holds_pods = False

    async def act(self, uid: str, set_pod: SetPod, claim: FaultClaim) -> None:
        if await set_pod("failed"):
            claim.hit(uid)


class PodShutdown(PodFault):
    """A new or running pod is terminated, as when its node shuts down. It is not deleted."""

    inject = "pod-shutdown"
    effect = "disrupts"
    takes_running_pods = True
    holds_pods = False
    phase: Literal["Failed", "Succeeded"] = "Failed"
    """It is Succeeded if its containers exit with 0, whatever its `restartPolicy`."""

    def describe(self) -> str:
        return f"{self.match.describe()} {self.phase} in a shutdown"

    async def act(self, uid: str, set_pod: SetPod, claim: FaultClaim) -> None:
        if await set_pod("shut down" if self.phase == "Failed" else "shut down cleanly"):
            claim.hit(uid)


class PodEvict(PodFault):
    """A running pod is deleted through the Eviction API, if its disruption budget allows."""

    inject = "pod-evict"
    wording = "evicted"
    effect = "disrupts"
    takes_running_pods = True
    holds_pods = False

    def takes(self, pod: Object) -> bool:
        return self.match(pod) and pods.is_running(pod)

    async def act(self, uid: str, set_pod: SetPod, claim: FaultClaim) -> None:
        if await set_pod("evicted"):
            claim.hit(uid)


class PodRestart(PodFault):
    """A new or running pod's first container is in CrashLoopBackOff until the fault ends."""

    inject = "pod-restart"
    wording = "restarting"
    effect = "disrupts"
    takes_running_pods = True

    def takes(self, pod: Object) -> bool:
        return super().takes(pod) and pod["spec"]["restartPolicy"] != "Never"

    async def act(self, uid: str, set_pod: SetPod, claim: FaultClaim) -> None:
        if await set_pod("crashed"):
            claim.hit(uid)
            await claim.over.wait()
            await set_pod("restarted")


class PodStuck(PodFault):
    """A pod that somebody deletes stays Terminating until the fault ends."""

    inject = "pod-stuck"
    wording = "stuck Terminating"

    def takes(self, pod: Object) -> bool:
        return self.match(pod) and pods.is_terminating(pod)

    async def act(self, uid: str, set_pod: SetPod, claim: FaultClaim) -> None:
        claim.hit()
        await claim.over.wait()
        await set_pod("ended")


class PodUnschedulable(Fault):
    """No node has room for a new pod until the fault ends."""

    inject = "pod-unschedulable"
    family = "pods"

    def describe(self) -> str:
        return "new pods unschedulable"

    @property
    def needs(self) -> str:
        return "new pods, on `cluster: {node: simulated}`"

    def would_touch(self, baseline: History) -> Iterator[Change]:
        changes = baseline.of(Change) if baseline.header.cluster == SIMULATED else ()
        added = (c for c in changes if c.resource == PODS.key and c.event == "ADDED")
        return (change for change in added if not pods.node_of(change.object))

    def model_post_init(self, _: object, /) -> None:
        if self.end.count:
            raise ValueError("it takes every new pod, so it has no `count`. Give it a `duration`")

    async def begin(self, run: FaultRun) -> None:
        if run.history.header.cluster == SIMULATED:
            run.history.add(Deed(text="no node has room for another pod"))
            await asyncio.to_thread(run.actions.nodes.fill_up)

    async def follow_through(self, run: FaultRun) -> None:
        """Each pod that the scheduler turns away is a hit."""
        loop, turned_away = asyncio.get_running_loop(), asyncio.Queue[Change]()
        began = max((deed.t for deed in run.history.of(Deed)), default=0.0)

        def see(record: Record) -> None:
            if isinstance(record, Change) and record.t >= began and _lacks_room(record):
                loop.call_soon_threadsafe(turned_away.put_nowait, record)

        run.history.listen(see)
        counted: set[str] = set()
        while (change := await turned_away.get()) and not run.over.is_set():
            if change.uid not in counted:
                counted.add(change.uid)
                run.record_hit()

    async def finish(self, run: FaultRun) -> None:
        if run.history.header.cluster == SIMULATED:
            await asyncio.to_thread(run.actions.nodes.make_room)


def _lacks_room(change: Change) -> bool:
    return change.resource == PODS.key and _NO_ROOM in pods.why_unschedulable(change.object)
