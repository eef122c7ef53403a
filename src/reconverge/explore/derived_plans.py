"""A plan that was derived from the baselines, and the order in which such plans are tried."""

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
class DerivedPlan:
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

    def having(self, faults: Iterable[Spec]) -> "DerivedPlan":
        return DerivedPlan(self.workload, self.kind, tuple(faults), self.rank)


def _place(fault: Spec) -> str:
    match = fault.get("match", {})
    if fault["inject"] == "delete":
        return "deletion"
    if service := fault.get("service") or match.get("service"):
        return f"service {service}"
    if fault["inject"].startswith("registry"):
        return f"registry {match.get('repository')}"
    if fault["inject"].startswith("watch"):
        # The other watch faults all make a cache stale. A silent watch tests time-outs instead.
        what = "dead watch" if fault["inject"] == "watch-silent" else "events"
        return f"{what} {match.get('resource')}"
    verbs = match.get("verb", ())
    reads = {*([verbs] if isinstance(verbs, str) else verbs)} & {"get", "list", "watch"}
    return f"{'reads' if reads else 'writes'} {match.get('resource')}"


class PlanQueue:
    """The plans that are still to be tried: best rank first, with the kinds taking turns."""

    def __init__(self, seed: int, done: Iterable[str] = ()) -> None:
        self.every: list[DerivedPlan] = []
        """Every plan that was added, whether it has been taken or not."""
        self._seed = seed
        self._seen = set(done)
        self._heap: list[tuple[float, str, DerivedPlan]] = []
        self._waiting: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)

    def add(self, derived_plans: Iterable[DerivedPlan]) -> None:
        fresh = {derived.key: derived for derived in derived_plans if derived.key not in self._seen}
        self._seen |= fresh.keys()
        self.every += fresh.values()
        for derived in sorted(
            fresh.values(), key=lambda derived: (derived.rank, self._tie_breaker(derived))
        ):
            # Count only plans of its rank or better, so that a late good plan is not kept waiting.
            ranks = self._waiting[derived.workload, derived.kind]
            turn = sum(count for rank, count in ranks.items() if rank <= derived.rank)
            ranks[derived.rank] += 1
            heapq.heappush(
                self._heap, (derived.rank + turn / _PER_RANK, self._tie_breaker(derived), derived)
            )

    def take(self) -> DerivedPlan | None:
        if not self._heap:
            return None
        derived = heapq.heappop(self._heap)[2]
        self._waiting[derived.workload, derived.kind][derived.rank] -= 1
        return derived

    @property
    def left(self) -> list[DerivedPlan]:
        return [entry[2] for entry in sorted(self._heap)]

    def _tie_breaker(self, derived: DerivedPlan) -> str:
        return hashlib.sha256(f"{self._seed} {derived.key}".encode()).hexdigest()
