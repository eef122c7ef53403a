"""A plan that has been thought of, and the order in which such plans are tried."""

import functools
import hashlib
import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from reconverge.base import documents
from reconverge.base.files import slug
from reconverge.faults.plan import NONE, Plan

Spec = dict[str, Any]
"""A fault, as a plan file has it."""

# How many plans of one kind count for as much as one step down in rank.
_PER_RANK = 6


@dataclass(frozen=True)
class Idea:
    workload: str
    kind: str
    faults: tuple[Spec, ...]
    rank: int = 0
    """0 for those most likely to show a bug."""

    @functools.cached_property
    def key(self) -> str:
        text = json.dumps([self.workload, self.faults], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    @functools.cached_property
    def plan(self) -> Plan:
        name = slug(f"{self.kind}-{self.key}") if self.faults else NONE
        return documents.build(Plan, {"name": name, "faults": self.faults}, "a derived plan")

    @property
    def text(self) -> str:
        return ", then ".join(fault.describe() for fault in self.plan.faults) or "no fault"

    @property
    def places(self) -> set[str]:
        """What its faults act on. Failures that look alike but differ in this are kept apart."""
        return {_place(fault) for fault in self.faults}

    def having(self, faults: Iterable[Spec]) -> "Idea":
        return Idea(self.workload, self.kind, tuple(faults), self.rank)


def _place(fault: Spec) -> str:
    match = fault.get("match", {})
    if fault["inject"] == "delete":
        return "deletion"
    if fault["inject"].startswith("registry"):
        return f"registry {match.get('repository')}"
    if fault["inject"].startswith("watch"):
        # All others leave a cache stale for a time. A dead watch asks something else of a client.
        what = "dead watch" if fault["inject"] == "watch-silent" else "events"
        return f"{what} {match.get('resource')}"
    verbs = match.get("verb", ())
    reads = {*([verbs] if isinstance(verbs, str) else verbs)} & {"get", "list", "watch"}
    return f"{'reads' if reads else 'writes'} {match.get('resource')}"


class Agenda:
    """The likeliest first, while each kind of plan gets its turn."""

    def __init__(self, seed: int, done: Iterable[str] = ()) -> None:
        self.every: list[Idea] = []
        """Whether taken yet or not."""
        self._seed = seed
        self._seen = set(done)
        self._heap: list[tuple[float, str, Idea]] = []
        self._waiting: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)

    def add(self, ideas: Iterable[Idea]) -> None:
        fresh = {idea.key: idea for idea in ideas if idea.key not in self._seen}
        self._seen |= fresh.keys()
        self.every += fresh.values()
        for idea in sorted(fresh.values(), key=lambda idea: (idea.rank, self._lot(idea))):
            # A likely plan that is thought of late does not queue behind the unlikely ones.
            ranks = self._waiting[idea.workload, idea.kind]
            turn = sum(count for rank, count in ranks.items() if rank <= idea.rank)
            ranks[idea.rank] += 1
            heapq.heappush(self._heap, (idea.rank + turn / _PER_RANK, self._lot(idea), idea))

    def take(self) -> Idea | None:
        if not self._heap:
            return None
        idea = heapq.heappop(self._heap)[2]
        self._waiting[idea.workload, idea.kind][idea.rank] -= 1
        return idea

    @property
    def left(self) -> list[Idea]:
        return [entry[2] for entry in sorted(self._heap)]

    def _lot(self, idea: Idea) -> str:
        return hashlib.sha256(f"{self._seed} {idea.key}".encode()).hexdigest()
