"""The `nodes` family: a simulated node goes silent, reboots, is drained, or is deleted."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import ClassVar, Self

from reconverge.faults.fault import Fault
from reconverge.faults.given import FaultRun
from reconverge.faults.rules import PodMatch, Start
from reconverge.history.history import History
from reconverge.history.records import SIMULATED, Change, Deed, Request
from reconverge.kube import pods
from reconverge.kube.resources import NODES, PODS, Object

_BETWEEN_EVICTIONS = 1.0
# Kubernetes collects the pods of a deleted node after 40 to 60 s. Mostly we do it much sooner.
_COLLECTED_SOON, _COLLECTED_AT_LAST = 3.0, 60.0
_A_LULL, _LONGEST_BURST = 0.5, 3.0


class NodeFault(Fault):
    """Acts on the node of one running pod. By default, when the steps are done."""

    family = "nodes"
    effect = "disrupts"
    wording: ClassVar[str]
    match: PodMatch = PodMatch()
    start: Start = Start(done=True)
    _node: str = ""
    """Empty if no such pod was running when it turned on."""

    def describe(self) -> str:
        return f"a node with {self.match.describe()} {self.wording}"

    @property
    def needs(self) -> str:
        return "running pods, on `cluster: {node: simulated}`"

    def would_touch(self, baseline: History) -> Iterator[Change]:
        changes = baseline.of(Change) if baseline.header.cluster == SIMULATED else ()
        return filter(self._is_its_pod, changes)

    def aimed(self, run: FaultRun) -> Self:
        standing = run.history.standing() if run.history.header.cluster == SIMULATED else ()
        running = [change.object for change in standing if self._is_its_pod(change)]
        # A DaemonSet has a pod on every node, so those tell least about where the work is.
        running.sort(key=lambda pod: (pods.is_a_daemon(pod), pod["metadata"]["name"]))
        aimed = self.model_copy()
        aimed._node = pods.node_of(running[0]) if running else ""
        return aimed

    def model_post_init(self, _: object, /) -> None:
        if self.end.count:
            raise ValueError("it acts on one node, so it takes no `count`. Give it a `duration`")

    def _is_its_pod(self, change: Change) -> bool:
        is_a_pod = change.resource == PODS.key and change.event != "DELETED"
        return is_a_pod and pods.is_running(change.object) and self._can_harm(change.object)

    def _can_harm(self, pod: Object) -> bool:
        return self.match(pod)

    def _tell(self, run: FaultRun, what: str) -> None:
        run.history.add(Deed(text=f"nodes/{self._node} {what}"))


def _record_hits(run: FaultRun, touched: list[Object]) -> None:
    for pod in touched:
        run.record_hit(uid=pod["metadata"]["uid"])
    # Its pod may have ended a moment ago. The node is out all the same, and must come back.
    if not touched:
        run.record_hit()


class NodeSilent(NodeFault):
    """Its kubelet is not heard from until the fault ends. No pod starts or ends there."""

    inject = "node-silent"
    wording = "silent"
    evicts: bool = False
    """Whether its pods are deleted, as they are after five minutes. They stay Terminating."""

    def describe(self) -> str:
        return super().describe() + (" until its pods are evicted" if self.evicts else "")

    def _can_harm(self, pod: Object) -> bool:
        return self.match(pod) and not (self.evicts and pods.outstays_silence(pod))

    async def begin(self, run: FaultRun) -> None:
        if not self._node:
            return
        nodes = run.actions.nodes
        there = nodes.pods_on(self._node)
        self._tell(run, "goes silent")
        await asyncio.to_thread(nodes.silence, self._node)
        if self.evicts:
            gone = await asyncio.to_thread(nodes.delete_intolerant_pods, self._node)
            self._tell(run, f"has {len(gone)} of its pods deleted for its taint")
        _record_hits(run, there)

    async def finish(self, run: FaultRun) -> None:
        if self._node:
            await asyncio.to_thread(run.actions.nodes.wake, self._node, has_rebooted=False)
            self._tell(run, "is back")


class NodeReboot(NodeFault):
    """It is silent until the fault ends. Then its containers restart, at new addresses."""

    inject = "node-reboot"
    wording = "rebooted"

    async def begin(self, run: FaultRun) -> None:
        if self._node:
            there = run.actions.nodes.pods_on(self._node)
            self._tell(run, "loses power")
            await asyncio.to_thread(run.actions.nodes.silence, self._node)
            _record_hits(run, there)

    async def finish(self, run: FaultRun) -> None:
        if self._node:
            await asyncio.to_thread(run.actions.nodes.wake, self._node, has_rebooted=True)
            self._tell(run, "has booted")


class NodeDrain(NodeFault):
    """It is cordoned until the fault ends, and its pods are evicted as their budgets allow."""

    inject = "node-drain"
    wording = "drained"

    def _can_harm(self, pod: Object) -> bool:
        return self.match(pod) and not pods.is_a_daemon(pod)

    async def begin(self, run: FaultRun) -> None:
        if self._node:
            self._tell(run, "is cordoned")
            await asyncio.to_thread(run.actions.nodes.cordon, self._node)
            await self._evict_all(run)

    async def follow_through(self, run: FaultRun) -> None:
        while self._node and not run.over.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(run.over.wait(), _BETWEEN_EVICTIONS)
            await self._evict_all(run)

    async def finish(self, run: FaultRun) -> None:
        if self._node:
            await asyncio.to_thread(run.actions.nodes.uncordon, self._node)
            self._tell(run, "is uncordoned")

    async def _evict_all(self, run: FaultRun) -> None:
        for pod in run.actions.nodes.pods_on(self._node):
            if pods.is_a_daemon(pod) or run.over.is_set():
                continue
            answer = await asyncio.to_thread(run.actions.nodes.evict, pod)
            name = f"pods/{pod['metadata']['name']}"
            if answer == "evicted":
                self._tell(run, f"has {name} evicted")
                _record_hits(run, [pod])
            elif answer == "over budget":
                self._tell(run, f"keeps {name}, whose disruption budget allows no eviction")
                run.record_hit()


class NodeDelete(NodeFault):
    """The Node is deleted, and its pods linger. Then they are collected, and it is replaced."""

    inject = "node-delete"
    wording = "deleted"
    acts_once = True

    @property
    def bounded(self) -> bool:
        """The workload's deadlines run while the pods linger, since the other nodes work."""
        return not self.start.done

    def model_post_init(self, _: object, /) -> None:
        if self.end.given:
            raise ValueError("it ends when the node's pods are collected. Remove `end`")

    async def begin(self, run: FaultRun) -> None:
        if not self._node:
            return
        # Whatever the target writes from here on is then its answer to the deletion, or to a step.
        await asyncio.to_thread(_await_a_lull, run)
        there = run.actions.nodes.pods_on(self._node)
        self._tell(run, "is deleted, and its pods linger")
        await asyncio.to_thread(run.actions.nodes.delete, self._node)
        _record_hits(run, there)
        await asyncio.to_thread(_await_a_lull, run)

    async def follow_through(self, run: FaultRun) -> None:
        history = run.history
        if self._node:
            await asyncio.to_thread(history.wait, lambda: self.collection_due(history))
        if history.has_ended:
            await run.over.wait()

    async def finish(self, run: FaultRun) -> None:
        if self._node:
            run.record_hit()
            self._tell(run, "has its pods collected, and a new node takes its name")
            await asyncio.to_thread(run.actions.nodes.replace, self._node)

    def collection_due(self, history: History) -> float | None:
        """When its pods are collected. None for at once.

        A target that answers the deletion, or a step, may rightly wait for that, and so may
        Kubernetes' own controllers. Only one that reads Nodes and then does nothing gets no help.
        """
        if history.has_ended or (history.began("rest") is not None and not self.start.done):
            return None
        changes = history.of(Change)
        deletions = (c.t for c in reversed(changes) if c.event == "DELETED" and self._is_it(c))
        deleted = next(deletions, 0.0)
        if self.start.done or not any(ask.key == NODES.key for ask in history.of(Request)):
            return deleted + _COLLECTED_SOON
        signs = [write.t for write in history.writes(after=deleted)]
        pod_changes = [change for change in changes if change.resource == PODS.key]
        signs += [c.t for c in pod_changes if c.t > deleted and self._is_held_up(c.object)]
        before = {c.uid: c for c in pod_changes if c.t <= deleted}.values()
        if any(c.event != "DELETED" and self._is_held_up(c.object) for c in before):
            signs.append(deleted)
        return min([deleted + _COLLECTED_AT_LAST, *(sign + _COLLECTED_SOON for sign in signs)])

    def _is_it(self, change: Change) -> bool:
        return change.identity == (NODES.key, "", self._node)

    def _is_held_up(self, pod: Object) -> bool:
        """Whether a pod, or its owner, cannot go on without the node."""
        if pods.node_of(pod) != self._node:
            return bool(pods.why_unschedulable(pod))
        return pods.is_a_daemon(pod) or not (pods.is_running(pod) or pods.has_ended(pod))


def _await_a_lull(run: FaultRun) -> None:
    history = run.history
    began = history.now()

    def until() -> float:
        last = max((write.t for write in history.writes(after=began)), default=began)
        return min(last + _A_LULL, began + _LONGEST_BURST)

    history.wait(until)
