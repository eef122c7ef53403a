"""From one failed trial to a finding: confirmed, made certain, and shrunk.

Shrinking drops faults, but shortens none: a fault that is barely long enough shows a bug only
some of the time.
"""

import asyncio
import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator

from reconverge.base import progress
from reconverge.base.errors import HarnessError
from reconverge.explore import healing
from reconverge.explore.engine import Engine, TrialOfPlan
from reconverge.explore.findings import SuspectedBug
from reconverge.explore.plans.derived_plan import DerivedPlan, Spec
from reconverge.explore.plans.pairs import Recoveries
from reconverge.explore.search_writer import SearchWriter
from reconverge.trial.case import Case
from reconverge.trial.pool import Lane, OutOfTimeError, TrialJob

# A plan that fails twice, beside a trial without it that does not, is the cause.
_PROOF = 2
# After a plan that failed only at times, one more shows that the next was not lucky too.
_CERTAIN = 3
_MOST_TRIES_WITHOUT_A_FAULT = 10
_MOST_ADDITIONS = 6
_LONGEST = 24.0


@dataclasses.dataclass
class Confirmation:
    """Works on one suspected bug, and saves each step's result, as the budget may end at any."""

    engine: Engine
    writer: SearchWriter
    case: Case
    recoveries: Recoveries | None
    """None if the workload has no baselines."""
    suspect: SuspectedBug

    async def run(self) -> TrialOfPlan | None:
        """If a trial with no fault shows the same symptom, return it, to be looked into instead."""
        suspect = self.suspect
        if not suspect.derived.faults:
            await self._confirm_without_a_fault()
            return None
        if await self._is_one_more_slow_one():
            return None
        control, is_certain = await asyncio.gather(
            self.engine.try_out(suspect.derived.having(()), self.case, "first"),
            self._always(suspect.derived, _PROOF, "first"),
        )
        is_certain = is_certain or self._take_a_steady_symptom()
        if control.verdict == "inconclusive" or control.shows(suspect.symptom):
            suspect.dismissed, suspect.needs_no_fault = True, control.shows(suspect.symptom)
            return control if suspect.needs_no_fault else None
        if not is_certain and not await self._make_certain():
            await self.engine.try_out(suspect.derived, self.case, "refine")
            if len(self._replays(suspect.derived)[0]) < _PROOF:
                suspect.dismissed = True
                return None
        self._confirm()
        # Whether it is only slow is found out even after the budget's end.
        with contextlib.suppress(OutOfTimeError):
            while fewer := await self._fewer(suspect.derived):
                suspect.derived = fewer
            suspect.shrunk = True
            self.writer.save()
        if not (self.writer.progress.merge(suspect) or suspect.healing):
            await self._find_what_heals()
        return None

    def _replays(self, derived: DerivedPlan) -> tuple[list[TrialOfPlan], int]:
        return self.writer.progress.replays(derived, self.suspect.symptom)

    def _confirm(self) -> None:
        suspect, so_far = self.suspect, self.writer.progress
        suspect.confirmed = len(so_far.trials), so_far.seconds
        what = "slow" if suspect.why_not_counted else "confirmed"
        progress.say(f"{what}: {suspect.symptom.contract} breaks under {suspect.derived.brief}")
        self.writer.save()

    def _take_a_steady_symptom(self) -> bool:
        """Its first symptom may be a side effect that varies, while another showed each time."""
        for symptom in self.suspect.companions:
            shown, runs = self.writer.progress.replays(self.suspect.derived, symptom)
            if len(shown) == runs >= _PROOF:
                self.suspect.symptom = symptom
                return True
        return False

    async def _is_one_more_slow_one(self) -> bool:
        """Once the target is known to retry slowly, one trial tells whether this is that again."""
        suspect = self.suspect
        slow = (finding for finding in self.writer.progress.findings if finding.why_not_counted)
        if any(finding.symptom.contract == suspect.symptom.contract for finding in slow):
            await self._find_what_heals()
        if suspect.why_not_counted:
            suspect.shrunk = True
            self._confirm()
        return suspect.shrunk

    async def _confirm_without_a_fault(self) -> None:
        """With no fault to make a race certain, it is enough that it shows a second time."""
        for _ in range(_MOST_TRIES_WITHOUT_A_FAULT):
            if len(self._replays(self.suspect.derived)[0]) >= _PROOF:
                self.suspect.shrunk = True
                self._confirm()
                return
            await self.engine.try_out(self.suspect.derived, self.case, "first")

    async def _find_what_heals(self) -> None:
        plan, symptoms = self.suspect.derived.plan, self.suspect.companions
        if any(fault.end.never for fault in plan.faults):
            return
        work = functools.partial(healing.what_heals, symptoms)
        job = TrialJob(work, dataclasses.replace(self.case, plan=plan))
        # Until this is known, a target that is only slow counts as one with a bug.
        may_be_slow = all(symptom.allowed for symptom in symptoms)
        with contextlib.suppress(HarnessError):
            answer = await self.engine.pool.run(lambda: job, "first", even_late=may_be_slow)
            self.suspect.healing = answer

    async def _fewer(self, derived: DerivedPlan) -> DerivedPlan | None:
        """A part of a plan that fails as well. All that seems needless is dropped first."""
        faults = derived.faults if derived.faults[1:] else ()
        shown, _ = self._replays(derived)
        idle = [f for n, f in enumerate(faults) if all(n in t.outcome.unfired for t in shown)]
        if 0 < len(idle) < len(faults) and await self._always(_without(derived, idle), _PROOF):
            return _without(derived, idle)
        parts = [_without(derived, [fault]) for fault in faults]
        worked = await asyncio.gather(*(self._always(part, 1) for part in parts))
        least = _without(derived, list(itertools.compress(faults, worked)))
        candidates = [least] if any(worked) and not all(worked) else []
        return await self._first_that_works([*candidates, *parts], _PROOF)

    async def _always(self, derived: DerivedPlan, times: int, lane: Lane = "refine") -> bool:
        """Whether a plan shows the symptom in each of so many trials, with those already run."""
        shown, runs = self._replays(derived)
        if len(shown) == runs:
            more = (self.engine.try_out(derived, self.case, lane) for _ in range(times - runs))
            await asyncio.gather(*more)
            shown, runs = self._replays(derived)
        return len(shown) == runs >= times

    async def _first_that_works(
        self, derived_plans: Iterable[DerivedPlan], times: int
    ) -> DerivedPlan | None:
        candidates = list(derived_plans)
        worked = await asyncio.gather(*(self._always(derived, 1) for derived in candidates))
        for derived in itertools.compress(candidates, worked):
            if await self._always(derived, times):
                return derived
        return None

    async def _make_certain(self) -> bool:
        """Look for a longer window, or for one more fault, with which a race shows each time."""
        suspect = self.suspect
        better = await self._first_that_works(_longer(suspect.derived), _CERTAIN)
        if not better and self.recoveries:
            history = self.engine.history_of(self._replays(suspect.derived)[0][0])
            pairs = self.recoveries.after(suspect.derived, history, again=True)
            likeliest = sorted(pairs, key=lambda derived: derived.rank)[:3]
            additions = [*likeliest, *self.recoveries.lags(suspect.derived)][:_MOST_ADDITIONS]
            better = await self._first_that_works(additions, _CERTAIN)
        if better:
            suspect.others.append(suspect.derived)
            suspect.derived = better
        return bool(better)


def _without(derived: DerivedPlan, dropped: list[Spec]) -> DerivedPlan:
    rest = (fault for fault in derived.faults if not any(fault is removed for removed in dropped))
    return derived.having(
        _without_a_start(fault) if any(_follows(fault, removed) for removed in dropped) else fault
        for fault in rest
    )


def _follows(fault: Spec, other: Spec) -> bool:
    return fault.get("start") == {"after": other.get("name")}


def _without_a_start(fault: Spec) -> Spec:
    return {key: value for key, value in fault.items() if key != "start"}


def _longer(derived: DerivedPlan) -> Iterator[DerivedPlan]:
    """The plan four times as long, so that no other work wakes the target by chance afterwards."""
    if 0 < 4 * max(map(_duration, derived.faults)) <= _LONGEST:
        yield derived.having(
            f | {"end": {"duration": 4 * _duration(f)}} if _duration(f) else f
            for f in derived.faults
        )


def _duration(fault: Spec) -> float:
    return float(fault["end"].get("duration", 0)) if isinstance(fault.get("end"), dict) else 0.0
