"""Bound the memory that many versions of large objects take. The file keeps them all whole."""

import hashlib
from typing import Any

from reconverge.history import deltas
from reconverge.history.records import Change, Phase, Record, Request, StepEnd
from reconverge.history.secrets import DIGEST

TOO_LARGE = "were rewritten with over 8 MB of long texts, of which only the last are compared."
_LONG = 2**14
_BUDGET = 8 * 2**20


class Bulk:
    """Is shown each record in order.

    Once a history holds 8 MB of long texts that have been replaced, each further one is abridged
    as it is replaced. An object's first and last versions stay whole, and those at the end of a
    step or a phase.
    """

    def __init__(self) -> None:
        self.abridged: set[str] = set()
        """The resources of which some version is no longer whole."""
        self._latest: dict[deltas.Place, Record] = {}
        self._replaceable: set[deltas.Place] = set()
        self._spent = 0

    def see(self, record: Record, *, is_large: bool) -> None:
        if isinstance(record, StepEnd | Phase):
            self._replaceable.clear()
        if not is_large or not (found := deltas.place_of(record)):
            return
        place, field = found
        earlier, self._latest[place] = self._latest.get(place), record
        if not earlier:
            return
        replaced: list[str] = []
        old = getattr(earlier, field)
        setattr(record, field, _sharing(old, getattr(record, field), replaced))
        self._spent += sum(map(len, replaced))
        if replaced and self._spent > _BUDGET and place in self._replaceable:
            setattr(earlier, field, _abridged(old, set(map(id, replaced))))
            if isinstance(record, Change):
                self.abridged.add(record.resource)
        if isinstance(record, Request) or (isinstance(record, Change) and record.event != "ADDED"):
            self._replaceable.add(place)
        else:
            self._replaceable.discard(place)


def too_large(resources: set[str]) -> str:
    """Why a contract that reads each version of these cannot be judged."""
    return f"{', '.join(sorted(resources))} {TOO_LARGE}"


def _sharing(old: Any, new: Any, replaced: list[str]) -> Any:
    """`new`, made of `old`'s own parts where they are the same. Note the long texts that go."""
    if isinstance(old, str) and len(old) > _LONG and old != new:
        replaced.append(old)
    if isinstance(old, dict) and isinstance(new, dict):
        new = {key: _sharing(old.get(key), item, replaced) for key, item in new.items()}
    elif isinstance(old, list) and isinstance(new, list):
        pairs = zip(old, new, strict=False)
        new = [*(_sharing(a, b, replaced) for a, b in pairs), *new[len(old) :]]
    return old if deltas.is_same(old, new) else new


def _abridged(value: Any, replaced: set[int]) -> Any:
    """It keeps the digests of secrets, so that a leak still shows."""
    if isinstance(value, dict):
        return {key: _abridged(item, replaced) for key, item in value.items()}
    if isinstance(value, list):
        return [_abridged(item, replaced) for item in value]
    if id(value) not in replaced:
        return value
    digest = hashlib.sha256(value.encode(errors="backslashreplace")).hexdigest()[:12]
    return " ".join(["(a long text, abridged)", digest, *dict.fromkeys(DIGEST.findall(value))])
