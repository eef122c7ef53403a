"""The search: run the baselines, try the plans derived from them, and confirm each failure."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Callable, Iterator

from reconverge.base import progress
from reconverge.base.errors import HarnessError
from reconverge.explore import jobs, singles
from reconverge.explore.baseline_behaviour import BaselineBehaviour
from reconverge.explore.confirmation import Confirmation
from reconverge.explore.derived_plans import DerivedPlan
from reconverge.explore.findings import SuspectedBug, TrialOfPlan
from reconverge.explore.pairs import Recoveries
from reconverge.explore.pool import BASELINES, Lane, OutOfTimeError, Pool
from reconverge.explore.search_writer import SearchWriter
from reconverge.faults.plan import NONE
from reconverge.history import store
from reconverge.trial.baselines import BrokenBaselineError
from reconverge.trial.case import Case

# Trials without a fault that may fail before the workload counts as unsteady.
_MOST_FAILED_CONTROLS = 2
_MOST_TROUBLE_IN_A_ROW = 8
_TELL_EVERY = 10


class Search:
    def __init__(self, writer: SearchWriter, pool: Pool) -> None:
        """`writer` holds the search's state. It has a case without faults for each workload."""
        self.progress = writer.progress
        self._save = writer.save
        self._cases = {case.workload: case for case in writer.cases}
        self._folder = writer.folder
        self._pool = pool
        self._queue = writer.queue
        self._behaviour: dict[str, BaselineBehaviour] = {}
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
            progress.say(f"derived {len(self._queue.left)} plans from the baselines")
            async with self._tasks:
                for workload in self._broken:
                    self._tasks.create_task(self._without_a_fault(workload))
                self._add_sweepers()
            for reason in self._broken.values():
                self.progress.stopped = self.progress.stopped or reason

    async def try_out(self, derived: DerivedPlan, lane: Lane) -> TrialOfPlan:
        tried = await self._try(lambda: derived, lane)
        assert tried
        return tried

    async def what_heals(self, derived: DerivedPlan) -> str | None:
        if any(fault.end.never for fault in derived.plan.faults):
            return None
        with contextlib.suppress(HarnessError):
            return await self._pool.run(jobs.what_heals, lambda: self._case(derived), "refine")
        return None

    def additions(self, tried: TrialOfPlan) -> Iterator[DerivedPlan]:
        aimed = self._pairs(tried, again=True)
        watches = self._behaviour[tried.derived.workload].watches()
        lags = (
            singles.fault("watch-lag", {"resource": watch.resource}, {"duration": 6}, delay=0.5)
            for watch in watches
            if watch.is_written
        )
        yield from sorted(aimed, key=lambda derived: derived.rank)[:3]
        yield from (tried.derived.having((lag, *tried.derived.faults)) for lag in lags)

    def confirm(self, suspect: SuspectedBug) -> None:
        if not suspect.confirmed:
            suspect.confirmed = len(self.progress.trials), self.progress.seconds
            progress.say(
                f"confirmed: {suspect.symptom.contract} breaks under {suspect.derived.text}"
            )
            self._save()

    async def _learn(self, case: Case) -> None:
        # One job for each baseline. Each runs those that no other job has begun.
        asked = (self._pool.run(jobs.baselines, lambda: case, "first") for _ in range(BASELINES))
        try:
            folders = (await asyncio.gather(*asked))[0] or []
        except BrokenBaselineError as error:
            self._broken[case.workload] = str(error)
            return
        behaviour = self._behaviour[case.workload] = BaselineBehaviour(
            [store.read(f / store.FILE) for f in folders]
        )
        if reason := behaviour.unsteadiness():
            raise HarnessError(f"{case.workload} is too unsteady to compare with: {reason}.")
        self._recoveries[case.workload] = Recoveries(behaviour)
        self._queue.add(singles.derive(behaviour, case))

    async def _without_a_fault(self, workload: str) -> None:
        """No plan can be judged on a workload whose baseline fails. That failure is the finding."""
        with contextlib.suppress(OutOfTimeError):
            for _ in range(BASELINES):
                tried = await self.try_out(DerivedPlan(workload, NONE, ()), "first")
                self._report_progress(tried)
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
            while tried := await self._try(self._queue.take, "sweep"):
                self._report_progress(tried)
                if tried.verdict == "failed":
                    self._suspect(tried)
                elif tried.verdict == "passed" and len(tried.derived.faults) == 1:
                    self._queue.add(self._pairs(tried))
                    self._add_sweepers()
        self._sweepers -= 1

    def _report_progress(self, tried: TrialOfPlan) -> None:
        for bug in tried.result.known_bugs if tried.result else ():
            if bug.title not in self._recognised:
                self._recognised.add(bug.title)
                progress.say(f"known bug, under {tried.derived.text}: {bug.title}")
        if (swept := len(self.progress.swept)) % _TELL_EVERY == 1:
            counts = f"{swept} plans tried and {len(self._queue.left)} to go"
            progress.say(
                f"{self.progress.seconds:.0f} s, {len(self.progress.trials)} trials: {counts}"
            )

    def _suspect(self, tried: TrialOfPlan) -> None:
        standing = [each for each in self.progress.suspects if not each.dismissed]
        for symptom in tried.outcome.symptoms:
            if earlier := next((s for s in standing if s.explains(tried.derived, symptom)), None):
                earlier.others += [tried.derived] * (tried.derived not in earlier.others)
            else:
                self._open(SuspectedBug(tried.derived, symptom, tried.outcome.symptoms), tried)
                return

    def _open(self, suspect: SuspectedBug, tried: TrialOfPlan) -> None:
        self.progress.suspects.append(suspect)
        self._tasks.create_task(self._confirm(suspect, tried))

    async def _confirm(self, suspect: SuspectedBug, tried: TrialOfPlan) -> None:
        progress.say(f"looking into {suspect.symptom.contract} under {tried.derived.text}")
        with contextlib.suppress(OutOfTimeError):
            if control := await Confirmation(self, suspect).run():
                self._suspect(control)
        self.progress.merge(suspect)
        for symptom in self.progress.left_over(suspect):
            self._open(SuspectedBug(tried.derived, symptom, [symptom]), tried)
        self._save()

    def _pairs(self, tried: TrialOfPlan, *, again: bool = False) -> Iterator[DerivedPlan]:
        assert tried.result
        history = store.read(self._folder / tried.result.folder / store.FILE)
        return self._recoveries[tried.derived.workload].after(tried.derived, history, again=again)

    def _case(self, derived: DerivedPlan) -> Case:
        return dataclasses.replace(self._cases[derived.workload], plan=derived.plan, by_name=False)

    async def _try(
        self, choose: Callable[[], DerivedPlan | None], lane: Lane
    ) -> TrialOfPlan | None:
        """The plan is chosen only when a worker is free, from all that is known by then."""
        chosen: list[DerivedPlan] = []

        def case() -> Case | None:
            chosen.extend(filter(None, [choose()]))
            return self._case(chosen[0]) if chosen else None

        try:
            outcome = await self._pool.run(jobs.trial, case, lane)
        except HarnessError as error:
            outcome = jobs.lost(self._case(chosen[0]), str(error))
        if not outcome:
            return None
        self.progress.trials.append(TrialOfPlan(chosen[0], outcome))
        if lane == "sweep":
            self.progress.swept[chosen[0].key] = chosen[0]
        if reason := self._unsteadiness() or self._lasting_trouble():
            self.progress.stopped = self.progress.stopped or reason
            self._pool.time_is_up()
        self._save()
        return self.progress.trials[-1]

    def _unsteadiness(self) -> str | None:
        if any(not (each.derived.faults or each.confirmed) for each in self.progress.suspects):
            return None  # The failure without a fault is still being confirmed.
        trials = (
            each for each in self.progress.trials if each.derived.workload not in self._broken
        )
        controls = [tried for tried in trials if not tried.derived.faults]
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
