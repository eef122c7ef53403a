"""Give the queue's next plans a trial: one alone, or several that share it."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence, Set
from typing import Protocol

from reconverge.base.errors import HarnessError
from reconverge.explore import jobs, shared_trials
from reconverge.explore.derived_plans import DerivedPlan
from reconverge.explore.findings import Progress, TrialOfPlan
from reconverge.explore.jobs import Job, Outcome
from reconverge.explore.pairs import Recoveries
from reconverge.explore.plan_queue import PlanQueue
from reconverge.explore.pool import Lane, Pool
from reconverge.explore.shared_trials import Share
from reconverge.history.history import History
from reconverge.trial.case import Case

# Shared trials that may leave a plan undecided, before it gets one of its own.
_MOST_IN_VAIN = 2
# If the likeliest plans of a failed trial pass alone, the others are run in so many parts.
_PARTS = 4
_BACKS_OFF = (
    "it had several faults, and missed only a deadline. A back-off that grew with each fault would "
    "do that, so its plans are tried apart."
)
_SHOWN_APART = "it had several faults, and failed with only a part of them too."


class Bookkeeper(Protocol):
    """Hears of each trial. The Search is one."""

    progress: Progress
    recoveries: dict[str, Recoveries]

    def case_of(self, derived: DerivedPlan) -> Case: ...

    def history_of(self, tried: TrialOfPlan) -> History: ...

    def record(self, derived: DerivedPlan, outcome: Outcome) -> TrialOfPlan: ...

    def follow_up(self, tried: TrialOfPlan) -> None: ...


class Sweep:
    def __init__(self, queue: PlanQueue, pool: Pool, search: Bookkeeper) -> None:
        self._queue = queue
        self._order = queue.order
        self._pool = pool
        self._search = search
        self._progress = search.progress
        self._in_vain: Counter[str] = Counter()

    async def next(self) -> bool:
        """Whether a plan was due."""
        chosen: list[DerivedPlan] = []
        await self._try(chosen, "sweep")
        return bool(chosen)

    async def _try(self, plans: list[DerivedPlan], lane: Lane) -> TrialOfPlan | None:
        """With no plans, the queue's next are put into the list."""

        def whole() -> DerivedPlan:
            return shared_trials.joined(plans) if plans[1:] else plans[0]

        def choose() -> Job | None:
            # They are chosen only when a worker is free, from all that is known by then.
            plans[:] = plans or self._take()
            return Job(jobs.trial, self._search.case_of(whole())) if plans else None

        try:
            outcome = await self._pool.run(choose, lane)
        except HarnessError as error:
            outcome = jobs.lost(self._search.case_of(whole()), str(error))
        if not plans:
            return None
        tried = self._search.record(whole(), outcome)
        if lane == "sweep":
            seconds = tried.result.seconds if tried.result else math.inf
            self._order.note_end(plans, seconds, failed=bool(outcome.breaks))
        else:
            self._order.count_trial(plans[0])
        if not plans[1:]:
            self._decide(plans[0], tried.verdict, outcome.changed)
            if outcome.breaks:
                self._queue.keep_apart(plans[0])
            self._search.follow_up(tried)
        elif outcome.troubled or not tried.result:
            self._put_back(plans)
            self._search.follow_up(tried)
        else:
            await self._read(plans, tried)
        return tried

    def _take(self) -> list[DerivedPlan]:
        plans = self._order.take()
        return shared_trials.in_order(plans) if plans[1:] else plans

    async def _read(self, plans: list[DerivedPlan], tried: TrialOfPlan) -> None:
        """Act on what a shared trial shows."""
        history = self._search.history_of(tried)
        every = list(shared_trials.shares(plans, history))
        for share in (each for each in every if each.gave_way):
            self._order.put_back(share.derived)
        self._put_back([each.derived for each in every if not (each.hits or each.gave_way)])
        fired = [each for each in every if each.hits]
        if tried.outcome.breaks:
            await self._narrow(fired, tried, history)
        elif tried.outcome.all_held:
            self._pass(fired, fired, history)
        else:
            self._put_back([each.derived for each in fired])

    def _pass(self, sound: list[Share], fired: list[Share], history: History) -> None:
        """`sound` are those of `fired` that broke nothing."""
        if not sound:
            return
        recoveries = self._search.recoveries[sound[0].derived.workload]
        reports, firsts = recoveries.reports_of_trouble(history)
        # Pairs are derived from the trial of their first fault.
        causes = [shared_trials.last_before(write.t, fired) for write in firsts]
        displaced = list(shared_trials.displaced(fired, reports, history))
        for share in sound:
            if share in causes:
                self._order.put_back(share.derived, alone=True)
            elif share.is_helped or share in displaced:
                self._put_back([share.derived])
            else:
                self._progress.passed_in_company.add(share.derived.key)
                self._decide(share.derived, "passed")

    async def _narrow(self, fired: list[Share], tried: TrialOfPlan, history: History) -> None:
        """Find the plans that a failure is due to. If it takes several, it is a suspect itself."""
        blamed = shared_trials.blamed(fired, tried.outcome.breaks, history)
        rest = [each.derived for each in fired if each not in blamed]
        parts = await self._try_each([[each.derived] for each in blamed])
        is_only_late = all(symptom.allowed for symptom in tried.outcome.symptoms)
        passed = all(each.verdict == "passed" for each in parts)
        backs_off = is_only_late and passed and shared_trials.may_be_backing_off(fired)
        if backs_off or _account_for(tried, parts):
            sound = _bystanders(fired, blamed, tried, parts)
            self._pass(sound, fired, history)
            for share in (each for each in fired if each not in (*blamed, *sound)):
                self._order.put_back(share.derived)
        else:
            size = math.ceil(len(rest) / _PARTS) or 1
            parts += await self._try_each([rest[n : n + size] for n in range(0, len(rest), size)])
        if backs_off or _account_for(tried, parts):
            self._progress.excuses[tried.derived.key] = _BACKS_OFF if backs_off else _SHOWN_APART
        else:
            self._search.follow_up(tried)

    async def _try_each(self, parts: list[list[DerivedPlan]]) -> list[TrialOfPlan]:
        """Those that are under way as the time ends are finished."""
        trying = (self._try(part, "refine") for part in parts)
        answers = await asyncio.gather(*trying, return_exceptions=True)
        for error in (each for each in answers if isinstance(each, BaseException)):
            raise error
        return [each for each in answers if isinstance(each, TrialOfPlan)]

    def _put_back(self, plans: Sequence[DerivedPlan]) -> None:
        for derived in plans:
            self._in_vain[derived.key] += 1
            self._order.put_back(derived, alone=self._in_vain[derived.key] >= _MOST_IN_VAIN)

    def _decide(self, derived: DerivedPlan, verdict: str, changed: Set[str] | None = None) -> None:
        self._progress.swept[derived.key] = derived
        self._queue.note(derived, verdict, changed)


def _bystanders(
    fired: list[Share], blamed: list[Share], whole: TrialOfPlan, parts: Sequence[TrialOfPlan]
) -> list[Share]:
    """Those that added nothing to what `blamed` break alone, and met nothing that is broken."""
    theirs = [symptom for part in parts for symptom in part.outcome.amiss]
    is_all = all(any(map(symptom.is_within, theirs)) for symptom in whole.outcome.amiss)
    if not (is_all and whole.outcome.all_else_held):
        return []
    culprits = {part.derived.key for part in parts if part.outcome.breaks}
    broken = {resource for resource, _ in whole.outcome.breaks}
    broken |= {hit.key for each in blamed if each.derived.key in culprits for hit in each.hits}
    others = (each for each in fired if each not in blamed)
    return [each for each in others if not any(hit.key in broken for hit in each.hits)]


def _account_for(whole: TrialOfPlan, parts: Sequence[TrialOfPlan]) -> bool:
    """Whether they break each contract that the whole does. A known bug explains only itself."""
    ours = {symptom.contract for symptom in whole.outcome.symptoms}
    theirs = {symptom.contract for part in parts for symptom in part.outcome.symptoms}
    return ours <= theirs and any(part.outcome.breaks for part in parts)
