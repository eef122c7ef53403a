"""What a failure looks like, without what differs each time that it shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from reconverge.judge.contracts.outcome import ContractViolation
from reconverge.judge.contracts.same_end_state import SameEndState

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

    @property
    def text(self) -> str:
        return " ".join([self.wording, self.place, *sorted(self.reasons)])

    def is_within(self, other: "Symptom") -> bool:
        ours, theirs = (
            (symptom.contract, symptom.wording, symptom.place) for symptom in (self, other)
        )
        return ours == theirs and self.reasons <= other.reasons


def of(violations: Sequence[ContractViolation]) -> list[Symptom]:
    """Another end state mostly follows from another violation, and is then left out."""
    telling = [
        violation for violation in violations if violation.contract != SameEndState.name
    ] or violations
    # A missed deadline comes last, as it may turn out to be no bug.
    return sorted(dict.fromkeys(map(_symptom, telling)), key=lambda symptom: bool(symptom.allowed))


def _symptom(violation: ContractViolation) -> Symptom:
    place = _VARYING.sub("", f"{violation.object} {violation.field}")
    began, due = violation.deadline or (0.0, 0.0)
    reasons = frozenset(violation.reason.split())
    return Symptom(violation.contract, violation.wording, place, reasons, due - began)
