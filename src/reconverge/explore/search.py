"""The search: run the baselines, try the plans derived from them, and confirm each failure."""

import asyncio
import contextlib
import dataclasses
import functools
from collections.abc import Iterator

from reconverge.base import progress
from reconverge.base.errors import HarnessError
from reconverge.explore import edits, jobs, singles
from reconverge.explore.baseline_behaviour import BaselineBehaviour
from reconverge.explore.confirmation import Confirmation
from reconverge.explore.derived_plans import DerivedPlan, fault
from reconverge.explore.findings import SuspectedBug, TrialOfPlan
from reconverge.explore.healing import Healing
from reconverge.explore.jobs import Job, Outcome
from reconverge.explore.look_alikes import LookAlikes
from reconverge.explore.pairs import Recoveries
from reconverge.explore.pool import BASELINES, Lane, OutOfTimeError, Pool
from reconverge.explore.search_writer import SearchWriter
from reconverge.explore.sweep import Sweep
from reconverge.faults.plan import NONE
from reconverge.history import store
from reconverge.history.history import History
from reconverge.trial import schemas
from reconverge.trial.baselines import BrokenBaselineError
from reconverge.trial.case import Case

# Trials without a fault that may fail before the workload counts as unsteady.
_MOST_FAILED_CONTROLS = 2
_MOST_TROUBLE_IN_A_ROW = 8
_MOST_FAULTS = 3
_TELL_EVERY = 10.0
# About how long a failure takes to become a finding.
_TO_CONFIRM = 150.0


class Search:
    def __init__(self, writer: SearchWriter, pool: Pool) -> None:
        """`writer` holds the search's state. It has a case without faults for each workload."""
        self.progress = writer.progress
        self._writer = writer
        self._cases = {case.workload: case for case in writer.cases}
        self._pool = pool
        self._queue = writer.queue
        self._sweep = Sweep(self._queue, pool, self)
        self._behaviour: dict[str, BaselineBehaviour] = {}
        self.recoveries: dict[str, Recoveries] = {}
        self._tasks = asyncio.TaskGroup()
        self._sweepers = 0
        self._controls: dict[str, asyncio.Future[TrialOfPlan]] = {}
        self._look_alikes = LookAlikes()
        self._told = -_TELL_EVERY
        self._recognised: set[str] = set()
        self._broken: dict[str, str] = {}
        """Why, for each workload that fails with no fault."""

    async def run(self, budget: float) -> None:
        """The budget begins after the baselines. Raises BadInputError for a user's mistake."""
        self._pool.keep_going()
        try:
            await asyncio.gather(*map(self._learn, self._cases.values()))
        except HarnessError as error:
            self.progress.stopped = str(error)
            return
        progress.say(f"derived {len(self._queue.left)} plans from the baselines")
        asyncio.get_running_loop().call_later(budget, self._pool.time_is_up)
        asyncio.get_running_loop().call_later(
            max(budget / 2, budget - _TO_CONFIRM), self._pool.wind_down
        )
        async with self._tasks:
            for workload in self._broken:
                self._tasks.create_task(self._without_a_fault(workload))
            # One fault may hide the bug of another, so plans share trials only if need be.
            if self._time_alone() > budget / 2:
                self._queue.share_trials()
            self._add_sweepers()
        for reason in self._broken.values():
            self.progress.stopped = self.progress.stopped or reason

    async def try_out(self, derived: DerivedPlan, lane: Lane) -> TrialOfPlan:
        case = self.case_of(derived)
        try:
            outcome = await self._pool.run(lambda: Job(jobs.trial, case), lane)
        except HarnessError as error:
            outcome = jobs.lost(case, str(error))
        tried = self.record(derived, outcome)
        self._writer.save()
        return tried

    async def control(self, derived: DerivedPlan) -> TrialOfPlan:
        latest = self._controls.get(derived.workload)
        if not latest or latest.done():
            latest = asyncio.ensure_future(self.try_out(derived.having(()), "first"))
            self._controls[derived.workload] = latest
        return await latest

    async def what_heals(self, suspect: SuspectedBug) -> Healing | None:
        if any(fault.end.never for fault in suspect.derived.plan.faults):
            return None
        work = functools.partial(jobs.what_heals, suspect.companions)
        with contextlib.suppress(HarnessError):
            job = Job(work, self.case_of(suspect.derived))
            # Until this is known, a target that is only slow counts as one with a bug.
            may_be_slow = all(symptom.allowed for symptom in suspect.companions)
            healing: Healing | None = await self._pool.run(
                lambda: job, "first", even_late=may_be_slow
            )
            return healing
        return None

    def additions(self, tried: TrialOfPlan) -> Iterator[DerivedPlan]:
        aimed = self._pairs(tried, again=True)
        watches = self._behaviour[tried.derived.workload].watches()
        lags = (
            fault("watch-lag", {"resource": watch.resource}, {"duration": 6}, delay=0.5)
            for watch in watches
            if watch.is_written
        )
        yield from sorted(aimed, key=lambda derived: derived.rank)[:3]
        yield from (tried.derived.having((lag, *tried.derived.faults)) for lag in lags)

    def confirm(self, suspect: SuspectedBug) -> None:
        if not suspect.confirmed:
            suspect.confirmed = len(self.progress.trials), self.progress.seconds
            what = "slow" if suspect.is_slow else "confirmed"
            progress.say(f"{what}: {suspect.symptom.contract} breaks under {suspect.derived.brief}")
            self._writer.save()

    def _time_alone(self) -> float:
        """About how long the plans that nothing may imply would take, each in its own trial."""
        due = (each for each in self._queue.left if not each.follows)
        behaviours = (self._behaviour.get(each.workload) for each in due)
        at_once = min(2 * self._pool.busy, self._pool.most)
        return sum(each.baselines[0].end for each in behaviours if each) / at_once

    async def _learn(self, case: Case) -> None:
        # One job for each baseline. Each runs those that no other job has begun.
        job = Job(jobs.baselines, case)
        asked = (self._pool.run(lambda: job, "first") for _ in range(BASELINES))
        try:
            folders = (await asyncio.gather(*asked))[0]
        except BrokenBaselineError as error:
            self._broken[case.workload] = str(error)
            return
        behaviour = self._behaviour[case.workload] = BaselineBehaviour(
            [store.read(f / store.FILE) for f in folders]
        )
        if reason := behaviour.unsteadiness():
            raise HarnessError(f"{case.workload} is too unsteady to compare with: {reason}.")
        self.recoveries[case.workload] = Recoveries(behaviour)
        undone = edits.derive(behaviour.baselines[0], schemas.read(folders[0]))
        derived = (*singles.derive(behaviour, case), *(each.on(case.workload) for each in undone))
        self._queue.add(filter(self._writer.is_in_shard, derived))

    async def _without_a_fault(self, workload: str) -> None:
        """No plan can be judged on a workload whose baseline fails. That failure is the finding."""
        with contextlib.suppress(OutOfTimeError):
            for _ in range(BASELINES):
                tried = await self.try_out(DerivedPlan(workload, NONE, ()), "first")
                self.follow_up(tried)
                if tried.verdict in ("failed", "known-bug"):
                    return

    def _add_sweepers(self) -> None:
        while self._sweepers < self._pool.most:
            self._sweepers += 1
            self._tasks.create_task(self._sweep_on())

    async def _sweep_on(self) -> None:
        with contextlib.suppress(OutOfTimeError):
            while await self._sweep.next():
                self._tell()
                self._add_sweepers()
        self._sweepers -= 1
        if not self._sweepers:
            self._look_alikes.swept.set()

    def _tell(self) -> None:
        """Save the run and show its progress, now and then. Saving takes longer as it grows."""
        if self.progress.seconds > self._told + _TELL_EVERY:
            self._told = self.progress.seconds
            saved = self._writer.save()
            progress.say(
                f"{saved.seconds:.0f} s, {saved.trials} trials: {saved.decided} of {saved.plans} "
                f"plans decided, {len(saved.findings)} found"
            )

    def follow_up(self, tried: TrialOfPlan) -> None:
        for bug in tried.result.known_bugs if tried.result else ():
            if bug.title not in self._recognised:
                self._recognised.add(bug.title)
                progress.say(f"known bug, under {tried.derived.brief}: {bug.title}")
        if tried.verdict == "failed":
            self._suspect(tried)
        elif tried.verdict == "passed" and 0 < len(tried.derived.faults) < _MOST_FAULTS:
            self._queue.add(self._pairs(tried))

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
        looks_like_a_finding = await self._look_alikes.wait_for_turn(suspect)
        if self._pool.is_open or not looks_like_a_finding:
            progress.say(f"looking into {suspect.symptom.contract} under {tried.derived.brief}")
            with contextlib.suppress(OutOfTimeError):
                if control := await Confirmation(self, suspect).run():
                    self._suspect(control)
        self._look_alikes.note_done(suspect)
        if suspect.why_not_counted or not suspect.confirmed:
            for derived in (tried.derived, *suspect.others):
                self._queue.note_no_finding(derived)
            self._add_sweepers()
        if suspect.why_not_counted and not suspect.dismissed:
            self._look_again_at_the_others(suspect)
        # A vague finding that was done earlier may turn out to have this one's cause.
        for each in (suspect, *(found for found in self.progress.findings if found.healing)):
            self.progress.merge(each)
        for symptom in self.progress.left_over(suspect):
            self._open(SuspectedBug(tried.derived, symptom, [symptom]), tried)
        self._writer.save()

    def _look_again_at_the_others(self, suspect: SuspectedBug) -> None:
        """What is no bug explains less than a bug would have."""
        others, suspect.others = suspect.others, []
        failed = (t for t in self.progress.trials if t.verdict == "failed" and t.derived in others)
        for tried in {tried.derived.key: tried for tried in failed}.values():
            self._suspect(tried)

    def _pairs(self, tried: TrialOfPlan, *, again: bool = False) -> Iterator[DerivedPlan]:
        recoveries = self.recoveries[tried.derived.workload]
        return recoveries.after(tried.derived, self.history_of(tried), again=again)

    def history_of(self, tried: TrialOfPlan) -> History:
        assert tried.result
        return store.read(self._writer.folder / tried.result.folder / store.FILE)

    def case_of(self, derived: DerivedPlan) -> Case:
        return dataclasses.replace(
            self._cases[derived.workload],
            plan=derived.plan,
            by_name=False,
            ends_early=self._queue.short_cuts,
        )

    def record(self, derived: DerivedPlan, outcome: Outcome) -> TrialOfPlan:
        self.progress.trials.append(TrialOfPlan(derived, outcome))
        if reason := self._unsteadiness() or self._lasting_trouble():
            self.progress.stopped = self.progress.stopped or reason
            self._pool.time_is_up()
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
        # A webhook may refuse any number of edits in a row.
        trials = [each for each in self.progress.trials if not each.derived.undoes_a_change]
        last = trials[-_MOST_TROUBLE_IN_A_ROW:]
        said = [tried.result.message for tried in last if tried.result and tried.outcome.troubled]
        if len(said) < _MOST_TROUBLE_IN_A_ROW:
            return None
        return f"{len(said)} trials in a row had trouble in the harness. The last:\n{said[-1]}"
