"""What a contract makes of a history. A violation is data, and its sentence is made from that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from dataclasses import field as default
from typing import Any, Literal, NamedTuple, Self

from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.history.timeline import name_of
from reconverge.judge.compare.excuses import Excuse

Status = Literal["held", "broken", "unknown", "not applicable"]
Fact = tuple[str, str]
"""A label and a line of evidence."""


class ObjectRef(NamedTuple):
    resource: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""

    @classmethod
    def of(cls, change: Change) -> Self:
        return cls(*change.identity, change.uid)

    @property
    def plural(self) -> str:
        return self.resource.partition(".")[0]

    def __str__(self) -> str:
        return "/".join(filter(None, (self.plural, self.name)))


@dataclass(frozen=True)
class ContractViolation:
    """One way in which a contract was broken."""

    contract: str
    wording: str
    """A template, with places for `object`, `field`, `expected`, `actual` and each of `details`."""
    object: ObjectRef = default(default_factory=ObjectRef)
    field: str = ""
    expected: str = ""
    actual: str = ""
    reason: str = ""
    """The reasons that the object's conditions, or those of the write, gave."""
    last_reply: str = ""
    """The target's last request that bears on it, with its answer: `patch widgets/one 422 ...`."""
    time: float | None = None
    """When it first shows."""
    evidence: tuple[Fact, ...] = ()
    details: Mapping[str, Any] = default(default_factory=dict)
    deadline: tuple[float, float] | None = None
    """For a missed deadline, when its clock started and ran out. A slow machine may excuse it."""
    rests_on_fault: bool = False
    """Whether it proves nothing unless every fault fired."""
    may_be_chance: bool = False
    """Whether more baselines might show the same without a fault."""
    ignore: str = ""
    """The entry for its contract's `ignore` that would let it pass."""

    @property
    def sentence(self) -> str:
        own = {key: getattr(self, key) for key in ("object", "field", "expected", "actual")}
        return self.wording.format(**own, **self.details)

    @property
    def text(self) -> str:
        """All of it on one line. A known bug's `symptom` is looked for in this."""
        facts = (f"{label}: {text}." for label, text in self.evidence)
        return " ".join([f"{self.contract}: {self.sentence}", *facts])


@dataclass(frozen=True)
class Outcome:
    status: Status
    violations: tuple[ContractViolation, ...] = ()
    """If the status is `unknown`, these were seen but are not proved."""
    reason: str = ""
    """Why it is unknown or not applicable."""
    excused: tuple[Excuse, ...] = ()
    """What it saw and let pass."""

    @classmethod
    def of(cls, violations: Iterable[ContractViolation], excused: Iterable[Excuse] = ()) -> Self:
        found = tuple(violations)
        return cls("broken" if found else "held", found, excused=tuple(excused))

    @classmethod
    def unknown(cls, reason: str) -> Self:
        return cls("unknown", reason=reason)

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls("not applicable", reason=reason)


HELD = Outcome("held")
ENDED_EARLY = Outcome.unknown("the trial ended before its deadline.")


def first_shown(history: History, change: Change) -> Fact:
    where = f"{name_of(change)} {change.event}"
    where += "" if change.in_service else f" at resourceVersion {change.version or None}"
    return shown_at(history, change.t, where)


def shown_at(history: History, t: float, what: str) -> Fact:
    return "first shown", f"{history.clock(t):.1f} s, {what}"
