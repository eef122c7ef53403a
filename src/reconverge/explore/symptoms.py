"""What a failure looks like, without what differs each time that it shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reconverge.contracts.contract import Break
from reconverge.contracts.same_end_state import SameEndState

_VARYING = re.compile(r"-[a-z0-9]{5,10}\b(?:-[a-z0-9]{5}\b)?|\d+(?:\.\d+)?|after (step|the last).*")
_REASON = re.compile(r"\b((?<==False )\w+|(?:[A-Z][a-z]+){2,})\b(?!\.\.\.)")


@dataclass(frozen=True)
class Symptom:
    contract: str
    sentence: str
    reasons: frozenset[str]
    """Those that the object, or the write, gave."""

    def is_within(self, other: "Symptom") -> bool:
        alike = (self.contract, self.sentence) == (other.contract, other.sentence)
        return alike and self.reasons <= other.reasons


def of(breaks: Sequence[Break]) -> list[Symptom]:
    """Another end state mostly follows from another break, and then says nothing of its own."""
    telling = [broken for broken in breaks if broken.contract != SameEndState.name] or breaks
    return list(map(_symptom, telling))


def _symptom(broken: Break) -> Symptom:
    facts = dict(reversed(broken.facts))
    where = re.split(r" is |: ", facts.get("differs", ""))[0]
    state = " ".join(facts.get(label, "") for label in ("last status", "status", "it sent"))
    sentence = _VARYING.sub("", f"{broken.sentence} {where}").strip()
    return Symptom(broken.contract, sentence, frozenset(_REASON.findall(state)))
