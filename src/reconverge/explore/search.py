"""The search: all that `check` tries, further plans, and a finding for each failure."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Iterable

from reconverge.base import progress
from reconverge.base.errors import HarnessError
from reconverge.explore.confirmation import Confirmation
from reconverge.explore.engine import Engine, TrialOfPlan
from reconverge.explore.findings import SuspectedBug
from reconverge.explore.ledger import LedgerEntry
from reconverge.explore.plans import default_plans, edits, singles, surroundings
from reconverge.explore.plans.changed import ChangedCode
from reconverge.explore.plans.derived_plan import CATALOGUE, DerivedPlan
from reconverge.explore.plans.error_branches import BranchAims
from reconverge.explore.plans.pairs import Recoveries
from reconverge.explore.search_writer import SearchWriter
from reconverge.faults.plan import NONE, catalogue
from reconverge.reports.coverage import files as coverage
from reconverge.reports.coverage.totals import MarkedBranch
from reconverge.trial.baselines import BrokenBaselineError
from reconverge.trial.case import Case
from reconverge.trial.pool import OutOfTimeError, Pool

_MOST_FAULTS = 3
_TELL_EVERY = 10.0
# About how long a failure takes to become a finding. For this long at the end of the budget, or for
# half of a short budget, confirming goes ahead of searching.
_TO_CONFIRM = 150.0


class Search:
    def __init__(
        self, writer: SearchWriter, pool: Pool, changed: ChangedCode | None = None
    ) -> None:
        """`writer` holds the search's state. It has a case without faults for each workload."""
        self._progress = writer.progress
        self._writer = writer
        self._changed = changed
        self._cases = {case.workload: case for case in writer.cases}
        self._engine = Engine(writer.folder, pool, writer.ledger, self._hear)
        self._recoveries: dict[str, Recoveries] = {}
        self._aims: dict[str, BranchAims] = {}
        self._told = -_TELL_EVERY
        self._recognised: set[str] = set()
        self._shared_failures: list[TrialOfPlan] = []

    async def run(self, budget: float) -> None:
        """The budget begins after the baselines. Raises BadInputError for a user's mistake."""
        pool, loop = self._engine.pool, asyncio.get_running_loop()
        pool.keep_going()
        try:
            await asyncio.gather(*map(self._learn, self._cases.values()))
        except HarnessError as error:
            self._progress.stopped = str(error)
            return
        progress.say(f"derived {len(self._engine.ledger.entries)} plans from the baselines")
        loop.call_later(budget, pool.time_is_up)
        loop.call_later(max(budget / 2, budget - _TO_CONFIRM), pool.wind_down)
        async with self._engine.tasks:
            for workload in self._progress.broken:
                self._engine.tasks.create_task(self._without_a_fault(self._cases[workload]))
            self._engine.sweep()
        for reason in self._progress.broken.values():
            self._progress.stopped = self._progress.stopped or reason

    async def _learn(self, case: Case) -> None:
        try:
            behaviour = await self._engine.learn(case)
        except BrokenBaselineError as error:
            self._progress.broken[case.workload] = str(error)
            return
        if reason := behaviour.unsteadiness():
            raise HarnessError(f"{case.workload} is too unsteady to compare with: {reason}.")
        self._recoveries[case.workload] = Recoveries(behaviour)
        aims = self._aims[case.workload] = BranchAims(self._error_branches)
        no_fault = DerivedPlan(NONE, 0, (), case.workload)
        plans = (
            *(plan for baseline in behaviour.baselines for plan in aims.after(no_fault, baseline)),
            *(DerivedPlan.of(plan, case.workload) for plan in catalogue() if plan.faults),
            *default_plans.derive(behaviour),
            *singles.derive(behaviour, case),
            *surroundings.for_explore(behaviour, case),
            *edits.derive(behaviour.baselines[0], behaviour.schemas),
        )
        ours = [dataclasses.replace(plan, workload=case.workload) for plan in plans]
        if self._changed:
            ours = self._changed.first(ours, behaviour.baselines[0])
        earlier = self._writer.earlier
        earlier_plans = earlier.due if earlier else []
        due = (plan for plan in earlier_plans if plan.workload == case.workload)
        self._add(filter(self._writer.is_in_shard, (*due, *ours)))

    def _error_branches(self) -> list[MarkedBranch]:
        measured = coverage.so_far(self._writer.folder)
        return [branch for each in measured for branch in each.totals().branches]

    def _add(self, plans: Iterable[DerivedPlan]) -> None:
        done = set(self._writer.earlier.done if self._writer.earlier else ())
        for plan in (plan for plan in plans if plan.key not in done):
            case = self._cases[plan.workload]
            if plan.kind == CATALOGUE:
                case = dataclasses.replace(case, plan=plan.plan)
            self._engine.ledger.add([LedgerEntry(plan, case)])

    async def _without_a_fault(self, case: Case) -> None:
        """No plan can be judged on a workload whose baseline fails. That failure is the finding."""
        none = DerivedPlan(NONE, 0, (), case.workload)
        with contextlib.suppress(OutOfTimeError):
            for _ in range(self._engine.pool.baselines):
                tried = await self._engine.try_out(none, case, "first")
                self._follow_up(tried)
                if tried.verdict in ("failed", "known-bug"):
                    return

    def _hear(self, tried: TrialOfPlan) -> None:
        self._progress.trials.append(tried)
        if reason := self._progress.why_hopeless():
            self._progress.stopped = self._progress.stopped or reason
            self._engine.pool.time_is_up()
        if len(tried.entries) == 1:
            self._follow_up(tried)
        elif tried.entries and tried.verdict == "failed":
            self._shared_failures.append(tried)
        for whole in [t for t in self._shared_failures if self._progress.is_tried_apart(t)]:
            self._shared_failures.remove(whole)
            if not self._progress.fails_in_part(whole):
                self._suspect(whole)
        # Saving takes longer as the run grows.
        if self._progress.seconds > self._told + _TELL_EVERY:
            self._told, saved = self._progress.seconds, self._writer.save()
            progress.say(
                f"{saved.seconds:.0f} s, {saved.trials} trials: {saved.ran} of {saved.plans} "
                f"plans run, {len(saved.findings)} found"
            )

    def _follow_up(self, tried: TrialOfPlan) -> None:
        if tried.result:
            for bug in tried.result.known_bugs:
                if bug.title not in self._recognised:
                    self._recognised.add(bug.title)
                    progress.say(f"known bug, under {tried.derived.brief}: {bug.title}")
        if tried.verdict == "failed":
            self._suspect(tried)
        elif tried.verdict == "passed" and 0 < len(tried.derived.faults) < _MOST_FAULTS:
            history, workload = self._engine.history_of(tried), tried.derived.workload
            self._add(self._recoveries[workload].after(tried.derived, history))
            self._add(self._aims[workload].after(tried.derived, history))

    def _suspect(self, tried: TrialOfPlan) -> None:
        standing = [suspect for suspect in self._progress.suspects if not suspect.dismissed]
        for symptom in tried.outcome.symptoms:
            earlier = next((s for s in standing if s.explains(tried.derived, symptom)), None)
            if not earlier:
                self._open(SuspectedBug(tried.derived, symptom, tried.outcome.symptoms), tried)
                return
            if tried.derived not in earlier.others:
                earlier.others.append(tried.derived)

    def _open(self, suspect: SuspectedBug, tried: TrialOfPlan) -> None:
        # One that looks like an earlier failure probably has its cause, so other plans go first.
        may_wait = any(suspect.looks_like(earlier) for earlier in self._progress.suspects)
        self._progress.suspects.append(suspect)
        self._engine.tasks.create_task(self._confirm(suspect, tried, may_wait=may_wait))

    async def _confirm(self, suspect: SuspectedBug, tried: TrialOfPlan, *, may_wait: bool) -> None:
        workload = tried.derived.workload
        confirmation = Confirmation(
            self._engine,
            self._writer,
            self._cases[workload],
            self._recoveries.get(workload),
            suspect,
        )
        with contextlib.suppress(OutOfTimeError):
            if may_wait:
                await self._engine.pool.run(lambda: None, "last")
            progress.say(f"looking into {suspect.symptom.contract} under {tried.derived.brief}")
            if control := await confirmation.run():
                self._suspect(control)
        if not suspect.confirmed or suspect.why_not_counted:
            # What is no bug explains no other plan's failure.
            others, suspect.others = suspect.others, []
            failed = (t for t in self._progress.trials if t.entries and t.derived in others)
            for other in (t for t in failed if t.derived != tried.derived and t.outcome.symptoms):
                self._suspect(other)
        # A vague finding that was done earlier may turn out to have this one's cause.
        for finding in (suspect, *(found for found in self._progress.findings if found.healing)):
            self._progress.merge(finding)
        for symptom in self._progress.left_over(suspect):
            self._open(SuspectedBug(tried.derived, symptom, [symptom]), tried)
        self._writer.save()
