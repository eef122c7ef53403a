"""Start and end a trial's faults, and show them each request. Use it on the event loop."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from reconverge.base.errors import BadInputError, explain, unknown
from reconverge.faults.armed import ArmedFault, Links
from reconverge.faults.fault import (
    ApiFault,
    Ending,
    Fault,
    Link,
    LinkFault,
    RegistryFault,
    ServiceFault,
    WatchFault,
)
from reconverge.faults.given import Answer, FaultActions, Rival
from reconverge.faults.user import Hurry
from reconverge.faults.watch import WatchHold
from reconverge.history.recorder import Recorder
from reconverge.history.records import Change, Pull, Record, Replica, Request, ServiceCall, Trouble
from reconverge.history.tracker import Tracker
from reconverge.kube import tokens
from reconverge.kube.expectation import Awaited, Resolve
from reconverge.kube.resources import Object
from reconverge.workload.steps import Steps


@dataclass
class Server:
    """The ways in which a fault can reach the API server with one request."""

    send: Callable[[], Awaitable[Answer]]
    rival: Rival
    list_with: Callable[[dict[str, str]], Awaitable[Answer]]
    token: str
    continue_token: str


class Injector:
    def __init__(
        self, history: Recorder, links: Links, actions: FaultActions, resolve: Resolve
    ) -> None:
        self._history = history
        self._links = links
        self._actions = actions
        self._done = False
        self._resolve = resolve
        self._faults: list[ArmedFault] = []
        self._step = self._changes = 0
        self._written: set[str] = set()
        self._triggers: Counter[str] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()

    async def arm(self, fault: Fault) -> ArmedFault:
        names = {armed.name: armed for armed in self._faults}
        name = fault.name or fault.inject
        if name in names:
            name = f"{name}-{len(names) + 1}"
        start = fault.start
        if start.after and start.after not in names:
            raise BadInputError(f"start.after: {unknown('fault', start.after, names)}")
        if start.startup and self._history.began("start") is not None:
            raise BadInputError("the target has started. Put a start-up fault in the trial's plan.")
        armed = ArmedFault(
            fault,
            name,
            history=self._history,
            links=self._links,
            actions=self._actions,
            resolve=self._resolve,
            later=self._later,
        )
        self._faults.append(armed)
        if start.after:
            names[start.after].followers.append(armed)
        if start.event:
            self._when(start.event, armed.turn_on, at_start_up=False)
        if fault.end.event:
            self._when(fault.end.event, armed.turn_off, at_start_up=start.startup)
        if self._is_due(fault) or (start.after and names[start.after].over.is_set()):
            await armed.turn_on()
        return armed

    async def reach_step(self, number: int, changes: int) -> None:
        """`changes` counts the steps up to that one which do not only wait."""
        self._step, self._changes = number, changes
        for armed in self._faults:
            if self._is_due(armed.fault):
                await armed.turn_on()
            if armed.on and armed.fault.holds_the_steps:
                await (armed.over.wait() if armed.hits else armed.turn_off())

    @property
    def further_steps(self) -> Steps:
        """Those that the faults which have fired add to the workload. Any thread may ask."""
        return tuple(step for armed in self._faults for step in armed.fault.further_steps)

    async def reach_the_end(self) -> None:
        """After the last step: end the faults with no `end`, and start those with `start: done`."""
        for armed in self._faults:
            if not armed.fault.ends_itself:
                await armed.turn_off()
        self._done = True
        await self.reach_step(self._step, self._changes)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._faults.clear()

    async def answer(self, request: Request, server: Server) -> Answer | None:
        """The faults' reply to a request, or None if it should simply be passed on."""
        if request.writes:
            self._written.add(request.key)
        for armed in self._faults:
            trigger = armed.fault.start.request
            if trigger and self._step and not armed.on and trigger(request):
                self._triggers[armed.name] += 1
                if self._triggers[armed.name] >= trigger.nth:
                    await armed.turn_on()
        if not request.background:
            self.passed("api", request.id)
        return await _Call(request, server, list(self._faults), self._kill).intercept()

    async def answer_pull(self, pull: Pull) -> Answer | None:
        for armed in self._faults:
            fault = armed.fault
            if (
                isinstance(fault, RegistryFault)
                and fault.match(pull)
                and (claim := armed.claim(pull.id))
            ):
                with claim:
                    if answer := await fault.intercept(claim):
                        return answer
        return None

    async def answer_call(
        self, call: ServiceCall, send: Callable[[], Awaitable[Answer]]
    ) -> Answer | None:
        """The faults' reply to a call to a service, or None if it should simply be passed on."""
        ahead = list(self._faults)

        async def intercept() -> Answer | None:
            while ahead:
                fault = (armed := ahead.pop(0)).fault
                is_due = isinstance(fault, ServiceFault) and fault.match(call)
                if is_due and (claim := armed.claim(call.id, call)):
                    assert isinstance(fault, ServiceFault)
                    with claim:
                        return await fault.intercept(proceed, claim)
            return None

        async def proceed() -> Answer:
            return await intercept() or await send()

        return await intercept()

    async def before_event(self, watch: Request, happened: float) -> Ending | None:
        """Return when the next event of a watch may be delivered, or how the watch ends instead."""
        for armed in self._faults:
            fault = armed.fault
            if not isinstance(fault, WatchFault) or not fault.concerns(watch, self._written):
                continue
            if armed.on and not armed.hits and isinstance(fault, WatchHold) and fault.turn:
                await self._give_way(fault.turn, happened)
            if claim := armed.claim(watch.id, watch):
                with claim:
                    if ending := await fault.on_event(claim, self._history.now() - happened):
                        return ending
        return None

    async def takes_pod(self, pod: Object) -> bool:
        """Whether a fault acts on a pod that the simulated node is about to start or to end."""
        return any(armed.take_pod(pod) for armed in self._faults)

    @property
    def hurries(self) -> bool:
        """Whether a fault wants the user to stop waiting. Any thread may ask."""
        return any(armed.on and isinstance(armed.fault, Hurry) for armed in self._faults)

    async def count_skipped_wait(self) -> None:
        for armed in self._faults:
            if isinstance(armed.fault, Hurry) and armed.on:
                armed.record_hit()
                if armed.hits == armed.fault.end.count:
                    await armed.turn_off()

    def passed(self, link: Link, request: int, *, cut: bool = False) -> None:
        """Count a request that crossed a link, or that was cut off on it."""
        for armed in self._faults:
            fault = armed.fault
            on_link = (
                isinstance(fault, LinkFault)
                and fnmatchcase(link, fault.where)
                and (fault.cuts or not cut)
            )
            if on_link and (claim := armed.claim(request)):
                with claim:
                    claim.hit()

    async def _give_way(self, turn: str, happened: float) -> None:
        """End a turn's holds that have not begun, if another turn's was active at the event."""
        turns = {a.name: a.fault.turn for a in self._faults if isinstance(a.fault, WatchHold)}
        active = (f for f in self._history.firings() if f.hits and (f.off or math.inf) > happened)
        if any(turns.get(firing.armed.fault) not in (None, turn) for firing in active):
            for armed in self._faults:
                if turns.get(armed.name) == turn and not armed.hits:
                    await armed.turn_off()

    async def _kill(self, replica: Replica) -> None:
        """Kill it in a task of its own, as its death cancels the request's handler."""
        await asyncio.wait(
            [self._later(asyncio.to_thread(self._actions.signal, replica, "SIGKILL"))]
        )

    def _is_due(self, fault: Fault) -> bool:
        start = fault.start
        if start.after or start.event or start.request:
            return False
        if start.done:
            return self._done
        if start.change:
            return self._changes >= start.change
        return start.startup or self._step >= (start.step or 1)

    def _when(
        self, awaited: Awaited, act: Callable[[], Coroutine[Any, Any, None]], *, at_start_up: bool
    ) -> None:
        """Act once, on the first change from now on that makes a state come true."""
        tracker = Tracker(self._history.secrets.as_recorded(self._resolve(awaited)))
        loop, armed = asyncio.get_running_loop(), self._history.now()
        fired = False

        def see(record: Record) -> None:
            nonlocal fired
            if isinstance(record, Change) and not fired:
                tracker.see(record)
                if (
                    (at_start_up or self._step)
                    and record.t >= armed
                    and tracker.true_since == record.t
                ):
                    fired = True
                    loop.call_soon_threadsafe(lambda: self._later(act()))

        self._history.listen(see)

    def _later(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            said = f"a fault could not be switched: {explain(error)}"
            self._history.add(Trouble(message=said, bad_input=isinstance(error, BadInputError)))


@dataclass
class _Call:
    """One request on its way through the faults that it has not met yet."""

    request: Request
    server: Server
    ahead: list[ArmedFault]
    kill: Callable[[Replica], Awaitable[None]]

    async def intercept(self) -> Answer | None:
        while self.ahead:
            armed = self.ahead.pop(0)
            fault = armed.fault
            if not isinstance(fault, ApiFault) or not fault.applies(self.request):
                continue
            if claim := armed.claim(self.request.id, self.request):
                with claim:
                    if answer := await fault.intercept(self, claim):
                        return answer
        return None

    @property
    def user(self) -> str:
        return tokens.user_of(self.server.token)

    @property
    def continue_token(self) -> str:
        return self.server.continue_token

    async def list_with(self, query: dict[str, str]) -> Answer:
        return await self.server.list_with(query)

    async def proceed(self) -> Answer:
        return await self.intercept() or await self.server.send()

    async def duplicate(self) -> Answer:
        return await self.server.send()

    @property
    def rival(self) -> Rival:
        return self.server.rival

    async def kill_caller(self) -> None:
        await self.kill(self.request.replica)
