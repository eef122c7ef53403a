"""After a trial's end, move the target's clock on by a day, and record what its timers do.

It comes before the probe of `keeps-listening`, whose writes would wake the target.
"""

from collections.abc import Sequence

from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import Phase, ServiceCall
from reconverge.judge.contracts import catalogue, keeps_listening, stays_settled
from reconverge.trial.skipping import Skipper

# A timer may set another. The steps end after 50 s, an hour and a day. The first is longer than a
# usual deadline and shorter than a poll each minute, for `cutting.py`, which asks if it woke.
_STEPS = (50, 3550, stays_settled.HORIZON - 3600)
# For so long, an object that the baselines no longer have may still be on its way out.
_TO_FINISH, _POLL = 15.0, 0.5


def is_possible(history: History, skipper: Skipper, baselines: Sequence[History]) -> bool:
    may_be_deaf = baselines and keeps_listening.may_be_deaf(history, baselines[0])
    # Its pods keep real time, so it would take them for dead.
    calls_pods = any(call.pod for call in history.of(ServiceCall))
    return bool(skipper.clocks()) and not may_be_deaf and not calls_pods


def carry_out(history: Recorder, skipper: Skipper, baselines: Sequence[History]) -> None:
    """For `stays-settled`. The history is open again."""
    if not any(isinstance(c, stays_settled.StaysSettled) for c in catalogue.in_force(history)):
        return
    if baselines and not any(map(stays_settled.has_looked_ahead, baselines)):
        return
    began = history.add(Phase(name="look ahead")).t
    usual = [
        baseline
        for baseline in baselines
        if stays_settled.has_looked_ahead(baseline) and history.did_the_work_of(baseline)
    ]
    is_whole = all(skipper.skip_and_rest(step, notes_sleep=not baselines) for step in _STEPS)
    if is_whole and usual and skipper.has_written(since=began):
        limit = history.now() + _TO_FINISH
        while stays_settled.miscounts(history, usual) and history.now() < limit:
            history.pause(_POLL)
    history.add(Phase(name="looked ahead"))
