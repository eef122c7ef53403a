"""What a failure looks like, without what differs each time that it shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reconverge.contracts.outcome import Violation
from reconverge.contracts.same_end_state import SameEndState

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

    def is_within(self, other: "Symptom") -> bool:
        ours, theirs = ((each.contract, each.wording, each.place) for each in (self, other))
        return ours == theirs and self.reasons <= other.reasons


def of(violations: Sequence[Violation]) -> list[Symptom]:
    """Another end state mostly follows from another violation, and is then left out."""
    telling = [each for each in violations if each.contract != SameEndState.name] or violations
    return list(dict.fromkeys(map(_symptom, telling)))


def _symptom(violation: Violation) -> Symptom:
    place = _VARYING.sub("", f"{violation.object} {violation.field}")
    return Symptom(
        violation.contract, violation.wording, place, frozenset(violation.reason.split())
    )
