"""What `check` and `explore` share: take the baselines, and give each plan its trial."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from reconverge.base.errors import HarnessError
from reconverge.base.files import shown, write_whole
from reconverge.explore import jobs, sharing
from reconverge.explore.jobs import JobResult
from reconverge.explore.ledger import Ledger, LedgerEntry
from reconverge.explore.plans import ranks
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.explore.plans.derived_plan import CATALOGUE, DerivedPlan
from reconverge.explore.symptoms import Symptom
from reconverge.history import store
from reconverge.history.history import History
from reconverge.reports.results.folder import DERIVED_PLANS
from reconverge.reports.results.result import Result
from reconverge.trial import schemas
from reconverge.trial.case import Case
from reconverge.trial.pool import Lane, OutOfTimeError, Pool, TrialJob


@dataclass(frozen=True)
class TrialOfPlan:
    derived: DerivedPlan
    case: Case
    outcome: JobResult
    entries: tuple[LedgerEntry, ...] = ()
    """The plans of the ledger that it was for."""

    @property
    def result(self) -> Result | None:
        return self.outcome.result if isinstance(self.outcome.result, Result) else None

    @property
    def verdict(self) -> str:
        return self.result.verdict if self.result else "left out"

    def shows(self, symptom: Symptom) -> bool:
        return any(map(symptom.is_within, self.outcome.symptoms))


class Engine:
    def __init__(
        self, folder: Path, pool: Pool, ledger: Ledger, on_trial: Callable[[TrialOfPlan], None]
    ) -> None:
        self.folder = folder
        self.pool = pool
        self.ledger = ledger
        self.tasks = asyncio.TaskGroup()
        """Enter it, and call `sweep`. It ends when no plan is waiting and no trial is under way."""
        self._on_trial = on_trial
        self._is_asking = False

    async def learn(self, case: Case) -> BaselineBehaviour:
        """Raises if a baseline cannot serve."""
        # One job for each baseline. Each runs those that no other job has begun.
        job = TrialJob(jobs.baselines, case)
        asked = (self.pool.run(lambda: job, "first") for _ in range(self.pool.baselines))
        answers = await asyncio.gather(*asked, return_exceptions=True)
        for error in (answer for answer in answers if isinstance(answer, BaseException)):
            raise error
        folders = next(answer for answer in answers if isinstance(answer, list))
        histories = [store.read(folder / store.FILE) for folder in folders]
        return BaselineBehaviour(histories, schemas.read(folders[0]))

    def sweep(self) -> None:
        """Have a worker take the next plan when it is free. Call it after adding plans."""
        if not self._is_asking and any(entry.state == "waiting" for entry in self.ledger.entries):
            self._is_asking = True
            self.tasks.create_task(self._next())

    async def try_out(self, derived: DerivedPlan, base: Case, lane: Lane) -> TrialOfPlan:
        """One more trial, of a plan that need not be in the ledger."""
        case = self._with_plan(base, derived)
        try:
            outcome = await self.pool.run(lambda: TrialJob(jobs.trial, case), lane)
        except HarnessError as error:
            outcome = jobs.lost(case, str(error))
        self._on_trial(tried := TrialOfPlan(derived, case, outcome))
        return tried

    def history_of(self, tried: TrialOfPlan) -> History:
        assert tried.result
        return store.read(self.folder / tried.result.folder / store.FILE)

    async def _next(self) -> None:
        entries: list[LedgerEntry] = []
        chosen: list[tuple[DerivedPlan, Case]] = []

        def choose() -> TrialJob | None:
            # The plans are chosen only when a worker is free, from all that is known by then.
            entries.extend(self.ledger.take())
            self._is_asking = False
            self.sweep()
            if not entries:
                return None
            derived, case = entries[0].derived, entries[0].case
            if len(entries) > 1:
                derived = sharing.joined([entry.derived for entry in entries])
            if derived.kind != CATALOGUE:
                case = self._with_plan(case, derived)
            chosen.append((derived, case))
            return TrialJob(jobs.trial, case)

        try:
            outcome = await self.pool.run(choose, "sweep")
        except OutOfTimeError:
            return
        except HarnessError as error:
            outcome = jobs.lost(chosen[0][1], str(error))
        if entries:
            tried = TrialOfPlan(*chosen[0], outcome, tuple(entries))
            self._note(tried)
            self._on_trial(tried)
            self.sweep()

    def _note(self, tried: TrialOfPlan) -> None:
        entries, outcome = tried.entries, tried.outcome
        if len(entries) == 1 and not tried.result:
            self.ledger.leave_out(entries[0])
        elif len(entries) == 1:
            entries[0].state = "proved nothing" if tried.verdict == "inconclusive" else "alone"
        elif outcome.all_held:
            for entry, has_passed in zip(entries, outcome.recovered_alone, strict=True):
                entry.state, entry.company = "shared" if has_passed else "waiting", 1
        else:
            # Its plans are tried in halves, until one fails alone.
            for entry in entries:
                entry.company = len(entries) // 2
                self.ledger.queue(entry, ranks.LIKELY if outcome.symptoms else entry.derived.rank)

    def _with_plan(self, case: Case, derived: DerivedPlan) -> Case:
        """The plan gets a file, for the command that runs its trial again."""
        path = self.folder / DERIVED_PLANS / case.subject / f"{derived.plan.name}.yaml"
        # The trial itself reports a full disk.
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, derived.as_file())
        return dataclasses.replace(case, plan=derived.plan.saved_at(shown(path)), by_name=False)
