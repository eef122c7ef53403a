"""From one failed trial to a finding: confirmed, made certain, and shrunk."""

import asyncio
import contextlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Protocol

from reconverge.explore.derived_plans import DerivedPlan, Spec
from reconverge.explore.findings import Progress, SuspectedBug, TrialOfPlan
from reconverge.explore.healing import Healing
from reconverge.explore.pool import Lane, OutOfTimeError

# A plan that fails twice, beside a trial without it that does not, is the cause.
_PROOF = 2
# After a plan that failed only at times, one more shows that the next was not lucky too.
_CERTAIN = 3
_MOST_TRIES_WITHOUT_A_FAULT = 10
_MOST_ADDITIONS = 6
_LONGEST = 24.0


class TrialSource(Protocol):
    """Runs the trials that a Confirmation asks for. The Search is one."""

    progress: Progress

    async def try_out(self, derived: DerivedPlan, lane: Lane) -> TrialOfPlan: ...

    async def control(self, derived: DerivedPlan) -> TrialOfPlan:
        """A trial of its workload with no fault. It may be one that is under way already."""

    async def what_heals(self, suspect: SuspectedBug) -> Healing | None: ...

    def additions(self, tried: TrialOfPlan) -> Iterable[DerivedPlan]:
        """Its plan, each time with one more fault that may make a race certain."""

    def confirm(self, suspect: SuspectedBug) -> None: ...


class Confirmation:
    """Works on one suspected bug, and saves each step's result, as the budget may end at any."""

    def __init__(self, source: TrialSource, suspect: SuspectedBug) -> None:
        self._source = source
        self._suspect = suspect

    async def run(self) -> TrialOfPlan | None:
        """If a trial with no fault shows the same symptom, return it, to be looked into instead."""
        suspect, source = self._suspect, self._source
        if not suspect.derived.faults:
            await self._confirm_without_a_fault()
            return None
        if await self._is_one_more_slow_one():
            return None
        control, certain = await asyncio.gather(
            source.control(suspect.derived),
            self._always(suspect.derived, _PROOF, "first"),
        )
        certain = certain or self._take_a_steady_symptom()
        if control.verdict == "inconclusive" or control.shows(suspect.symptom):
            suspect.dismissed = True
            suspect.needs_no_fault = control.shows(suspect.symptom)
            return control if suspect.needs_no_fault else None
        await self._refine(is_certain=certain)
        return None

    def _take_a_steady_symptom(self) -> bool:
        """Its first symptom may be a side effect that varies, while another showed each time."""
        suspect = self._suspect
        for symptom in suspect.companions:
            shown, runs = self._source.progress.replays(suspect.derived, symptom)
            if len(shown) == runs >= _PROOF:
                suspect.symptom = symptom
                return True
        return False

    async def _is_one_more_slow_one(self) -> bool:
        """Once the target is known to retry slowly, one trial tells whether this is that again."""
        suspect, source = self._suspect, self._source
        slow = (each for each in source.progress.findings if each.is_slow)
        if not any(each.symptom.contract == suspect.symptom.contract for each in slow):
            return False
        suspect.healing = await source.what_heals(suspect)
        if suspect.is_slow:
            suspect.shrunk = True
            source.confirm(suspect)
        return suspect.is_slow

    async def _confirm_without_a_fault(self) -> None:
        """With no fault to make a race certain, it is enough that it shows a second time."""
        suspect = self._suspect
        for _ in range(_MOST_TRIES_WITHOUT_A_FAULT):
            if self._is_proved():
                suspect.shrunk = True
                self._source.confirm(suspect)
                return
            await self._source.try_out(suspect.derived, "first")

    async def _refine(self, *, is_certain: bool) -> None:
        suspect, source = self._suspect, self._source
        if not is_certain and not await self._make_certain():
            await source.try_out(suspect.derived, "refine")
            if not self._is_proved():
                suspect.dismissed = True
                return
        source.confirm(suspect)
        # Whether it is only slow is found out even after the budget's end.
        with contextlib.suppress(OutOfTimeError):
            while fewer := await self._fewer(suspect.derived):
                suspect.derived = fewer
            suspect.shrunk = True
        if not source.progress.merge(suspect):
            suspect.healing = suspect.healing or await source.what_heals(suspect)

    async def _fewer(self, derived: DerivedPlan) -> DerivedPlan | None:
        """A part of a plan that fails as well. All that seems needless is dropped first."""
        faults = derived.faults if derived.faults[1:] else ()
        shown, _ = self._source.progress.replays(derived, self._suspect.symptom)
        idle = [f for n, f in enumerate(faults) if all(n in t.outcome.unfired for t in shown)]
        if 0 < len(idle) < len(faults) and await self._always(_without(derived, idle), _PROOF):
            return _without(derived, idle)
        parts = [_without(derived, [each]) for each in faults]
        worked = await asyncio.gather(*(self._always(part, 1) for part in parts))
        least = _without(derived, list(itertools.compress(faults, worked)))
        candidates = [least] * (any(worked) and not all(worked))
        return await self._first_that_works([*candidates, *parts], _PROOF)

    def _is_proved(self) -> bool:
        shown, _ = self._source.progress.replays(self._suspect.derived, self._suspect.symptom)
        return len(shown) >= _PROOF

    async def _always(self, derived: DerivedPlan, times: int, lane: Lane = "refine") -> bool:
        """Whether a plan shows the symptom in each of so many trials, with those already run."""
        progress, symptom = self._source.progress, self._suspect.symptom
        shown, runs = progress.replays(derived, symptom)
        if len(shown) == runs:
            await asyncio.gather(
                *(self._source.try_out(derived, lane) for _ in range(times - runs))
            )
            shown, runs = progress.replays(derived, symptom)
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
        shown, _ = self._source.progress.replays(self._suspect.derived, self._suspect.symptom)
        derived_plans = itertools.islice(self._source.additions(shown[0]), _MOST_ADDITIONS)
        better = await self._first_that_works(_longer(self._suspect.derived), _CERTAIN)
        if better := better or await self._first_that_works(derived_plans, _CERTAIN):
            self._suspect.others.append(self._suspect.derived)
            self._suspect.derived = better
        return bool(better)


def _without(derived: DerivedPlan, dropped: list[Spec]) -> DerivedPlan:
    rest = (fault for fault in derived.faults if not any(fault is each for each in dropped))
    return derived.having(
        _without_a_start(fault) if any(_follows(fault, each) for each in dropped) else fault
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
