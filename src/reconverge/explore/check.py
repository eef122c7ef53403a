"""A run of `check`: the catalogue and the default plans, or the plans that the user named."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from reconverge.base import progress
from reconverge.base.errors import BadInputError, HarnessError, explain
from reconverge.explore import jobs, replays
from reconverge.explore.engine import Engine, TrialOfPlan
from reconverge.explore.ledger import Ledger, LedgerEntry
from reconverge.explore.plans import default_plans, ranks
from reconverge.explore.plans.changed import ChangedCode
from reconverge.explore.plans.derived_plan import CATALOGUE, DerivedPlan
from reconverge.explore.replays import Replay
from reconverge.reports import allure, junit
from reconverge.reports.results.result import NOT_REACHED, LeftOut
from reconverge.reports.results.summary import Summary
from reconverge.trial.case import Case
from reconverge.trial.pool import Pool, TrialJob

DEFAULT_BUDGET = 300.0
_REPLAYED = "derived earlier"
_NEVER_FIRED = "what they aim at did not come, or could not be changed"


def name_of(case: Case, repeat: int) -> str:
    """A trial has the same name in JUnit and Allure as it has under `reconverge suite`."""
    name = f"{case.target.name}-{case.version}-{case.workload}-{case.plan.name}"
    number = f"-{case.repeat}" if repeat > 1 else ""
    return f"{replays.CONFORMANCE}test_recovers[{name}{number}]"


def _entry(case: Case, replay: Replay | None) -> LedgerEntry:
    derived = DerivedPlan.of(case.plan, case.workload)
    if replay:
        kind = CATALOGUE if isinstance(replay.plan, str) else _REPLAYED
        derived = dataclasses.replace(derived, kind=kind, rank=ranks.REPLAYED)
    return LedgerEntry(derived, case)


class Check:
    def __init__(
        self,
        folder: Path,
        pool: Pool,
        summary: Summary,
        cases: Sequence[Case],
        *,
        repeat: int,
        changed: ChangedCode | None = None,
        first: Sequence[Replay] = (),
    ) -> None:
        """`cases` are the trials of the catalogue or of the named plans, with their repeats.

        Those among them that `first` names go ahead. No plan that `summary` has is derived again.
        """
        self._repeat = repeat
        self._changed = changed
        self.ledger = Ledger()
        replayed = {replay.key: replay for replay in first}
        self.ledger.add(_entry(case, replayed.get(case.key)) for case in cases)
        self._given = {case.key for case in cases} | set(map(replays.key_of, summary.results))
        self.unsaved = ""
        """Why the run could not be saved."""
        self._engine = Engine(folder, pool, self.ledger, self._keep)
        self._summary = summary

    async def run(self, baselines: Sequence[Case], budget: float | None) -> None:
        """Plans are derived from each of `baselines`. The budget begins after those have run."""
        pool = self._engine.pool
        pool.keep_going()
        derived = await asyncio.gather(*(self._derive(case) for case in baselines))
        seconds = DEFAULT_BUDGET if budget is None else budget
        timer = asyncio.get_running_loop().call_later(seconds, self._time_is_up, budget is not None)
        try:
            async with self._engine.tasks:
                self._engine.sweep()
                if not baselines:
                    self._share_out_the_baselines()
        finally:
            timer.cancel()
        self._summary.finished = True
        # Without baselines the catalogue's trials fail too, and say why, unless a worker died.
        passed = {(r.version, r.workload) for r in self._summary.results if r.verdict == "passed"}
        for case, has_plans in zip(baselines, derived, strict=True):
            if not has_plans and (case.version, case.workload) in passed:
                flaw = f"No plans could be derived for {case.subject}. Run it again."
                self._summary.flaws.append(flaw)
                progress.say(flaw)

    def _share_out_the_baselines(self) -> None:
        """Workers that no trial needs run baselines, which a lone trial would run in turn."""
        pool, entries = self._engine.pool, self.ledger.entries

        async def help_with(case: Case) -> None:
            # The trial reports what is wrong with them.
            with contextlib.suppress(BadInputError, HarnessError):
                await pool.run(lambda: TrialJob(jobs.baselines, case), "last")

        wanted = [entry.case for entry in entries for _ in range(pool.baselines - 1)]
        for case in wanted[: max(0, pool.busy - len(entries))]:
            self._engine.tasks.create_task(help_with(case))

    async def _derive(self, case: Case) -> bool:
        """Return whether there were baselines to derive plans from."""
        pool, job = self._engine.pool, TrialJob(jobs.warm_up, case)
        learning = asyncio.ensure_future(self._engine.learn(case))
        spare = (pool.run(lambda: job, "last") for _ in range(pool.busy - pool.baselines))
        await asyncio.gather(learning, *spare, return_exceptions=True)
        if isinstance(learning.exception(), BadInputError | HarnessError):
            return False
        plans = [
            dataclasses.replace(derived, workload=case.workload)
            for derived in default_plans.derive(learning.result())
            if (case.version, case.workload, derived.plan.name) not in self._given
        ]
        if shards := self._summary.shards:
            plans = [plan for plan in plans if shards.holds(f"{case.subject} {plan.name}")]
        if self._changed:
            plans = self._changed.first(plans, learning.result().baselines[0])
        self.ledger.add(
            LedgerEntry(derived, dataclasses.replace(case, plan=derived.plan, repeat=number + 1))
            for derived in plans
            for number in range(self._repeat)
        )
        progress.say(f"{case.subject}: derived {len(plans)} plans from the baselines")
        return True

    def _time_is_up(self, ends_the_catalogue: bool) -> None:
        for entry in self.ledger.waiting:
            if ends_the_catalogue or entry.derived.kind not in (CATALOGUE, _REPLAYED):
                entry.state = "not run"
                self._summary.left_out.append(LeftOut(**entry.case.names, reason=NOT_REACHED))

    def _keep(self, tried: TrialOfPlan) -> None:
        summary, result, outcome = self._summary, tried.outcome.result, tried.outcome
        is_derived = tried.derived.kind != CATALOGUE
        if is_derived and outcome.unfired and outcome.all_held:
            # The baselines only suggested that it would fire. It counts as not run.
            result = LeftOut(**tried.case.names, reason=_NEVER_FIRED)
        if isinstance(result, LeftOut):
            summary.left_out.append(result)
        else:
            result.test, result.is_derived = name_of(tried.case, self._repeat), is_derived
            summary.results.append(result)
            allure.write(result, outcome.steps, self._engine.folder)
            if not result.never_began:
                done = sum(e.state not in ("waiting", "running") for e in self.ledger.entries)
                count = f"{done}/{len(self.ledger.entries)}"
                progress.say(f"[{count}] {result.verdict}: {result.workload} under {result.fault}")
        self.save()

    def save(self) -> None:
        try:
            self._summary.write(self._engine.folder)
            junit.write(self._summary, self._engine.folder)
        except OSError as error:
            self.unsaved = f"inconclusive: the run could not be saved: {explain(error)}"
