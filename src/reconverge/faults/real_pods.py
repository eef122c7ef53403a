"""Faults on a pod whose containers really run: it is killed, frozen, cut off or lost."""

import asyncio
import contextlib
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from reconverge.base.documents import as_list
from reconverge.base.durations import Duration
from reconverge.faults.fault import Fault
from reconverge.faults.given import FaultRun
from reconverge.faults.pod_controls import CutFrom, PodControls, Undo
from reconverge.faults.rules import PodMatch, Start
from reconverge.history.data_records import RoleCheck
from reconverge.history.history import History
from reconverge.history.records import BORROWED, SIMULATED, Change, Deed
from reconverge.kube import pods
from reconverge.kube.resources import PODS, Object

_POLL = 0.1
# The longest wait for a kubelet to report what was done.
_PATIENCE = 20.0
# For so many rounds, the old primary and the new one can be seen side by side.
_ROUNDS_OF_A_FAILOVER = 3
_SIDES = {"peers": "its peers", "operator": "the operator", "api": "the API server"}


class MemberMatch(PodMatch):
    """Running pods of the workload. Of several, a fault takes the first by name."""

    role: Literal["", "primary", "replica"] = ""
    """As `data.primary` has last told."""

    def among(self, history: History) -> list[Change]:
        if history.header.cluster in (SIMULATED, BORROWED):
            return []
        standing = (change for change in history.standing() if change.resource == PODS.key)
        running = (c for c in standing if pods.is_running(c.object) and self(c.object))
        found = [change for change in running if not pods.is_the_targets_own(change.object)]
        if self.role:
            checks = (check for check in reversed(history.of(RoleCheck)) if check.primaries)
            last = next(checks, RoleCheck(began=0.0, members=[], primaries=[]))
            replicas = set(last.members) - set(last.primaries)
            names = last.primaries if self.role == "primary" else replicas
            found = [change for change in found if change.identity[2] in names]
        return sorted(found, key=lambda change: change.identity)

    def describe(self) -> str:
        if self.role:
            own = "the primary" if self.role == "primary" else "a replica"
            return own if super().describe() == "pods" else f"{own} among {super().describe()}"
        return "a pod" if super().describe() == "pods" else f"one of the {super().describe()}"


class RealPodFault(Fault):
    """Acts on one running pod. By default, when the steps are done."""

    family = "pods"
    effect = "disrupts"
    match: MemberMatch = MemberMatch()
    start: Start = Start(done=True)
    _victim: Change | None = None

    @property
    @abstractmethod
    def _wording(self) -> str: ...

    @abstractmethod
    def _strike(self, pod: Object, controls: PodControls) -> bool:
        """Return whether the pod was still there to be struck."""

    def describe(self) -> str:
        return f"{self.match.describe()} {self._wording}"

    @property
    def needs(self) -> str:
        role = ", and `data.primary`" if self.match.role else ""
        return f"such a running pod, on `cluster: {{node: true}}`{role}"

    def model_post_init(self, _: object, /) -> None:
        if self.end.count or (self.acts_once and self.end.given):
            fix = "Remove `end`" if self.acts_once else "Give it a `duration`, and no `count`"
            raise ValueError(f"it acts once, on one pod. {fix}")

    def would_touch(self, baseline: History) -> Iterator[Change]:
        moments = [*(end.t for _, end in baseline.steps()), baseline.end]
        return (pod for moment in moments for pod in self._candidates(baseline.up_to(moment)))

    def _candidates(self, history: History) -> list[Change]:
        return self.match.among(history)

    def aimed(self, run: FaultRun) -> Self:
        """A copy, which can remember its pod."""
        return self.model_copy()

    async def begin(self, run: FaultRun) -> None:
        history = run.history
        await asyncio.to_thread(run.actions.real_pods.await_use)
        for pod in self._candidates(history)[:1]:
            if await asyncio.to_thread(self._strike, pod.object, run.actions.real_pods):
                self._victim = pod
                history.add(Deed(text=f"pods/{pod.identity[2]} is {self._wording}"))
                run.record_hit(uid=pod.uid)


async def _until(run: FaultRun, holds: Callable[[], object], patience: float = _PATIENCE) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(patience):
            while not holds() and not run.over.is_set():
                await asyncio.sleep(_POLL)


class _Fatal(RealPodFault):
    acts_once = True

    async def follow_through(self, run: FaultRun) -> None:
        """It lasts until the cluster knows of it. Before that, all would seem to be well."""
        if victim := self._victim:
            killed = set(pods.running_containers(victim.object).values())

            def is_reported() -> bool:
                now = run.history.lives[victim.uid][-1]
                running = set(pods.running_containers(now.object).values())
                return now.event == "DELETED" or not killed <= running

            await _until(run, is_reported)


class PodKill(_Fatal):
    """Each of its containers gets SIGKILL. The kubelet then starts them again."""

    inject = "pod-kill"
    deletes: bool = False
    """Whether the pod is deleted too, so that its owner has to make another."""

    @property
    def _wording(self) -> str:
        return "killed and deleted" if self.deletes else "killed"

    def _strike(self, pod: Object, controls: PodControls) -> bool:
        was_there = controls.kill(pod)
        if was_there and self.deletes:
            controls.delete(pod)
        return was_there


class PodLoseVolume(_Fatal):
    """It is killed, and deleted with its volume claims, as when a node with local disks is lost."""

    inject = "pod-lose-volume"

    @property
    def _wording(self) -> str:
        return "lost with its volumes"

    def _candidates(self, history: History) -> list[Change]:
        return [pod for pod in super()._candidates(history) if pods.claims_of(pod.object)]

    def _strike(self, pod: Object, controls: PodControls) -> bool:
        if was_there := controls.kill(pod):
            controls.delete_claims(pod)
            controls.delete(pod)
        return was_there


class _Passing(RealPodFault):
    until_failover: bool = False
    """Whether it ends early, a moment after another member has begun to take writes."""
    head_start: Duration = 0.0
    """How long it is on before the workload goes on, and before a later fault of the plan."""
    _undo: Undo | None = None

    async def begin(self, run: FaultRun) -> None:
        await super().begin(run)
        await _until(run, lambda: not self._victim, self.head_start)

    async def follow_through(self, run: FaultRun) -> None:
        if not (self.until_failover and self._victim):
            return
        name, known = self._victim.identity[2], len(run.history.of(RoleCheck))

        def has_failed_over() -> bool:
            rounds = run.history.of(RoleCheck)[known:]
            return sum(bool({*r.primaries} - {name}) for r in rounds) >= _ROUNDS_OF_A_FAILOVER

        while not run.over.is_set():
            await _until(run, has_failed_over)
            if has_failed_over():
                await run.turn_off()

    async def finish(self, run: FaultRun) -> None:
        if self._undo and self._victim:
            await asyncio.to_thread(self._undo)
            run.history.add(Deed(text=f"pods/{self._victim.identity[2]} is back"))


class PodFreeze(_Passing):
    """All its processes stand still until the fault ends, as on a disk that hangs."""

    inject = "pod-freeze"

    @property
    def _wording(self) -> str:
        return "frozen"

    def _strike(self, pod: Object, controls: PodControls) -> bool:
        self._undo = controls.freeze(pod)
        return bool(self._undo)


class PodLoseNode(_Passing):
    """Its whole node stands still and is off the network, until the fault ends."""

    inject = "pod-lose-node"

    @property
    def _wording(self) -> str:
        return "lost with its node"

    @property
    def needs(self) -> str:
        return super().needs.replace("node: true", "workers: 3")

    def _candidates(self, history: History) -> list[Change]:
        return [pod for pod in super()._candidates(history) if pods.is_on_a_worker(pod.object)]

    def _strike(self, pod: Object, controls: PodControls) -> bool:
        self._undo = controls.lose_node(pod)
        return True


class PodPartition(_Passing):
    """Its packets are dropped until the fault ends. The kubelet and clients still reach it."""

    inject = "pod-partition"
    sides: Annotated[
        tuple[CutFrom, ...],
        BeforeValidator(as_list, json_schema_input_type=CutFrom | list[CutFrom]),
    ] = Field(("peers",), alias="from", min_length=1)
    """What it is cut off from: all other pods, the target, or the API server."""

    @property
    def _wording(self) -> str:
        return f"cut off from {' and '.join(_SIDES[side] for side in self.sides)}"

    def _strike(self, pod: Object, controls: PodControls) -> bool:
        self._undo = controls.cut_off(pod, self.sides)
        return True
