"""Cut the wait for a deadline short, where nothing but the target's own timers could end it.

The target's clock is moved on in steps. If none of its code runs until the deadline, real time
would have changed nothing either, and the deadline has passed. If some does, it may be waiting for
the wall clock, so the rest of the wait is real.
"""

import itertools
import math
from collections.abc import Sequence

from reconverge.history.history import History
from reconverge.history.recorder import Recorder, Until
from reconverge.history.records import Change, Pull, Reply, Request, Skip, Starved, Step
from reconverge.judge.contracts import catalogue
from reconverge.judge.contracts.fails_by import FailsBy
from reconverge.trial import cluster_timers
from reconverge.trial.skipping import Skipper

_LEAST_QUIET = 2.0
_WORTH_CUTTING = 6.0
# Each step is this share of the time so far, which is the most by which a retry is timed too late.
_STEP = 0.5


class WaitCutter:
    def __init__(
        self, history: Recorder, baselines: Sequence[History], skipper: Skipper | None
    ) -> None:
        """Without a `skipper` or without baselines, every wait is real."""
        self._history = history
        self._baselines = baselines
        self._skipper = skipper if baselines else None
        # Any event wakes it, so one baseline in which it slept shows that no timer was due.
        self._usual_sleep = max(map(_sleep_at_rest, baselines), default=0.0)
        self._quiet = max(_LEAST_QUIET, 2 * max(map(_longest_pause, baselines), default=0.0))

    def wait(self, until: Until, latest: float = math.inf) -> None:
        """Like the history's `wait`, for an `until` that gives one of its deadlines."""
        history, skipper = self._history, self._skipper

        def until_quiet() -> float | None:
            due = until()
            if due and skipper and due > self._quiet_at() + _WORTH_CUTTING:
                due = self._quiet_at()
            return due and min(due, latest)

        while True:
            history.wait(until_quiet)
            if (due := until()) is None or min(due, latest) <= history.now():
                return
            if skipper and self._quiet_at() <= history.now():
                if self._may_cut(due):
                    self._cut(skipper, due)
                skipper = None

    def _quiet_at(self) -> float:
        """When nothing will have happened for long enough. Never, while a fault is active."""
        history = self._history
        if (healed := history.healed()) is None:
            return math.inf
        starved = (spell.t for spell in history.of(Starved)[-1:])
        steps = (step.t for step in history.of(Step)[-1:])
        told_to_wait = (r.t + r.retry_after for r in history.of(Reply) if r.retry_after)
        return max(healed, self._last_sign_of_life(), *starved, *steps, *told_to_wait) + self._quiet

    def _last_sign_of_life(self) -> float:
        history = self._history
        asked = next((r.t for r in reversed(history.of(Request)) if not r.background), 0.0)
        pulls = (pull.t for pull in history.of(Pull)[-1:])
        return max(asked, history.last_change, *pulls)

    def _may_cut(self, due: float) -> bool:
        history = self._history
        began = max((step.t for step in history.of(Step)), default=0.0)
        # A target that wakes and does nothing gets the skip on top of its deadline. So there is
        # none for a target that polls, and no second one.
        has_woken = any(skip.since > began and not skip.slept_through for skip in history.of(Skip))
        if has_woken or not _WORTH_CUTTING / 2 < due - history.now() <= self._usual_sleep:
            return False
        # If the reconciler is in a library, its counters do not show that it runs.
        if not any(write.sites for write in history.writes(after=0.0)):
            return False
        has_a_standby = any(instance for _, instance in history.replicas)
        is_timed = any(isinstance(contract, FailsBy) for contract in catalogue.in_force(history))
        if has_a_standby or is_timed or history.has_lasting_fault:
            return False
        baseline = self._baselines[0]
        if not history.did_the_work_of(baseline) or cluster_timers.may_end_a_watch(history, by=due):
            return False
        return not cluster_timers.may_be_running(history, baseline)

    def _cut(self, skipper: Skipper, due: float) -> None:
        history, seconds, slept = self._history, 0.0, 0.0
        since, sign, counters = history.now(), self._last_sign_of_life(), skipper.what_has_run()

        def is_asleep() -> bool:
            is_the_same = skipper.skip(0) and skipper.what_has_run() == counters
            return is_the_same and self._last_sign_of_life() == sign

        if counters is None or not is_asleep():
            return
        while (left := due - history.now() - seconds) > 0:
            step = min(left, _STEP * (history.now() - sign + seconds))
            if not skipper.skip(step):
                break
            seconds += step
            if not is_asleep():
                break
            slept = seconds
        if seconds:
            history.add(Skip(since=since, seconds=seconds, slept=slept))


def _longest_pause(baseline: History) -> float:
    """The longest that it waited for a change, which may be one that Kubernetes makes."""
    moments = [
        record
        for record in baseline.records
        if record.t >= baseline.work_began
        if (isinstance(record, Change) and not record.background)
        or (isinstance(record, Step) and not record.only_waits)
    ]
    pairs = itertools.pairwise(moments)
    return max((b.t - a.t for a, b in pairs if isinstance(b, Change)), default=0.0)


def _sleep_at_rest(baseline: History) -> float:
    """For how long after its end none of the target's code ran."""
    slept = itertools.takewhile(lambda skip: skip.slept_through, baseline.afterwards(Skip))
    return sum(skip.seconds for skip in slept)
