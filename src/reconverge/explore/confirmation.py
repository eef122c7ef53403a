"""From one failed trial to a finding: confirmed, made certain, shrunk, and replayed."""

import asyncio
import itertools
from collections.abc import Iterable, Iterator
from typing import Protocol

from reconverge.explore.derived_plans import DerivedPlan, Spec
from reconverge.explore.findings import Progress, SuspectedBug, TrialOfPlan
from reconverge.explore.pool import Lane

REPLAYS = 10
_CONFIRMATIONS = 2
_MOST_ADDITIONS = 6
_SHORTEST, _LONGEST = 0.25, 24.0


class TrialSource(Protocol):
    """Runs the trials that a Confirmation asks for. The Search is one."""

    progress: Progress

    async def try_out(self, derived: DerivedPlan, lane: Lane) -> TrialOfPlan: ...

    async def what_heals(self, derived: DerivedPlan) -> str | None: ...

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
        control, certain = await asyncio.gather(
            source.try_out(suspect.derived.having(()), "first"),
            self._always(suspect.derived, 1 + _CONFIRMATIONS, "first"),
        )
        if control.verdict == "inconclusive" or control.shows(suspect.symptom):
            suspect.dismissed = True
            suspect.needs_no_fault = control.shows(suspect.symptom)
            return control if suspect.needs_no_fault else None
        await self._refine(is_certain=certain)
        return None

    async def _confirm_without_a_fault(self) -> None:
        """With no fault to make a race certain, it is enough that it shows a second time."""
        suspect, source = self._suspect, self._source
        for _ in range(REPLAYS):
            if len(source.progress.replays(suspect.derived, suspect.symptom)[0]) > 1:
                suspect.shrunk = True
                source.confirm(suspect)
                return
            await source.try_out(suspect.derived, "first")

    async def _refine(self, *, is_certain: bool) -> None:
        suspect, source = self._suspect, self._source
        if len(source.progress.replays(suspect.derived, suspect.symptom)[0]) > 1:
            source.confirm(suspect)
        if not is_certain and not await self._make_certain():
            suspect.dismissed = not suspect.confirmed
            return
        source.confirm(suspect)
        while fewer := await self._first_that_works(_fewer(suspect.derived), 2):
            suspect.derived = fewer
        if not source.progress.merge(suspect):
            await asyncio.gather(self._see_what_heals(), self._shorten())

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
        better = await self._first_that_works(_longer(self._suspect.derived), 1 + _CONFIRMATIONS)
        if better := better or await self._first_that_works(derived_plans, 1 + _CONFIRMATIONS):
            self._suspect.others.append(self._suspect.derived)
            self._suspect.derived = better
        return bool(better)

    async def _see_what_heals(self) -> None:
        self._suspect.heals = await self._source.what_heals(self._suspect.derived)

    async def _shorten(self) -> None:
        suspect = self._suspect
        # A fault that is barely long enough shows a bug only at times, so replay it in full.
        suspect.derived = (
            await self._first_that_works(_shorter(suspect.derived), REPLAYS) or suspect.derived
        )
        suspect.shrunk = True
        if not await self._always(suspect.derived, REPLAYS) and await self._make_certain():
            await self._always(suspect.derived, REPLAYS)


def _fewer(derived: DerivedPlan) -> Iterator[DerivedPlan]:
    for dropped in derived.faults if derived.faults[1:] else ():
        rest = (fault for fault in derived.faults if fault is not dropped)
        yield derived.having(_without_a_start(f) if _follows(f, dropped) else f for f in rest)


def _follows(fault: Spec, other: Spec) -> bool:
    return fault.get("start") == {"after": other.get("name")}


def _without_a_start(fault: Spec) -> Spec:
    return {key: value for key, value in fault.items() if key != "start"}


def _shorter(derived: DerivedPlan) -> Iterator[DerivedPlan]:
    """The plan with its durations cut to an eighth, a quarter and a half, in that order."""
    longest = max(map(_duration, derived.faults))
    return (
        _scaled(derived, share) for share in (1 / 8, 1 / 4, 1 / 2) if longest * share >= _SHORTEST
    )


def _longer(derived: DerivedPlan) -> list[DerivedPlan]:
    """The plan four times as long, so that no other work wakes the target by chance afterwards."""
    return [_scaled(derived, 4)] if 0 < 4 * max(map(_duration, derived.faults)) <= _LONGEST else []


def _scaled(derived: DerivedPlan, factor: float) -> DerivedPlan:
    return derived.having(
        f | {"end": {"duration": _duration(f) * factor}} if _duration(f) else f
        for f in derived.faults
    )


def _duration(fault: Spec) -> float:
    """The duration that may be scaled. Not that of `watch-silent`: a client needs it to notice."""
    timed = isinstance(fault.get("end"), dict) and fault["inject"] != "watch-silent"
    return float(fault["end"].get("duration", 0)) if timed else 0.0
