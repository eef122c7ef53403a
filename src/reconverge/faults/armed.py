"""One fault's life in a trial: armed, on, off. Use it on the event loop's thread."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from types import TracebackType
from typing import Any, Protocol

from reconverge.faults.fault import Fault, Link, LinkFault, PodFault, Toxic
from reconverge.faults.given import FaultActions, PodState
from reconverge.history.recorder import Recorder
from reconverge.history.records import Armed, Hit, Request, ServiceCall, Switch
from reconverge.kube.expectation import Resolve
from reconverge.kube.pods import is_running
from reconverge.kube.resources import Object


class Links(Protocol):
    """The connections that toxiproxy carries."""

    async def set(self, link: Link, name: str, toxic: Toxic | None, *, on: bool) -> None:
        """Add or remove a toxic; with None, take the link down or bring it back."""


class ArmedFault:
    def __init__(
        self,
        fault: Fault,
        name: str,
        *,
        history: Recorder,
        links: Links,
        actions: FaultActions,
        resolve: Resolve,
        later: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]],
    ) -> None:
        self.fault = fault
        self.name = name
        self.on = False
        self.over = asyncio.Event()
        self.fired = asyncio.Event()
        self.followers: list[ArmedFault] = []
        """The faults that start when this one ends."""
        self.history = history
        self._links = links
        self.actions = actions
        self.resolve = resolve
        self._later = later
        self._switching = asyncio.Lock()
        self._matches = 0
        self.hits = 0
        self._claims: Counter[str] = Counter()
        self._in_flight = 0
        history.add(
            Armed(
                fault=name,
                family=fault.family,
                text=fault.describe(),
                spec=fault.as_written(),
                bounded=fault.bounded,
                lasting=fault.end.never,
                effect=fault.effect_on_the_work(),
                duration=fault.end.duration or 0.0,
                back_off=fault.back_off,
                most_hits=None if fault.end.per else fault.end.count,
            )
        )

    async def turn_on(self) -> None:
        async with self._switching:
            if self.on or self.over.is_set():
                return
            self.fault = self.fault.aimed(self)
            if isinstance(self.fault, LinkFault):
                # The connections that it cuts while it is being added are hits already.
                self.on = self.fault.cuts
                await self._links.set(self.fault.where, self.name, self.fault.toxic(), on=True)
            self.on = True
            self.history.add(Switch(fault=self.name, on=True))
        # In a task of its own, since it may end the caller whose request turned it on.
        await asyncio.wait([self._later(self._begin())])

    async def _begin(self) -> None:
        await self.fault.begin(self)
        self._later(self._follow_through())
        if isinstance(self.fault, PodFault) and self.fault.takes_running_pods:
            pods = (c.object for c in self.history.standing() if c.resource == "pods")
            # The workload goes on, or comes to its end, only once the fault has acted.
            for acting in list(filter(None, map(self.take_pod, filter(is_running, pods)))):
                fired = self._later(self._await_a_hit())
                await asyncio.wait([acting, fired], return_when=asyncio.FIRST_COMPLETED)

    async def _await_a_hit(self) -> None:
        await self.fired.wait()

    async def _follow_through(self) -> None:
        await self.fault.follow_through(self)
        if self.fault.acts_once:
            await self.turn_off()

    def take_pod(self, pod: Object) -> asyncio.Task[None] | None:
        """Return the fault's work on this pod, if any. The node must then not start or end it."""
        fault = self.fault
        if not (isinstance(fault, PodFault) and fault.takes(pod) and (claim := self.claim(0))):
            return None

        async def set_pod(state: PodState) -> bool:
            return await asyncio.to_thread(self.actions.set_pod, pod, state)

        async def act() -> None:
            with claim:
                await fault.act(pod["metadata"]["uid"], set_pod, claim)

        return self._later(act())

    async def turn_off(self) -> None:
        async with self._switching:
            if self.over.is_set():
                return
            # A follower is on first, so that no request slips between the two.
            for follower in self.followers:
                await follower.turn_on()
            if self.on:
                if isinstance(self.fault, LinkFault):
                    await self._links.set(self.fault.where, self.name, self.fault.toxic(), on=False)
                await self.fault.finish(self)
                self.on = False
                self.history.add(Switch(fault=self.name, on=False))
            self.over.set()

    def claim(self, request: int, about: Request | ServiceCall | None = None) -> "Claim | None":
        """Reserve a hit for a matching request. Concurrent requests cannot exceed the count."""
        if not self.on:
            return None
        self._matches += 1
        end, buckets = self.fault.end, [""]
        if about and end.per:
            buckets = [*about.kinds] if end.per == "kind" and about.kinds else [about.key]
        is_spent = end.count and all(self._claims[bucket] >= end.count for bucket in buckets)
        if self._matches < self.fault.nth or is_spent:
            return None
        self._claims.update(buckets)
        self._in_flight += 1
        return Claim(self, request, buckets)

    def record_hit(self, request: int = 0, uid: str = "") -> None:
        self.fired.set()
        self.hits += 1
        self.history.add(Hit(fault=self.name, id=request, uid=uid))
        if self.hits == 1 and self.fault.end.duration:
            self._later(self._last(self.fault.end.duration))

    def release(self, buckets: list[str], *, used: bool) -> None:
        self._in_flight -= 1
        if not used:
            self._claims.subtract(buckets)
        end = self.fault.end
        if end.count and not end.per and self.hits >= end.count and not self._in_flight:
            self._later(self.turn_off())

    async def _last(self, duration: float) -> None:
        await asyncio.sleep(duration)
        await self.turn_off()


class Claim:
    """One of a fault's hits, reserved for a request. It is given back unless `hit` is called."""

    def __init__(self, armed: ArmedFault, request: int, buckets: list[str]) -> None:
        self.over = armed.over
        self._live = armed
        self._request = request
        self._buckets = buckets
        self._used = False

    def hit(self, uid: str = "") -> None:
        self._used = True
        self._live.record_hit(self._request, uid)

    def __enter__(self) -> "Claim":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._live.release(self._buckets, used=self._used)
