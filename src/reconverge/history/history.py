"""Questions that can be asked of a history, whether it is saved or still growing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from reconverge.history.labels import RequestLabels
from reconverge.history.records import (
    Armed,
    Change,
    ExtraBaseline,
    Header,
    Hit,
    Identity,
    Lifecycle,
    Phase,
    Record,
    Replica,
    Reply,
    Request,
    Step,
    StepEnd,
    Switch,
    Trouble,
    UserWrite,
)
from reconverge.history.secrets import are_alike

R = TypeVar("R", bound=Record)


@dataclass
class Firing:
    """When one fault hit, and when it was switched off."""

    armed: Armed
    hits: list[float] = field(default_factory=list)
    off: float | None = None

    @property
    def span(self) -> tuple[float, float | None]:
        """From its first hit until it healed; None while it still stands in the way."""
        if self.off is None and self.armed.bounded:
            return self.hits[0], self.hits[-1]
        return self.hits[0], self.off


class History:
    """`records` runs up to the phase `end`. What follows that is kept apart, in `epilogue`."""

    def __init__(self, records: Sequence[Record] = (), *, lacks_its_end: bool = False) -> None:
        self.records: list[Record] = []
        self.epilogue: list[Record] = []
        """The probe of `keeps-listening`, and notes from the clean-up."""
        self.namespaces: tuple[str, ...] = ()
        """The trial's, and those that the user's own suite made. Each run may name them anew."""
        self.flattened: dict[object, Any] = {}
        """Kept for `Normaliser`, which works out each object's fields once."""
        self._lives: dict[str, list[Change]] = {}
        self._in_lives = 0
        self._parts: dict[float, History] = {}
        self._lacks_its_end = lacks_its_end
        self._ended = False
        self._by_kind: dict[type[Record], list[Record]] = {}
        self._later_by_kind: dict[type[Record], list[Record]] = {}
        self._labels = RequestLabels()
        for record in records:
            self._append(record)

    def _append(self, record: Record) -> None:
        self._labels.see(record)
        if isinstance(record, Header):
            self.namespaces = (record.namespace,)
        elif isinstance(record, UserWrite) and record.verb == "create":
            self.namespaces += (record.name,) * (record.resource == "namespaces")
        if self._ended:
            self.epilogue.append(record)
            self._later_by_kind.setdefault(type(record), []).append(record)
            return
        self.records.append(record)
        self._by_kind.setdefault(type(record), []).append(record)
        self._ended = isinstance(record, Phase) and record.name == "end"

    def afterwards(self, kind: type[R]) -> list[R]:
        """The records of one kind in the epilogue."""
        return [*self._later_by_kind.get(kind, ())]

    @property
    def is_cut_short(self) -> bool:
        """Whether it stops before the trial's end, or its file stops before its last record."""
        return self._lacks_its_end or not self._ended

    @property
    def baseline_folders(self) -> list[str]:
        return [*self.header.baselines, *(each.folder for each in self.afterwards(ExtraBaseline))]

    def before_trouble(self) -> "History":
        """The part that can be trusted: up to the first trouble in the harness."""
        if not (troubles := self.of(Trouble)):
            return self
        limit = troubles[0].t
        if "was not healthy when a wait ran out" in troubles[0].message:
            # Format 1 records this just after the wait's end, which it puts in doubt.
            expired = (end.t for end in self.of(StepEnd) if end.outcome == "expired")
            limit = min(limit, next(expired, limit))
        part = History([each for each in self.records if each.t < limit or each is self.header])
        part.epilogue, part._later_by_kind = self.epilogue, self._later_by_kind
        return part

    def settled(self) -> Iterator[tuple[Step, StepEnd]]:
        """Each `settle` step that has ended."""
        pairs = zip(self.of(Step), self.of(StepEnd), strict=False)
        return ((step, end) for step, end in pairs if step.action == "settle")

    def up_to(self, moment: float) -> "History":
        if moment not in self._parts:
            self._parts[moment] = History([each for each in self.records if each.t <= moment])
            self._parts[moment].flattened = self.flattened
        return self._parts[moment]

    def of(self, kind: type[R]) -> Sequence[R]:
        """The records of one kind, in order."""
        return self._by_kind.setdefault(kind, [])  # type: ignore[return-value]

    @property
    def header(self) -> Header:
        return self.of(Header)[0]

    def began(self, phase: str) -> float | None:
        return next((record.t for record in self.of(Phase) if record.name == phase), None)

    @property
    def end(self) -> float:
        return self.records[-1].t

    def clock(self, t: float) -> float:
        """A time as reports give it: counted from the first step."""
        return t - (self.began("work") or 0.0)

    def writes(self, *, after: float) -> Iterator[Request]:
        """The target's attempts to write, without Leases and Events."""
        return (request for request in self.of(Request) if request.t > after and request.writes)

    def firings(self) -> list[Firing]:
        # In this order, since the history may grow meanwhile.
        switches, hits = list(self.of(Switch)), list(self.of(Hit))
        found = {armed.fault: Firing(armed) for armed in self.of(Armed)}
        for hit in hits:
            found[hit.fault].hits.append(hit.t)
        for switch in switches:
            if not switch.on:
                found[switch.fault].off = switch.t
        return list(found.values())

    def healed(self) -> float | None:
        """When the last fault ended, or 0 if none fired. None while one has not."""
        ends = [
            firing.span[1] for firing in self.firings() if firing.hits and not firing.armed.lasting
        ]
        return None if None in ends else max((end or 0.0 for end in ends), default=0.0)

    @property
    def has_lasting_fault(self) -> bool:
        """Whether a fault that never ends has fired."""
        return any(firing.hits and firing.armed.lasting for firing in self.firings())

    @property
    def rest_began(self) -> float:
        """When the steps were done and the faults had healed."""
        return max(self.began("rest") or self.end, self.healed() or 0.0)

    def deadline(self, since: float, timeout: float) -> float:
        """When a timeout runs out. It counts from healing, if that is later.

        It grows by the time that faults lasted, since controllers back off.
        """
        spans = (f.span for f in self.firings() if f.hits and not f.armed.lasting)
        lasted = reached = 0.0
        for began, ended in sorted(
            (began, self.end if ended is None else ended) for began, ended in spans
        ):
            lasted += max(0.0, ended - max(began, reached))
            reached = max(reached, ended)
        return max(since, reached) + timeout + lasted

    def was_hit_by(self, *kinds: str) -> bool:
        """Whether a fault with one of these values of `inject` has fired."""
        return any(firing.hits and firing.armed.inject in kinds for firing in self.firings())

    @property
    def had_a_change_undone(self) -> bool:
        """Whether the target had other work for a while, besides that of the baselines."""
        return self.was_hit_by("revert", "recreate")

    @property
    def replicas(self) -> list[Replica]:
        """The target's, as far as they have started."""
        return list(dict.fromkeys(event.replica for event in self.of(Lifecycle)))

    @property
    def leaders(self) -> set[Replica]:
        """Those that hold a leader lock, as far as the history goes."""
        return set(self._labels.holders.copy().values())

    @property
    def deposed(self) -> list[tuple[Replica, float]]:
        """Each running replica that lost its last leader lock to another, and when."""
        return self._labels.deposed

    @property
    def lives(self) -> dict[str, list[Change]]:
        """The changes to each object, by its UID."""
        for change in self.of(Change)[self._in_lives :]:
            self._lives.setdefault(change.uid, []).append(change)
            self._in_lives += 1
        return self._lives

    def standing(self) -> list[Change]:
        """The last change to each object that has not been deleted."""
        last = {change.uid: change for change in self.of(Change)}
        return [change for change in last.values() if change.event != "DELETED"]

    def written(self, *verbs: str) -> set[Identity]:
        """The objects that the target tried to write; with `verbs`, in just those ways."""
        names = {reply.id: reply.name for reply in self.of(Reply)}
        writes = (write for write in self.writes(after=0.0) if not verbs or write.verb in verbs)
        return {
            (write.key, write.namespace, write.name or names.get(write.id, "")) for write in writes
        }

    def in_services(self) -> Iterator[Change]:
        """The changes to what outside services hold. Those after the start are the target's."""
        return (change for change in self.of(Change) if change.in_service)

    def given(self) -> list[Identity]:
        """The objects that the workload wrote, as far as they are known, in order."""
        stepped = (identity for step in self.of(Step) for identity in step.objects)
        return list(dict.fromkeys((*stepped, *(each.identity for each in self.of(UserWrite)))))

    def created(self, subject: str = "") -> list[Change]:
        """How each object that the target created began. `subject` is a resource, or one object."""
        resource, _, name = subject.partition("/")
        applied = {reply.id for reply in self.of(Reply) if reply.stored == 201}
        ours = self.written("create") | {
            w.identity for w in self.writes(after=0.0) if w.id in applied
        }
        return [
            change
            for change in self.of(Change)
            if change.event == "ADDED"
            and resource in ("", change.resource, change.resource.partition(".")[0])
            and name in ("", change.identity[2])
            and change.identity in ours
        ]

    @property
    def ran_every_step(self) -> bool:
        done = all(end.outcome == "done" for end in self.of(StepEnd))
        return done and self.began("rest") is not None

    def ran_only_steps_of(self, baseline: "History") -> bool:
        """Whether each of its writing steps is the baseline's. A scenario or fault may add some."""
        if self.was_hit_by("user"):
            return False
        ours, theirs = ([s.text for s in h.of(Step) if not s.only_waits] for h in (self, baseline))
        return len(ours) <= len(theirs) and all(map(are_alike, ours, theirs))
