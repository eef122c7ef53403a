"""Give the queue's next plans a trial: one alone, or several on copies of their workload."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from reconverge.base import progress
from reconverge.base.errors import HarnessError
from reconverge.explore import jobs, shared_trials
from reconverge.explore.derived_plans import DerivedPlan
from reconverge.explore.jobs import Job, Outcome
from reconverge.explore.plan_queue import PlanQueue
from reconverge.explore.pool import OutOfTimeError, Pool
from reconverge.history import store
from reconverge.history.history import History
from reconverge.trial.case import Case

# Shared trials in a row that pass no plan, after which a workload's plans run alone.
_MOST_IN_VAIN = 3
# A shared trial keeps the cores as busy as so many others.
_LOAD = 2
# Sharing saves the start, the clean-up and the waits. A trial that grows more is mostly work.
_MOST_SLOWER = 2.5


class Sweep:
    def __init__(self, queue: PlanQueue, pool: Pool, case: Callable[[DerivedPlan], Case]) -> None:
        self._queue = queue
        self._pool = pool
        self._case = case
        self._baselines: dict[str, list[Path]] = {}
        """Those of the copies, for each workload whose plans can share a trial."""
        self._in_vain: Counter[str] = Counter()

    async def prepare_copies(self, case: Case, baseline: History) -> None:
        """Find out whether the target takes copies of a workload. Meanwhile its plans run alone."""
        plans = [each for each in self._queue.left if each.workload == case.workload]
        is_worth_it = sum(each.in_a_copy for each in plans) > shared_trials.COPIES
        if not (is_worth_it and self._queue.short_cuts and self._pool.has_own_clusters):
            return
        found: list[Path] | str | None = shared_trials.why_not(case, baseline)
        with contextlib.suppress(OutOfTimeError):
            try:
                job = Job(shared_trials.baselines, case, _LOAD)
                found = found or await self._pool.run(lambda: job, "first")
            except HarnessError as error:
                found = str(error)
            if isinstance(found, list) and not _saves_time(found[0], baseline):
                found = "its copies take nearly as long together as apart"
            if isinstance(found, list):
                self._baselines[case.workload] = found
            else:
                _say_alone(case.workload, str(found))

    async def next(self) -> list[tuple[DerivedPlan, Outcome]] | None:
        """The plans that one more trial decided, or None if no plan is due."""
        chosen: list[DerivedPlan] = []
        try:
            # They are chosen only when a worker is free, from all that is known by then.
            answer = await self._pool.run(lambda: self._choose(chosen), "sweep")
        except HarnessError as error:
            lost = jobs.lost(self._case(chosen[0]), str(error))
            answer = ["unproved"] * len(chosen) if chosen[1:] else lost
        if not chosen[1:]:
            return [(chosen[0], answer)] if chosen else None
        decided = []
        for derived, outcome in zip(chosen, answer, strict=True):
            if isinstance(outcome, Outcome):
                decided.append((derived, outcome))
            else:
                self._queue.put_back(derived, suspected=outcome == "suspected")
        self._count(chosen[0].workload, in_vain=not decided)
        return decided

    def _choose(self, chosen: list[DerivedPlan]) -> Job | None:
        if not (first := self._queue.take()):
            return None
        chosen.append(first)
        if folders := self._baselines.get(first.workload):
            chosen += self._queue.take_companions(first, shared_trials.COPIES - 1)
        if folders and chosen[1:]:
            work = functools.partial(shared_trials.trial, chosen, folders)
            return Job(work, self._case(first.having(())), _LOAD)
        return Job(jobs.trial, self._case(first))

    def _count(self, workload: str, *, in_vain: bool) -> None:
        self._in_vain[workload] = self._in_vain[workload] + 1 if in_vain else 0
        if self._in_vain[workload] >= _MOST_IN_VAIN and workload in self._baselines:
            del self._baselines[workload]
            _say_alone(workload, f"{_MOST_IN_VAIN} shared trials in a row passed no plan")


def _saves_time(copy: Path, baseline: History) -> bool:
    return store.read(copy / store.FILE).end < _MOST_SLOWER * baseline.end


def _say_alone(workload: str, why: str) -> None:
    progress.say(f"each plan on {workload} gets a trial of its own, since {why.rstrip('.')}.")
