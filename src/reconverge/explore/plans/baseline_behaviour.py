"""What a target does in every run without faults."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from reconverge.explore.plans import ranks
from reconverge.explore.plans.derived_plan import Spec
from reconverge.history.history import History
from reconverge.history.records import (
    READS,
    Change,
    Delivery,
    Pull,
    Request,
    ServiceCall,
    Step,
)
from reconverge.kube.resources import Object

# A write that follows an event within this long is taken to have been set off by it.
_REACTION = 0.25
_LEAST_SHARED = 0.5

_Kind = tuple[str, str, str, str]
"""A write's verb, resource, subresource and name."""


@dataclass(frozen=True)
class Write:
    match: Spec
    request: Request
    """As the first baseline had it."""
    nth: int
    is_last: bool
    stored: bool
    """Whether it changed anything."""
    has_steps_ahead: bool
    rank: int


@dataclass(frozen=True)
class UsualWatch:
    resource: str
    events: list[float]
    """When the first baseline was given each event about the trial's objects."""
    is_written: bool
    sets_off_writes: bool
    has_time_out: bool
    client: str
    """The same for watches that the same code is likely to have opened."""

    @property
    def rank(self) -> int:
        """Its own writes cannot go stale in what a target only reads."""
        if self.is_written:
            return 0
        return 1 if self.sets_off_writes else ranks.REPEATED


class BaselineBehaviour:
    def __init__(self, baselines: Sequence[History], schemas: Mapping[str, Object]) -> None:
        self.baselines = baselines
        self.schemas = schemas
        """That of the spec, for each custom resource that the workload writes."""
        self._first = baselines[0]
        self._versions = {(c.uid, c.version): c.t for c in self._first.of(Change)}
        self._names = set.intersection(*({w.name_asked for w in _writes(b)} for b in baselines))
        self._counts = [Counter(map(self.kind_of, _writes(baseline))) for baseline in baselines]

    @property
    def awaited(self) -> set[str]:
        """The resources that the workload waits on. If it only settles, those that it writes."""
        named = {step.expects.resource for step in self._first.of(Step) if step.expects}
        return named or {resource for resource, _, _ in self._first.written_by_user()}

    @property
    def acting_steps(self) -> list[Step]:
        return [step for step in self._first.of(Step) if not step.only_waits]

    def unsteadiness(self) -> str | None:
        """Why the baselines are too different for a fault's effect to be told from chance."""
        made = [len(baseline.created()) for baseline in self.baselines]
        if max(made) > 2 * min(made) + 1:
            return f"the target created between {min(made)} and {max(made)} objects"
        kinds = [set(count) for count in self._counts]
        shared, every = len(set.intersection(*kinds)), len(set.union(*kinds))
        if shared < _LEAST_SHARED * every:
            return f"only {shared} of the target's {every} kinds of write were made every time"
        return None

    def writes(self) -> Iterator[Write]:
        """Each write that every baseline made, and that got a reply in the first."""
        seen: Counter[_Kind] = Counter()
        for request in _writes(self._first):
            kind = self.kind_of(request)
            seen[kind] += 1
            nth, always = seen[kind], min(count[kind] for count in self._counts)
            if self._first.exchange_of(request).reply and nth <= always:
                stored = self.changed_something(request)
                is_aside = request.verb != "create" and request.key not in self.awaited
                yield Write(
                    self.match(request) | ({"nth": nth} if nth > 1 else {}),
                    request,
                    nth=nth,
                    is_last=nth == always,
                    stored=stored,
                    has_steps_ahead=bool(self.acting_steps[1:])
                    and request.t < self.acting_steps[-1].t + _REACTION,
                    # Later work depends on the first write of a kind, and nothing repairs the last.
                    rank=ranks.penalty(1 < nth < always, not stored, is_aside),
                )

    def changed_something(self, write: Request) -> bool:
        """For a write of the first baseline."""
        exchange = self._first.exchange_of(write)
        if not exchange.reply or not exchange.was_stored:
            return False
        version = exchange.reply.uid, exchange.reply.resource_version
        return write.verb == "delete" or self._versions.get(version, write.t) >= write.t

    def match(self, request: Request) -> Spec:
        verb, resource, subresource, name = self.kind_of(request)
        named = {"name": name} if name else {}
        return {"verb": verb, "resource": resource, "subresource": subresource, **named}

    def watches(self) -> Iterator[UsualWatch]:
        every = [_events(baseline) for baseline in self.baselines]
        writes = [write.t for write in _writes(self._first)]
        written = {write.key for write in _writes(self._first)}
        opened = [ask for ask in self._first.of(Request) if ask.verb == "watch"]
        for resource, times in every[0].items():
            if all(resource in events for events in every):
                asks = [ask for ask in opened if ask.key == resource]
                following = (bisect.bisect(writes, t) for t in times)
                yield UsualWatch(
                    resource,
                    times,
                    is_written=resource in written,
                    sets_off_writes=any(
                        n < len(writes) and writes[n] - t < _REACTION
                        for n, t in zip(following, times, strict=True)
                    ),
                    has_time_out=any(ask.timeout for ask in asks),
                    client=str(sorted({(ask.component, bool(ask.timeout)) for ask in asks})),
                )

    def reads(self, *, at_start_up: bool) -> list[str]:
        """The resources that every baseline read. The empty name stands for discovery."""

        def read(history: History) -> set[str]:
            work = history.work_began
            asks = [r for r in history.of(Request) if r.verb in READS and not r.background]
            opened = {ask.key: ask.t for ask in reversed(asks) if ask.verb == "watch"}

            def is_of_the_start(ask: Request) -> bool:
                # Whether a cache fills just before the first step or just after it is chance.
                return ask.t < work or (ask.verb != "get" and ask.t <= opened.get(ask.key, 0.0))

            return {ask.key for ask in asks if is_of_the_start(ask) == at_start_up}

        return sorted(set.intersection(*map(read, self.baselines)))

    def pulls(self) -> list[tuple[str, str, bool]]:
        """Each registry call's endpoint and repository, and whether the target itself makes it."""

        def pulled(history: History) -> set[tuple[str, str]]:
            calls = (p for p in history.of(Pull) if p.t >= history.work_began)
            return {
                (p.endpoint, p.repository) for p in calls if p.repository and p.endpoint != "other"
            }

        own = {p.repository for p in self._first.of(Pull) if not p.agent.startswith("containerd")}
        every = sorted(set.intersection(*map(pulled, self.baselines)))
        return [(endpoint, repository, repository in own) for endpoint, repository in every]

    def calls(self) -> list[ServiceCall]:
        """One of each kind of call to an outside service that every baseline made."""

        def made(history: History) -> dict[tuple[str, ...], ServiceCall]:
            work = history.work_began
            return {call.kinds: call for call in history.of(ServiceCall) if call.t >= work}

        first, *others = map(made, self.baselines)
        return [call for kind, call in first.items() if all(kind in other for other in others)]

    def changes(self, resource: str) -> bool:
        return any(change.resource == resource for change in self._first.of(Change))

    def kind_of(self, request: Request) -> _Kind:
        """What a write is known by in every run. A generated name is left out."""
        name = request.name_asked if request.name_asked in self._names else ""
        return request.verb, request.key, request.subresource, name


def _writes(history: History) -> Iterator[Request]:
    return history.writes(after=history.work_began)


def _events(history: History) -> dict[str, list[float]]:
    watches = {r.id: r.key for r in history.of(Request) if r.verb == "watch" and not r.background}
    ours, work = {change.identity for change in history.of(Change)}, history.work_began
    found = defaultdict(list)
    for event in (event for event in history.of(Delivery) if event.is_a_change):
        if event.t >= work and (watches.get(event.id), event.namespace, event.name) in ours:
            found[watches[event.id]].append(event.t)
    return found
