"""Questions that can be asked of a history, whether it is saved or still growing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TypeVar

from reconverge.history.classifier import RequestClassifier
from reconverge.history.exchanges import Exchange
from reconverge.history.records import (
    Armed,
    Change,
    Effect,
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
    Skip,
    Step,
    StepEnd,
    Switch,
    Trouble,
    UserWrite,
    WatchEnd,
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
        """From its first hit until it healed; None while it is still active."""
        if self.off is None and self.armed.bounded:
            return self.hits[0], self.hits[-1]
        return self.hits[0], self.off


class History:
    """`records` runs up to the phase `end`. What follows that is kept apart, in `epilogue`."""

    def __init__(self, records: Sequence[Record] = (), *, lacks_its_end: bool = False) -> None:
        self.records: list[Record] = []
        self.epilogue: list[Record] = []
        """The look ahead, the probe of `keeps-listening`, and notes from the clean-up."""
        self.namespaces: tuple[str, ...] = ()
        """The trial's, and those that the user's own suite made. Each run may name them anew."""
        self.exchanges: list[Exchange] = []
        """Each request to the API server up to the end, with its reply."""
        self.open_watches: dict[int, Exchange] = {}
        self._exchanges: dict[int, Exchange] = {}
        self._lives: dict[str, list[Change]] = {}
        self._in_lives = 0
        self._parts: dict[float, History] = {}
        self.abridged: set[str] = set()
        """The resources of which some replaced version is whole only in the file."""
        self._lacks_its_end = lacks_its_end
        self._ended = False
        self._by_kind: dict[type[Record], list[Record]] = {}
        self._later_by_kind: dict[type[Record], list[Record]] = {}
        self._classifier = RequestClassifier()
        for record in records:
            self._append(record)

    def _append(self, record: Record) -> None:
        self._classifier.see(record)
        if isinstance(record, Header):
            self.namespaces = (record.namespace,)
        elif isinstance(record, UserWrite) and record.creates_a_namespace:
            self.namespaces += (record.name,)
        if self._ended:
            self.epilogue.append(record)
            self._later_by_kind.setdefault(type(record), []).append(record)
            return
        self._join(record)
        self.records.append(record)
        self._by_kind.setdefault(type(record), []).append(record)
        self._ended = isinstance(record, Phase) and record.name == "end"

    def _join(self, record: Record) -> None:
        if isinstance(record, Request):
            self._exchanges[record.id] = Exchange(record)
            self.exchanges.append(self._exchanges[record.id])
        elif isinstance(record, Reply | Hit | WatchEnd) and record.id in self._exchanges:
            exchange = self._exchanges[record.id]
            if isinstance(record, Reply):
                exchange.reply = record
                if record.stays_open:
                    self.open_watches[record.id] = exchange
            elif isinstance(record, Hit):
                exchange.was_hit = True
            else:
                self.open_watches.pop(record.id, None)

    def exchange_of(self, request: Request) -> Exchange:
        return self._exchanges[request.id]

    def hide_secrets_in(self, change: Change) -> bool:
        """Return whether there was more to hide. In a saved history there never is."""
        return False

    def afterwards(self, kind: type[R]) -> list[R]:
        """The records of one kind in the epilogue."""
        return [*self._later_by_kind.get(kind, ())]

    @property
    def has_ended(self) -> bool:
        return self._ended

    @property
    def is_cut_short(self) -> bool:
        """Whether it stops before the trial's end, or its file stops before its last record."""
        return self._lacks_its_end or not self._ended

    @property
    def baseline_folders(self) -> list[str]:
        return [*self.header.baselines, *(extra.folder for extra in self.afterwards(ExtraBaseline))]

    def before_trouble(self) -> "History":
        """The part that can be trusted: up to the first trouble in the harness."""
        if not (troubles := self.of(Trouble)):
            return self
        limit = troubles[0].t
        part = History(
            [record for record in self.records if record.t < limit or record is self.header]
        )
        part.abridged = self.abridged
        part.epilogue, part._later_by_kind = self.epilogue, self._later_by_kind
        return part

    def steps(self) -> Iterator[tuple[Step, StepEnd]]:
        """Each step that has ended, with its end."""
        return zip(self.of(Step), self.of(StepEnd), strict=False)

    def settled(self) -> Iterator[tuple[Step, StepEnd]]:
        """Each `settle` step that has ended."""
        return ((step, end) for step, end in self.steps() if step.action == "settle")

    def up_to(self, moment: float) -> "History":
        if moment not in self._parts:
            self._parts[moment] = History([record for record in self.records if record.t <= moment])
        return self._parts[moment]

    def with_its_look_ahead(self) -> "History":
        """As if it ended after its look ahead, or as much of that as there is. Itself if none."""
        if not any(phase.name in ("look ahead", "wait on") for phase in self.afterwards(Phase)):
            return self
        over = next((p.t for p in self.afterwards(Phase) if p.name == "looked ahead"), None)
        until = over or self.epilogue[-1].t
        if until not in self._parts:
            later = (record for record in self.epilogue[:] if record.t <= until)
            longer = History([*self.records[:-1], *later, Phase(t=until, name="end")])
            longer.abridged = self.abridged
            if not over:
                return longer
            self._parts[until] = longer
        return self._parts[until]

    def of(self, kind: type[R]) -> Sequence[R]:
        """The records of one kind, in order."""
        return self._by_kind.setdefault(kind, [])  # type: ignore[return-value]

    @property
    def header(self) -> Header:
        return self.of(Header)[0]

    def began(self, phase: str) -> float | None:
        return next((record.t for record in self.of(Phase) if record.name == phase), None)

    @property
    def work_began(self) -> float:
        """When the first step began, or 0 if none has."""
        return self.began("work") or 0.0

    @property
    def end(self) -> float:
        return self.records[-1].t

    @property
    def last_change(self) -> float:
        """When an object last changed, apart from those that change by themselves."""
        return next(
            (change.t for change in reversed(self.of(Change)) if not change.background), 0.0
        )

    def clock(self, t: float) -> float:
        """A time as reports give it: counted from the first step."""
        return t - self.work_began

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
        lasted *= max((f.armed.back_off for f in self.firings() if f.hits), default=1.0)
        patience = sum(header.patience for header in self.of(Header))
        return self.after(max(since, reached), timeout + lasted + patience)

    def after(self, moment: float, seconds: float) -> float:
        """When the target has had so many seconds, with those that it slept in a skip.

        If it woke, it may have been waiting for the wall clock. That skip then counts only if the
        time was up before it woke.
        """
        due = moment + seconds
        for skip in (skip for skip in self.of(Skip) if moment <= skip.since):
            if skip.slept_through and skip.t < due:
                due = max(skip.t, due - skip.seconds)
            elif skip.since < due <= skip.since + skip.slept:
                due = skip.since
        return due

    def on_its_clock(self, began: float, ended: float) -> float:
        """The seconds between two moments, as the target's own timers count them."""
        skips = (*self.of(Skip), *self.afterwards(Skip))
        return ended - began + sum(skip.seconds for skip in skips if began <= skip.since <= ended)

    def fired(self, *effects: Effect) -> list[Firing]:
        """The faults with one of these effects that have fired."""
        return [
            firing for firing in self.firings() if firing.hits and firing.armed.effect in effects
        ]

    @property
    def was_hindered(self) -> bool:
        """Whether a fault has fired that is more than further writes of the user's."""
        return any(firing.hits and firing.armed.effect != "adds" for firing in self.firings())

    def detours(self) -> list[tuple[float, float]]:
        """For each change that the user undid: when it was made, and when it was taken back."""
        found = []
        for firing in self.fired("undoes"):
            writes = [w.t for w in self.of(UserWrite) if w.t <= (firing.off or self.end)]
            found.append((firing.hits[0], max([firing.hits[0], *writes])))
        return found

    @property
    def replicas(self) -> list[Replica]:
        """The target's, as far as they have started."""
        return list(dict.fromkeys(event.replica for event in self.of(Lifecycle)))

    @property
    def leaders(self) -> set[Replica]:
        """Those that hold a leader lock, as far as the history goes."""
        return self._classifier.elections.leaders

    @property
    def leader_locks(self) -> set[Identity]:
        """Those of the target's Leases and locks that it elects a leader with."""
        return self._classifier.elections.locks

    @property
    def deposed(self) -> list[tuple[Replica, float]]:
        """Each running replica that lost its last leader lock to another, and when."""
        return self._classifier.elections.deposed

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

    def written_by_target(self) -> set[Identity]:
        """The objects that the target wrote or tried to."""
        return {exchange.identity for exchange in self.exchanges if exchange.request.writes}

    def in_services(self) -> Iterator[Change]:
        """The changes to what outside services hold. Those after the start are the target's."""
        return (change for change in self.of(Change) if change.in_service)

    def written_by_user(self) -> list[Identity]:
        """The objects that the workload wrote, as far as they are known, in order."""
        stepped = (identity for step in self.of(Step) for identity in step.objects)
        return list(dict.fromkeys((*stepped, *(write.identity for write in self.of(UserWrite)))))

    def created(self, subject: str = "") -> list[Change]:
        """How each object that the target created began. `subject` is a resource, or one object.

        An object is known by the UID in the reply. Without one, it is the next of that name.
        """
        uids, unanswered = set(), defaultdict(list)
        for exchange in self.exchanges:
            if exchange.may_have_created and exchange.reply and exchange.reply.uid:
                uids.add(exchange.reply.uid)
            elif exchange.may_have_created:
                unanswered[exchange.identity].append(exchange.request.t)
        resource, _, name = subject.partition("/")
        found = []
        for change in (change for change in self.of(Change) if change.event == "ADDED"):
            asked = unanswered.get(change.identity) if unanswered else None
            if asked and asked[0] <= change.t:
                uids.add(change.uid)
                asked[:] = [moment for moment in asked if moment > change.t]
            is_wanted = resource in ("", change.resource, change.plural)
            if change.uid in uids and is_wanted and name in ("", change.identity[2]):
                found.append(change)
        return found

    def children_named(self, subject: str) -> Iterator[Change]:
        """Like `created`, for resource/name with a name in which `*` is any text."""
        resource, _, name = subject.partition("/")
        return (child for child in self.created(resource) if fnmatchcase(child.identity[2], name))

    @property
    def ran_every_step(self) -> bool:
        done = all(end.outcome == "done" for end in self.of(StepEnd))
        return done and self.began("rest") is not None

    def did_the_work_of(self, baseline: "History") -> bool:
        """Whether its user's writes are the baseline's, as far as it got.

        A scenario or a fault may have added some.
        """
        (our_steps, our_faults), (steps, faults) = self._users_work(), baseline._users_work()
        if len(our_steps) > len(steps) or len(our_faults) != len(faults):
            return False
        return all(map(are_alike, our_steps + our_faults, steps[: len(our_steps)] + faults))

    def _users_work(self) -> tuple[list[str], list[str]]:
        steps = (step.text for step in self.of(Step) if not step.only_waits)
        faults = (firing.armed.text for firing in self.fired("adds"))
        return list(map(self.without_namespaces, steps)), list(map(self.without_namespaces, faults))

    def without_namespaces(self, text: str) -> str:
        """With placeholders for the namespaces that each run names anew."""
        for number, namespace in enumerate(self.namespaces):
            placeholder = f"{{namespace {number + 1}}}" if number else "{namespace}"
            text = text.replace(namespace, placeholder) if namespace else text
        return text
