"""The `crash` family: the target dies, is stopped for a while, or is cut off."""

import asyncio
from collections.abc import Iterator
from typing import Self

from reconverge.faults.fault import ApiFault, Fault, WatchFault
from reconverge.faults.given import Answer, ApiCall, FaultClaim, FaultRun
from reconverge.faults.rules import ReplicaMatch
from reconverge.history.history import History
from reconverge.history.records import WRITES, Lifecycle, Replica, Request, Signal


class Crash(ApiFault):
    """The component is killed once a write is stored, before it hears so. Then it is restarted."""

    inject = "crash"
    family = "crash"

    def applies(self, request: Request) -> bool:
        return request.verb in WRITES and bool(request.component) and self.match(request)

    def describe(self) -> str:
        return f"crash after {self.match.describe('a write')}"

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        answer = await call.proceed()
        if not 200 <= answer.status < 300:
            return answer
        claim.hit()
        await call.kill_caller()
        return Answer(0)


class ReplicaFault(Fault):
    """Acts on the replicas that its `match` picks at the moment that it turns on."""

    family = "crash"
    match: ReplicaMatch = ReplicaMatch()
    _replicas: tuple[Replica, ...] = ()

    @property
    def bounded(self) -> bool:
        return False

    def would_touch(self, baseline: History) -> Iterator[Lifecycle]:
        chosen = self.match.among(baseline)
        return (event for event in baseline.of(Lifecycle) if event.replica in chosen)

    def aimed(self, run: FaultRun) -> Self:
        aimed = self.model_copy()
        aimed._replicas = tuple(self.match.among(run.history))
        return aimed

    async def _hit_each(self, run: FaultRun, signal: Signal | None) -> None:
        for replica in self._replicas:
            run.record_hit()
            if signal:
                await asyncio.to_thread(run.actions.signal, replica, signal)


class Kill(ReplicaFault):
    """SIGKILL, at a step, an event or a request. Then it is restarted."""

    inject = "kill"
    acts_once = True

    def describe(self) -> str:
        return f"{self.match.describe()} killed"

    async def begin(self, run: FaultRun) -> None:
        await self._hit_each(run, "SIGKILL")


class Terminate(ReplicaFault):
    """SIGTERM, and SIGKILL if it outlasts its grace period. Then it is restarted."""

    inject = "terminate"
    acts_once = True

    def describe(self) -> str:
        return f"SIGTERM to {self.match.describe()}"

    async def begin(self, run: FaultRun) -> None:
        await self._hit_each(run, "SIGTERM")

    async def follow_through(self, run: FaultRun) -> None:
        for replica in self._replicas:
            await asyncio.to_thread(run.actions.await_exit, replica)


class Freeze(ReplicaFault):
    """It gets no processor time, as in a paused machine, and then goes on where it was."""

    inject = "freeze"
    effect = "blocks"

    def describe(self) -> str:
        return f"{self.match.describe()} frozen"

    async def begin(self, run: FaultRun) -> None:
        await self._hit_each(run, "SIGSTOP")

    async def finish(self, run: FaultRun) -> None:
        for replica in self._replicas:
            await asyncio.to_thread(run.actions.signal, replica, "SIGCONT")


class Isolate(ReplicaFault, ApiFault, WatchFault):  # type: ignore[misc]
    """A partition: its requests and watches hang, also those on its lock. Others' go on."""

    inject = "isolate"

    def describe(self) -> str:
        return f"{self.match.describe()} cut off from the API server"

    async def begin(self, run: FaultRun) -> None:
        await self._hit_each(run, None)

    def applies(self, request: Request) -> bool:
        return request.replica in self._replicas

    def concerns(self, watch: Request, written: set[str]) -> bool:
        return self.applies(watch)

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> None:
        claim.hit()
        await claim.over.wait()

    async def on_event(self, claim: FaultClaim, age: float) -> None:
        await claim.over.wait()
