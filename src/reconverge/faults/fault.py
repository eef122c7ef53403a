"""The base classes of the faults: one for each place where a fault can act."""

import asyncio
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Literal, Self

from reconverge.base.documents import Model, Text
from reconverge.faults.given import Answer, ApiCall, FaultActions, FaultClaim, FaultRun, PodState
from reconverge.faults.rules import CallMatch, End, Match, PodMatch, PullMatch, Start
from reconverge.history.history import History
from reconverge.history.records import (
    SIMULATED,
    Change,
    Delivery,
    Effect,
    Pull,
    Record,
    Request,
    ServiceCall,
)
from reconverge.workload.steps import Steps

Link = str
"""`api`, `registry`, `webhook`, or `service:NAME`. A fault may have `*` in that name."""
TO_SERVICE = "service:"
Ending = Literal["cut", "expired", "silent"]
"""How a watch may be brought to its end."""
SetPod = Callable[[PodState], Awaitable[bool]]
"""Has the simulated node report a state of one pod. It returns False if the pod has ended."""
FAMILIES = (
    *("registry", "latency", "conflict", "errors", "watch", "crash", "drift"),
    *("nodes", "pods", "failover", "upgrade", "user", "service"),
    *("apis", "admission", "credentials", "scale"),
)


@dataclass(frozen=True)
class Toxic:
    """One of toxiproxy's toxics, by its own names."""

    type: str
    attributes: dict[str, int]


class Fault(Model):
    """One thing that goes wrong."""

    inject: ClassVar[str]
    """Its name in a plan."""
    family: ClassVar[str]
    acts_once: ClassVar[bool] = False
    """Whether it ends by itself, once `begin` and `follow_through` are done."""
    back_off: ClassVar[float] = 1.0
    """How long a sound target may pause after it, as a multiple of the time that it lasted."""
    holds_the_steps: ClassVar[bool] = False
    """Whether the workload's next step waits until it has ended."""
    effect: ClassVar[Effect | None] = None
    """How it changes the target's work, which contracts go by. None for an error or a stall."""

    name: Text = ""
    start: Start = Start()
    end: End = End()

    @abstractmethod
    def describe(self) -> str:
        """A few words for a failure message."""

    @abstractmethod
    def would_touch(self, baseline: History) -> Iterator[Record]:
        """The records of a baseline that it would act on. With none, its trial is left out."""

    def aimed(self, run: FaultRun) -> Self:
        """Just before it turns on: itself, with what it picks from the history so far."""
        return self

    async def begin(self, run: FaultRun) -> None:
        """As it turns on. The step or request that turned it on waits for this."""

    async def follow_through(self, run: FaultRun) -> None:
        """After `begin`, while the trial goes on."""

    async def finish(self, run: FaultRun) -> None:
        """As it turns off."""

    @property
    def further_steps(self) -> Steps:
        """Once it has fired: those that are to follow the workload's own."""
        return ()

    def as_written(self) -> dict[str, Any]:
        """Its keys, as a plan's file would have them."""
        keys = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return {"inject": self.inject, **keys}

    def effect_on_the_work(self) -> Effect | None:
        """`effect`, unless one of its keys changes that."""
        return self.effect

    @property
    def families(self) -> tuple[str, ...]:
        return (self.family, "failover") if self._is_on_the_leader else (self.family,)

    @property
    def needs(self) -> str:
        """What a target must have for it, to tell why its trial is left out."""
        return "`replicas: 2` and leader election" if self._is_on_the_leader else ""

    @property
    def _is_on_the_leader(self) -> bool:
        return bool(getattr(getattr(self, "match", None), "leader", False))

    @property
    def bounded(self) -> bool:
        """Whether its last hit heals it: it has a count, and no effect between hits."""
        return bool(self.end.count and not self.end.duration and not self.acts_once)

    @property
    def ends_itself(self) -> bool:
        """Whether it has an `end`. If not, it lasts until a scenario heals it."""
        return self.end.given or self.acts_once

    @property
    def nth(self) -> int:
        return 1

    def with_matches(self, change: Callable[[Match], Match]) -> Self:
        """With each of its matches for API requests put through `change`."""
        changes: dict[str, Any] = {}
        if self.start.request:
            changes["start"] = self.start.model_copy(update={"request": change(self.start.request)})
        if isinstance(match := getattr(self, "match", None), Match):
            changes["match"] = change(match)
        return self.model_copy(update=changes)

    def with_resources(self, name: Callable[[str], str]) -> Self:
        """With each resource that it names put through `name`."""
        renamed = self.with_matches(
            lambda match: match.model_copy(update={"resource": tuple(map(name, match.resource))})
        )
        parts = [subject.partition("/") for subject in getattr(self, "of", ())]
        subjects = tuple(name(kind) + slash + rest for kind, slash, rest in parts)
        return renamed.model_copy(update={"of": subjects}) if subjects else renamed

    def _since(self, baseline: History) -> float:
        return 0.0 if self.start.startup else baseline.work_began


class RequestFault(Fault):
    """A fault on the requests that a match picks out at the API proxy."""

    match: Match = Match()

    @property
    def nth(self) -> int:
        return self.match.nth

    def applies(self, request: Request) -> bool:
        return self.match(request)

    def would_touch(self, baseline: History) -> Iterator[Request]:
        since = self._since(baseline)
        return (r for r in baseline.of(Request) if r.t >= since and self.applies(r))


class ApiFault(RequestFault):
    """Acts on a request, before or after the server does."""

    @abstractmethod
    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer | None:
        """The reply to give, or None to let the request go on."""


class WatchFault(RequestFault):
    """Acts on the events of a watch."""

    family = "watch"
    wording: ClassVar[str]
    only_written: bool = False
    """Whether it spares the resources that the target has not tried to write."""

    @abstractmethod
    async def on_event(self, claim: FaultClaim, age: float) -> Ending | None:
        """Return when an event, `age` seconds old, may be delivered; or how its watch ends."""

    def describe(self) -> str:
        what = "|".join(self.match.resource)
        if not what and self.only_written:
            what = "written resources"
        return f"watch on {what or 'everything'} {self.wording}"

    def concerns(self, watch: Request, written: set[str]) -> bool:
        return (
            watch.verb == "watch"
            and self.match(watch)
            and (not self.only_written or watch.key in written)
        )

    def would_touch(self, baseline: History) -> Iterator[Request]:
        since = self._since(baseline)
        written = {request.key for request in baseline.writes(after=0.0)}
        watches = {r.id: r for r in baseline.of(Request) if self.concerns(r, written)}
        changes = (event for event in baseline.of(Delivery) if event.is_a_change)
        return (watches[event.id] for event in changes if event.t >= since and event.id in watches)


class DriftFault(Fault):
    """Acts once, on objects that the target created. By default, when the steps are done."""

    family = "drift"
    acts_once = True
    start: Start = Start(done=True)

    @abstractmethod
    def affected(self, history: History) -> Iterator[Change]: ...

    @abstractmethod
    def apply_to(self, change: Change, actions: FaultActions) -> None: ...

    def would_touch(self, baseline: History) -> Iterator[Change]:
        return self.affected(baseline)

    async def begin(self, run: FaultRun) -> None:
        for change in list(self.affected(run.history)):
            run.record_hit(uid=change.uid)
            await asyncio.to_thread(self.apply_to, change, run.actions)


class PodFault(Fault):
    """Acts on each pod that is placed on the simulated node while it is on."""

    family = "pods"
    wording: ClassVar[str]
    takes_running_pods: ClassVar[bool] = False
    holds_pods: ClassVar[bool] = True
    """Whether a pod stays as the fault made it until the fault ends."""
    match: PodMatch = PodMatch()

    @abstractmethod
    async def act(self, uid: str, set_pod: SetPod, claim: FaultClaim) -> None: ...

    def takes(self, pod: dict[str, Any]) -> bool:
        """It is asked about a pod that is about to start or to end, or that is running."""
        return self.match(pod) and "deletionTimestamp" not in pod["metadata"]

    def describe(self) -> str:
        return f"{self.match.describe()} {self.wording}"

    def would_touch(self, baseline: History) -> Iterator[Change]:
        changes = baseline.of(Change) if baseline.header.cluster == SIMULATED else ()
        return (c for c in changes if c.resource == "pods" and self.match(c.object))

    @property
    def needs(self) -> str:
        return "pods, on `cluster: {node: simulated}`"

    @property
    def bounded(self) -> bool:
        return not self.holds_pods and super().bounded

    def model_post_init(self, _: object, /) -> None:
        if self.holds_pods and self.end.count and not (self.end.duration or self.end.event):
            raise ValueError("`count` only limits how many pods it takes. Add a `duration`")


class RegistryFault(Fault):
    """Acts on a request at the registry proxy."""

    family = "registry"
    match: PullMatch = PullMatch()

    @property
    def nth(self) -> int:
        return self.match.nth

    @abstractmethod
    async def intercept(self, claim: FaultClaim) -> Answer | None:
        """The reply to give, or None to let the request go on."""

    def would_touch(self, baseline: History) -> Iterator[Pull]:
        since = self._since(baseline)
        return (pull for pull in baseline.of(Pull) if pull.t >= since and self.match(pull))


class ServiceFault(Fault):
    """Acts on an HTTP call to an outside service."""

    family = "service"
    match: CallMatch = CallMatch()

    @property
    def nth(self) -> int:
        return self.match.nth

    @property
    def needs(self) -> str:
        return "such a call to an HTTP service under `services`, or to a real pod"

    @abstractmethod
    async def intercept(
        self, proceed: Callable[[], Awaitable[Answer]], claim: FaultClaim
    ) -> Answer:
        """`proceed` lets the call go on, through the other faults, to the service."""

    def would_touch(self, baseline: History) -> Iterator[ServiceCall]:
        since = self._since(baseline)
        return (call for call in baseline.of(ServiceCall) if call.t >= since and self.match(call))


class LinkFault(Fault):
    """Acts on whole connections, through toxiproxy. Its hits are what passed while it was on."""

    family = "latency"
    cuts: ClassVar[bool] = False
    """Whether it breaks connections, so that a request that is cut off counts as a hit."""

    @property
    def where(self) -> Link:
        return "api"

    @property
    def bounded(self) -> bool:
        return False

    @property
    def families(self) -> tuple[str, ...]:
        return (self.family, "service") if self.where.startswith(TO_SERVICE) else (self.family,)

    @property
    def needs(self) -> str:
        return "calls to a service under `services`" if self.where.startswith(TO_SERVICE) else ""

    @abstractmethod
    def toxic(self) -> Toxic | None:
        """What to add to the link, or None to take the link down."""

    def would_touch(self, baseline: History) -> Iterator[Request | Pull | ServiceCall]:
        since = self._since(baseline)
        if self.where.startswith(TO_SERVICE):
            calls = (call for call in baseline.of(ServiceCall) if call.t >= since)
            return (call for call in calls if fnmatchcase(TO_SERVICE + call.service, self.where))
        if self.where == "registry":
            return (pull for pull in baseline.of(Pull) if pull.t >= since)
        return (
            exchange.request
            for exchange in baseline.exchanges
            if exchange.request.t >= since
            and not exchange.request.background
            and (self.where == "api" or (exchange.reply and exchange.reply.webhook))
        )
