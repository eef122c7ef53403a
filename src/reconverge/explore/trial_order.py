"""Which plans the next trial gets."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from reconverge.explore import ranks
from reconverge.explore.derived_plans import DerivedPlan
from reconverge.faults.watch import WatchHold

# After a shared trial that took longer, no more plans share one. Each crash may cost a lease.
_LONG = 45.0

_Kind = tuple[str, str]
"""A workload, and a kind of plan."""


@dataclass(frozen=True)
class _Offer:
    plans: list[DerivedPlan]
    place: tuple[float, str]
    decides_many: bool


class TrialOrder:
    """Best rank first, with the kinds taking turns.

    Shared trials go ahead by how many plans they decide. Most known bugs take a plan that runs
    alone, so those get at least every other trial.
    """

    def __init__(self, seed: int) -> None:
        self.shares = False
        """Whether plans may share a trial."""
        self._seed = seed
        self._waiting: dict[str, DerivedPlan] = {}
        self._places: dict[str, tuple[float, str]] = {}
        """Each plan's place within its kind, by its key."""
        self._followers: Counter[str] = Counter()
        self._alone: set[str] = set()
        self._trials: Counter[_Kind] = Counter()
        self._rooms: dict[_Kind, int] = {}
        self._last_decided_many = False
        self._under_way: dict[str, _Kind] = {}
        """The shared trials that have not ended, by the key of one of their plans."""

    def add(self, derived: DerivedPlan, rank: int | None = None) -> None:
        """With `rank`, it has that in place of its own."""
        # The trials that its kind has had so far do not count against a plan that comes late.
        place = (derived.rank if rank is None else rank) - self._steps_down(derived)
        self._places[derived.key] = place, self.tie_breaker(derived)
        self._waiting[derived.key] = derived

    def tie_breaker(self, derived: DerivedPlan) -> str:
        return hashlib.sha256(f"{self._seed} {derived.key}".encode()).hexdigest()

    def count_followers(self, plans: Iterable[DerivedPlan]) -> None:
        """These may be implied, which adds to the worth of the plans that they follow."""
        self._followers.update(each.follows for each in plans)

    def put_back(self, derived: DerivedPlan, *, alone: bool = False) -> None:
        """A shared trial did not decide it. With `alone`, it shares no other."""
        self.keep_alone([derived] * alone)
        self._waiting[derived.key] = derived

    def keep_alone(self, plans: Iterable[DerivedPlan]) -> None:
        self._alone |= {each.key for each in plans}

    @property
    def left(self) -> list[DerivedPlan]:
        return sorted(self._waiting.values(), key=lambda each: self._places[each.key])

    def take(self) -> list[DerivedPlan]:
        """The plans of the next trial. Empty if none is waiting."""
        groups: dict[tuple[_Kind, bool], list[DerivedPlan]] = defaultdict(list)
        for derived in self.left:
            can_share = self.shares and derived.company > 1 and derived.key not in self._alone
            groups[_kind(derived), can_share].append(derived)
        offers = [
            self._offer(_companions(plans, self._room(plans[0])) if can_share else plans[:1])
            for (_, can_share), plans in groups.items()
        ]
        if not offers:
            return []
        best = min(offers, key=lambda o: (o.decides_many and self._last_decided_many, o.place))
        self._last_decided_many = best.decides_many
        self.count_trial(best.plans[0])
        self._under_way |= {best.plans[0].key: _kind(best.plans[0])} if best.decides_many else {}
        return [self._waiting.pop(each.key) for each in best.plans]

    def count_trial(self, derived: DerivedPlan) -> None:
        """Its kind has had one more turn."""
        self._trials[_kind(derived)] += 1

    def note_end(self, plans: list[DerivedPlan], seconds: float, *, failed: bool) -> None:
        """Fewer plans of a kind share a trial where they fail, and more where they do not."""
        for derived in plans:
            self._under_way.pop(derived.key, None)
        first, room = plans[0], self._room(plans[0])
        if first.company > 1 and (failed or seconds < _LONG):
            self._rooms[_kind(first)] = (
                max(1, room // 2) if failed else min(2 * room, first.company)
            )

    def _room(self, derived: DerivedPlan) -> int:
        return self._rooms.get(_kind(derived), min(derived.company, max(2, derived.company // 2)))

    def _steps_down(self, derived: DerivedPlan) -> float:
        return self._trials[_kind(derived)] / ranks.TRIALS_A_STEP

    def _offer(self, plans: list[DerivedPlan]) -> _Offer:
        place, tie_breaker = self._places[plans[0].key]
        # Holds take turns in a trial, so that only a few of them fire.
        decides_many = len(plans) > 1 and WatchHold.inject not in plans[0].injected
        followers = [self._followers[each.key] for each in plans]
        if decides_many:
            place -= math.log(len(plans) + sum(followers), ranks.PLANS_A_STEP)
            place += ranks.FIRST_OF_ITS_KIND * (not self._trials[_kind(plans[0])])
            # One that is under way may yet show that these would fail too.
            place += list(self._under_way.values()).count(_kind(plans[0]))
        elif self.shares and followers[0] >= ranks.PLANS_A_STEP:
            place += ranks.IMPLIES_MANY
        return _Offer(plans, (place + self._steps_down(plans[0]), tie_breaker), decides_many)


def _kind(derived: DerivedPlan) -> _Kind:
    return derived.workload, derived.kind


def _companions(plans: list[DerivedPlan], room: int) -> list[DerivedPlan]:
    """The first plans that make different back-offs grow. Failing that, two on different writes."""
    chosen: dict[str, DerivedPlan] = {}
    for derived in plans:
        chosen.setdefault(derived.back_off or derived.key, derived)
    match = plans[0].faults[0]["match"]
    second = (each for each in plans if each.faults[0]["match"] != match)
    return ([*chosen.values()] if len(chosen) > 1 else [plans[0], *second][:2])[:room]
