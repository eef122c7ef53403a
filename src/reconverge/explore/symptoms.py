"""What a failure looks like, without what differs each time that it shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from reconverge.contracts.outcome import ObjectRef, Violation
from reconverge.contracts.same_end_state import SameEndState
from reconverge.history.history import History
from reconverge.history.records import Change, UserWrite
from reconverge.kube import conditions

# The generated part of a name, and any number.
_VARYING = re.compile(r"-[a-z0-9]{5,10}\b(?:-[a-z0-9]{5}\b)?|\d+(?:\.\d+)?")


@dataclass(frozen=True)
class Symptom:
    contract: str
    wording: str
    place: str
    """The object and the field."""
    reasons: frozenset[str]
    """Those that the object, or the write, gave."""
    allowed: float = field(default=0.0, compare=False)
    """If it is a missed deadline, how many seconds that allowed."""
    is_an_answer: bool = field(default=False, compare=False)
    """Whether it is a condition that the target set on an object after the user's last edit."""

    @property
    def text(self) -> str:
        return " ".join([self.wording, self.place, *sorted(self.reasons)])

    def is_within(self, other: "Symptom") -> bool:
        ours, theirs = ((each.contract, each.wording, each.place) for each in (self, other))
        return ours == theirs and self.reasons <= other.reasons


def of(violations: Sequence[Violation], history: History | None = None) -> list[Symptom]:
    """Another end state mostly follows from another violation, and is then left out."""
    telling = [each for each in violations if each.contract != SameEndState.name] or violations
    # A missed deadline comes last, as it may turn out to be no bug.
    return sorted(every(telling, history), key=lambda each: bool(each.allowed))


def every(violations: Sequence[Violation], history: History | None = None) -> list[Symptom]:
    return list(dict.fromkeys(_symptom(each, history or History()) for each in violations))


def _symptom(violation: Violation, history: History) -> Symptom:
    place = _VARYING.sub("", f"{violation.object} {violation.field}")
    began, due = violation.deadline or (0.0, 0.0)
    reasons = frozenset(violation.reason.split())
    is_an_answer = any(_answers(violation, each, history) for each in history.of(UserWrite)[-1:])
    return Symptom(violation.contract, violation.wording, place, reasons, due - began, is_an_answer)


def _answers(violation: Violation, edit: UserWrite, history: History) -> bool:
    versions = [change for change in history.of(Change) if change.identity == edit.identity]
    if not versions or violation.object != ObjectRef.of(versions[-1]):
        return False

    def said(change: Change) -> list[tuple[object, ...]]:
        return [
            (each.get("status"), each.get("reason"), each.get("message"))
            for each in conditions.conditions_of(change.object)
            if violation.field.startswith(f".status.conditions[{each.get('type')}]")
        ]

    before = [said(change) for change in versions if change.t < edit.t]
    return said(versions[-1]) not in [[], *before[-1:]]
