"""The plans that are still to be tried, in their order, and those that need not be."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set

from reconverge.explore import ranks
from reconverge.explore.derived_plans import DerivedPlan

# How many trials of one kind count for as much as one step down in rank.
_PER_RANK = 6
_QUEUED = "queued"

_Entry = tuple[float, str, DerivedPlan]


class PlanQueue:
    """Best rank first, with the kinds taking turns.

    A plan that `follows` another is held back until that one's verdict is known.
    """

    def __init__(
        self, seed: int, done: Mapping[str, str] | None = None, *, short_cuts: bool = True
    ) -> None:
        """`done` has the verdict of each plan that an earlier search ran, by its key."""
        self.short_cuts = short_cuts
        self.every: list[DerivedPlan] = []
        """Every plan that was added, whether it has been taken or not."""
        self.implied: list[DerivedPlan] = []
        """Those that other plans' trials have decided."""
        self._seed = seed
        self._verdicts = dict(done or {})
        self._heap: list[_Entry] = []
        self._held: list[DerivedPlan] = []
        self._samples: dict[str, list[str]] = defaultdict(list)
        """For each value of `like`, the keys of the plans that are run to stand for the others."""
        self._changed: dict[str, Set[str]] = {}
        """The resources that changed before a plan's faults had healed, by its key."""
        self._places: dict[str, float] = {}
        """Where each plan stood when it was last taken, by its key."""
        self._reached = 0.0
        self._no_findings: set[str] = set()
        self._shares = False
        self._alone: set[str] = set()
        self._waiting: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)

    def add(self, derived_plans: Iterable[DerivedPlan]) -> None:
        fresh = {each.key: each for each in derived_plans if each.key not in self._verdicts}
        self._verdicts |= dict.fromkeys(fresh, _QUEUED)
        self.every += fresh.values()
        for derived in sorted(
            fresh.values(), key=lambda each: (each.rank, self._tie_breaker(each))
        ):
            if derived.follows and self.short_cuts:
                self._held.append(derived)
            else:
                self._push(derived)
        self._review()

    def share_trials(self) -> None:
        """From now on a plan may have companions, which brings its turn forward."""
        self._shares = self.short_cuts
        for derived in list(iter(self.take, None)):
            self._push(derived)

    def take(self) -> DerivedPlan | None:
        if not self._heap:
            return None
        self._reached = self._heap[0][0]
        return self._taken(heapq.heappop(self._heap))

    def take_companions(self, first: DerivedPlan, most: int) -> list[DerivedPlan]:
        """The best plans that can share a trial with `first`."""

        def can_share(other: DerivedPlan) -> bool:
            is_alike = (other.workload, other.kind) == (first.workload, first.kind)
            return is_alike and self._company(other) > 1

        if not can_share(first):
            return []
        chosen = heapq.nsmallest(most, (entry for entry in self._heap if can_share(entry[2])))
        keys = {entry[2].key for entry in chosen}
        self._heap = sorted(entry for entry in self._heap if entry[2].key not in keys)
        return list(map(self._taken, chosen))

    def put_back(self, derived: DerivedPlan, *, alone: bool) -> None:
        """A shared trial did not decide it. With `alone`, it shares no other."""
        self._alone |= {derived.key} if alone else set()
        self._push(derived)

    def put_off(self, derived: DerivedPlan) -> None:
        """It gave way in a shared trial. It keeps its place, but other kinds go first."""
        self._push(derived, max(self._places[derived.key], self._reached + 1 / _PER_RANK))

    def keep_apart(self, failed: DerivedPlan) -> None:
        """Other faults on the same request may well fail too, and would spoil a shared trial."""
        matches = [fault.get("match") for fault in failed.faults]
        self._alone |= {
            each.key
            for each in self.every
            if each.company > 1 and each.faults[0].get("match") in matches
        }

    def _company(self, derived: DerivedPlan) -> int:
        return derived.company if self._shares and derived.key not in self._alone else 1

    def note(self, derived: DerivedPlan, verdict: str, changed: Set[str] | None = None) -> None:
        """`changed` has the resources that changed before its faults had healed."""
        self._verdicts[derived.key] = verdict
        self._changed |= {} if changed is None else {derived.key: changed}
        self._review()

    def note_no_finding(self, failed: DerivedPlan) -> None:
        """Its failure was not confirmed, or does not count. So it implies nothing after all."""
        self._no_findings.add(failed.key)
        self._held += [each for each in self.implied if each.follows == failed.key]
        self.implied = [each for each in self.implied if each.follows != failed.key]
        self._review()

    @property
    def left(self) -> list[DerivedPlan]:
        return [*(entry[2] for entry in sorted(self._heap)), *self._held]

    def _review(self) -> None:
        held, self._held = self._held, []
        # Where the usual error failed, an unusual one would too, so it is no sample of the others.
        for derived in sorted(held, key=lambda each: self._verdicts.get(each.follows) == "failed"):
            followed = self._verdicts.get(derived.follows)
            samples = {self._verdicts[key] for key in self._samples[derived.like]}
            if followed == _QUEUED:
                self._held.append(derived)
            elif not self._may_be_implied(derived) or "failed" in samples:
                self._push(derived)
            elif not derived.like or "passed" in samples:
                self.implied.append(derived)
            elif _QUEUED in samples:
                self._held.append(derived)
            elif followed != "failed":
                self._samples[derived.like].append(derived.key)
                self._push(derived, ranks.SAMPLE)
            elif any(each.like == derived.like for each in self._held):
                self._held.append(derived)
            else:
                self._push(derived)

    def _may_be_implied(self, derived: DerivedPlan) -> bool:
        followed, resource = self._verdicts.get(derived.follows), derived.unless_changes
        if resource and resource in self._changed.get(derived.follows, {resource}):
            return False
        if followed == "failed":
            return bool(derived.like) and derived.follows not in self._no_findings
        return followed in ("passed", "known-bug")

    def _push(self, derived: DerivedPlan, rank: float | None = None) -> None:
        """With `rank`, it has that in place of its own, and waits for no turn."""
        # Count only plans of its rank or better, so that a late good plan is not kept waiting.
        waiting = self._waiting[derived.workload, derived.kind]
        turn = sum(count for rank, count in waiting.items() if rank <= derived.rank)
        waiting[derived.rank] += 1
        company = self._company(derived)
        if company > 1 and "watch-hold" in derived.injected:
            company = 1  # Holds take turns in a trial, so that only a few of them fire.
        place = derived.rank + ranks.SHARES_A_TRIAL * (company > 1) + turn / company / _PER_RANK
        place = place if rank is None else rank
        heapq.heappush(self._heap, (place, self._tie_breaker(derived), derived))

    def _taken(self, entry: _Entry) -> DerivedPlan:
        derived = entry[2]
        self._places[derived.key] = entry[0]
        self._waiting[derived.workload, derived.kind][derived.rank] -= 1
        return derived

    def _tie_breaker(self, derived: DerivedPlan) -> str:
        return hashlib.sha256(f"{self._seed} {derived.key}".encode()).hexdigest()
