"""The search itself: learn, sweep through the derived plans, and look into each failure."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from reconverge.base import progress
from reconverge.base.errors import HarnessError
from reconverge.explore import jobs, singles
from reconverge.explore.baseline_behaviour import Habits
from reconverge.explore.confirmation import Inquiry
from reconverge.explore.derived_plans import Agenda, Idea
from reconverge.explore.findings import Progress, Suspicion, Tried
from reconverge.explore.pairs import Recoveries
from reconverge.explore.pool import BASELINES, Lane, OutOfTimeError, Pool
from reconverge.faults.plan import NONE
from reconverge.history import store
from reconverge.trial.case import Case
from reconverge.trial.runner import BrokenBaselineError

# Trials without a fault that may fail before the workload counts as unsteady.
_MOST_FAILED_CONTROLS = 2
_MOST_TROUBLE_IN_A_ROW = 8
_TELL_EVERY = 10


class Search:
    def __init__(self, cases: Sequence[Case], folder: Path, pool: Pool, agenda: Agenda) -> None:
        """`cases` has one without faults for each workload."""
        self.progress = Progress()
        self.on_change: Callable[[], object] = lambda: None
        self._cases = {case.workload: case for case in cases}
        self._folder = folder
        self._pool = pool
        self._agenda = agenda
        self._habits: dict[str, Habits] = {}
        self._recoveries: dict[str, Recoveries] = {}
        self._tasks = asyncio.TaskGroup()
        self._sweepers = 0
        self._recognised: set[str] = set()
        self._broken: dict[str, str] = {}
        """Why, for each workload that fails with no fault."""

    async def run(self, budget: float) -> None:
        """Raises BadInputError for a mistake that shows only on a cluster."""
        asyncio.get_running_loop().call_later(budget, self._pool.time_is_up)
        asyncio.get_running_loop().call_later(budget / 2, self._pool.wind_down)
        self._pool.keep_going()
        try:
            await asyncio.gather(*map(self._learn, self._cases.values()))
        except HarnessError as error:
            self.progress.stopped = str(error)
        except OutOfTimeError:
            self.progress.stopped = "the budget did not last through the baselines. Raise it."
        else:
            progress.say(f"derived {len(self._agenda.left)} plans from the baselines")
            async with self._tasks:
                for workload in self._broken:
                    self._tasks.create_task(self._without_a_fault(workload))
                self._add_sweepers()
            for reason in self._broken.values():
                self.progress.stopped = self.progress.stopped or reason

    async def try_out(self, idea: Idea, lane: Lane) -> Tried:
        tried = await self._try(lambda: idea, lane)
        assert tried
        return tried

    async def what_heals(self, idea: Idea) -> str | None:
        if any(fault.end.never for fault in idea.plan.faults):
            return None
        with contextlib.suppress(HarnessError):
            return await self._pool.run(jobs.what_heals, lambda: self._case(idea), "refine")
        return None

    def additions(self, tried: Tried) -> Iterator[Idea]:
        aimed = self._pairs(tried, again=True)
        watches = self._habits[tried.idea.workload].watches()
        lags = (
            singles.fault("watch-lag", {"resource": watch.resource}, {"duration": 6}, delay=0.5)
            for watch in watches
            if watch.is_written
        )
        yield from sorted(aimed, key=lambda idea: idea.rank)[:3]
        yield from (tried.idea.having((lag, *tried.idea.faults)) for lag in lags)

    def confirm(self, suspicion: Suspicion) -> None:
        if not suspicion.confirmed:
            suspicion.confirmed = len(self.progress.trials), self.progress.seconds
            progress.say(
                f"confirmed: {suspicion.symptom.contract} breaks under {suspicion.idea.text}"
            )
            self.on_change()

    async def _learn(self, case: Case) -> None:
        # Each of these does the baselines that no other has begun.
        asked = (self._pool.run(jobs.baselines, lambda: case, "first") for _ in range(BASELINES))
        try:
            folders = (await asyncio.gather(*asked))[0] or []
        except BrokenBaselineError as error:
            self._broken[case.workload] = str(error)
            return
        habits = self._habits[case.workload] = Habits([store.read(f / store.FILE) for f in folders])
        if reason := habits.unsteadiness():
            raise HarnessError(f"{case.workload} is too unsteady to compare with: {reason}.")
        self._recoveries[case.workload] = Recoveries(habits)
        self._agenda.add(singles.derive(habits, case))

    async def _without_a_fault(self, workload: str) -> None:
        """No plan can be judged on a workload whose baseline fails. That failure is the finding."""
        with contextlib.suppress(OutOfTimeError):
            for _ in range(BASELINES):
                tried = await self.try_out(Idea(workload, NONE, ()), "first")
                self._tell(tried)
                if tried.verdict == "failed":
                    self._suspect(tried)
                if tried.verdict in ("failed", "known-bug"):
                    return

    def _add_sweepers(self) -> None:
        while self._sweepers < self._pool.most:
            self._sweepers += 1
            self._tasks.create_task(self._sweep())

    async def _sweep(self) -> None:
        with contextlib.suppress(OutOfTimeError):
            while tried := await self._try(self._agenda.take, "sweep"):
                self._tell(tried)
                if tried.verdict == "failed":
                    self._suspect(tried)
                elif tried.verdict == "passed" and len(tried.idea.faults) == 1:
                    self._agenda.add(self._pairs(tried))
                    self._add_sweepers()
        self._sweepers -= 1

    def _tell(self, tried: Tried) -> None:
        for bug in tried.result.known_bugs if tried.result else ():
            if bug.title not in self._recognised:
                self._recognised.add(bug.title)
                progress.say(f"known bug, under {tried.idea.text}: {bug.title}")
        if (swept := len(self.progress.swept)) % _TELL_EVERY == 1:
            counts = f"{swept} plans tried and {len(self._agenda.left)} to go"
            progress.say(
                f"{self.progress.seconds:.0f} s, {len(self.progress.trials)} trials: {counts}"
            )

    def _suspect(self, tried: Tried) -> None:
        standing = [each for each in self.progress.suspicions if not each.dismissed]
        for symptom in tried.outcome.symptoms:
            if earlier := next((s for s in standing if s.explains(tried.idea, symptom)), None):
                earlier.others += [tried.idea] * (tried.idea not in earlier.others)
            else:
                self._open(Suspicion(tried.idea, symptom, tried.outcome.symptoms), tried)
                return

    def _open(self, suspicion: Suspicion, tried: Tried) -> None:
        self.progress.suspicions.append(suspicion)
        self._tasks.create_task(self._look_into(suspicion, tried))

    async def _look_into(self, suspicion: Suspicion, tried: Tried) -> None:
        progress.say(f"looking into {suspicion.symptom.contract} under {tried.idea.text}")
        with contextlib.suppress(OutOfTimeError):
            if control := await Inquiry(self, suspicion).conduct():
                self._suspect(control)
        self.progress.merge(suspicion)
        for symptom in self.progress.left_over(suspicion):
            self._open(Suspicion(tried.idea, symptom, [symptom]), tried)
        self.on_change()

    def _pairs(self, tried: Tried, *, again: bool = False) -> Iterator[Idea]:
        assert tried.result
        history = store.read(self._folder / tried.result.folder / store.FILE)
        return self._recoveries[tried.idea.workload].after(tried.idea, history, again=again)

    def _case(self, idea: Idea) -> Case:
        return dataclasses.replace(self._cases[idea.workload], plan=idea.plan, by_name=False)

    async def _try(self, choose: Callable[[], Idea | None], lane: Lane) -> Tried | None:
        """The plan is chosen only when a worker is free, from all that is known by then."""
        chosen: list[Idea] = []

        def case() -> Case | None:
            chosen.extend(filter(None, [choose()]))
            return self._case(chosen[0]) if chosen else None

        try:
            outcome = await self._pool.run(jobs.trial, case, lane)
        except HarnessError as error:
            outcome = jobs.lost(self._case(chosen[0]), str(error))
        if not outcome:
            return None
        self.progress.trials.append(Tried(chosen[0], outcome))
        if lane == "sweep":
            self.progress.swept[chosen[0].key] = chosen[0]
        if reason := self._unsteadiness() or self._lasting_trouble():
            self.progress.stopped = self.progress.stopped or reason
            self._pool.time_is_up()
        self.on_change()
        return self.progress.trials[-1]

    def _unsteadiness(self) -> str | None:
        if any(not (each.idea.faults or each.confirmed) for each in self.progress.suspicions):
            return None  # The failure without a fault is still being confirmed.
        trials = (each for each in self.progress.trials if each.idea.workload not in self._broken)
        controls = [tried for tried in trials if not tried.idea.faults]
        failed = [tried.result for tried in controls if tried.result and tried.verdict == "failed"]
        if len(failed) < max(_MOST_FAILED_CONTROLS, len(controls) / 2):
            return None
        return (
            f"the workload is too unsteady to compare with: {len(failed)} of {len(controls)} "
            f"trials without a fault failed. The last:\n{failed[-1].message}"
        )

    def _lasting_trouble(self) -> str | None:
        last = self.progress.trials[-_MOST_TROUBLE_IN_A_ROW:]
        said = [tried.result.message for tried in last if tried.result and tried.outcome.troubled]
        if len(said) < _MOST_TROUBLE_IN_A_ROW:
            return None
        return f"{len(said)} trials in a row had trouble in the harness. The last:\n{said[-1]}"
