"""From one failed trial to a finding: confirmed, made certain, shrunk, and replayed."""

import asyncio
import itertools
from collections.abc import Iterable, Iterator
from typing import Protocol

from reconverge.explore.derived_plans import Idea, Spec
from reconverge.explore.findings import Progress, Suspicion, Tried
from reconverge.explore.pool import Lane

REPLAYS = 10
_CONFIRMATIONS = 2
_MOST_ADDITIONS = 6
_SHORTEST, _LONGEST = 0.25, 24.0


class Bench(Protocol):
    """Where an inquiry gets its trials."""

    progress: Progress

    async def try_out(self, idea: Idea, lane: Lane) -> Tried: ...

    async def what_heals(self, idea: Idea) -> str | None: ...

    def additions(self, tried: Tried) -> Iterable[Idea]:
        """Its plan, each time with one more fault that may make a race certain."""

    def confirm(self, suspicion: Suspicion) -> None: ...


class Inquiry:
    """Each step leaves the suspicion better than it was, since the budget may end at any."""

    def __init__(self, bench: Bench, suspicion: Suspicion) -> None:
        self._bench = bench
        self._suspicion = suspicion

    async def conduct(self) -> Tried | None:
        """If a trial with no fault shows the same symptom, return it, to be looked into instead."""
        suspicion, bench = self._suspicion, self._bench
        if not suspicion.idea.faults:
            await self._confirm_without_a_fault()
            return None
        control, certain = await asyncio.gather(
            bench.try_out(suspicion.idea.having(()), "first"),
            self._always(suspicion.idea, 1 + _CONFIRMATIONS, "first"),
        )
        if control.verdict == "inconclusive" or control.shows(suspicion.symptom):
            suspicion.dismissed = True
            suspicion.needs_no_fault = control.shows(suspicion.symptom)
            return control if suspicion.needs_no_fault else None
        await self._refine(is_certain=certain)
        return None

    async def _confirm_without_a_fault(self) -> None:
        """With no fault to make a race certain, it is enough that it shows a second time."""
        suspicion, bench = self._suspicion, self._bench
        for _ in range(REPLAYS):
            if len(bench.progress.replays(suspicion.idea, suspicion.symptom)[0]) > 1:
                suspicion.shrunk = True
                bench.confirm(suspicion)
                return
            await bench.try_out(suspicion.idea, "first")

    async def _refine(self, *, is_certain: bool) -> None:
        suspicion, bench = self._suspicion, self._bench
        if len(bench.progress.replays(suspicion.idea, suspicion.symptom)[0]) > 1:
            bench.confirm(suspicion)
        if not is_certain and not await self._make_certain():
            suspicion.dismissed = not suspicion.confirmed
            return
        bench.confirm(suspicion)
        while fewer := await self._first_that_works(_fewer(suspicion.idea), 2):
            suspicion.idea = fewer
        if not bench.progress.merge(suspicion):
            await asyncio.gather(self._see_what_heals(), self._shorten())

    async def _always(self, idea: Idea, times: int, lane: Lane = "refine") -> bool:
        """Whether a plan shows the symptom in each of so many trials, with those already run."""
        progress, symptom = self._bench.progress, self._suspicion.symptom
        shown, runs = progress.replays(idea, symptom)
        if len(shown) == runs:
            await asyncio.gather(*(self._bench.try_out(idea, lane) for _ in range(times - runs)))
            shown, runs = progress.replays(idea, symptom)
        return len(shown) == runs >= times

    async def _first_that_works(self, ideas: Iterable[Idea], times: int) -> Idea | None:
        candidates = list(ideas)
        worked = await asyncio.gather(*(self._always(idea, 1) for idea in candidates))
        for idea in itertools.compress(candidates, worked):
            if await self._always(idea, times):
                return idea
        return None

    async def _make_certain(self) -> bool:
        shown, _ = self._bench.progress.replays(self._suspicion.idea, self._suspicion.symptom)
        ideas = itertools.islice(self._bench.additions(shown[0]), _MOST_ADDITIONS)
        better = await self._first_that_works(_longer(self._suspicion.idea), 1 + _CONFIRMATIONS)
        if better := better or await self._first_that_works(ideas, 1 + _CONFIRMATIONS):
            self._suspicion.others.append(self._suspicion.idea)
            self._suspicion.idea = better
        return bool(better)

    async def _see_what_heals(self) -> None:
        self._suspicion.heals = await self._bench.what_heals(self._suspicion.idea)

    async def _shorten(self) -> None:
        suspicion = self._suspicion
        # A window at the very edge shows a bug only now and then, so it has to pass the replays.
        suspicion.idea = (
            await self._first_that_works(_shorter(suspicion.idea), REPLAYS) or suspicion.idea
        )
        suspicion.shrunk = True
        if not await self._always(suspicion.idea, REPLAYS) and await self._make_certain():
            await self._always(suspicion.idea, REPLAYS)


def _fewer(idea: Idea) -> Iterator[Idea]:
    for dropped in idea.faults if idea.faults[1:] else ():
        rest = (fault for fault in idea.faults if fault is not dropped)
        yield idea.having(_without_a_start(f) if _follows(f, dropped) else f for f in rest)


def _follows(fault: Spec, other: Spec) -> bool:
    return fault.get("start") == {"after": other.get("name")}


def _without_a_start(fault: Spec) -> Spec:
    return {key: value for key, value in fault.items() if key != "start"}


def _shorter(idea: Idea) -> Iterator[Idea]:
    """The shortest first."""
    longest = max(map(_duration, idea.faults))
    return (_scaled(idea, share) for share in (1 / 8, 1 / 4, 1 / 2) if longest * share >= _SHORTEST)


def _longer(idea: Idea) -> list[Idea]:
    """A fault that outlasts the target's other work leaves nothing to wake it by chance."""
    return [_scaled(idea, 4)] if 0 < 4 * max(map(_duration, idea.faults)) <= _LONGEST else []


def _scaled(idea: Idea, factor: float) -> Idea:
    return idea.having(
        f | {"end": {"duration": _duration(f) * factor}} if _duration(f) else f for f in idea.faults
    )


def _duration(fault: Spec) -> float:
    """A silence is left alone: its duration is the client's time to notice."""
    timed = isinstance(fault.get("end"), dict) and fault["inject"] != "watch-silent"
    return float(fault["end"].get("duration", 0)) if timed else 0.0
