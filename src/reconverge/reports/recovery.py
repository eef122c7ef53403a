"""Recovery time: from the end of the last fault to the state that it delayed."""

from collections.abc import Iterator, Sequence

from reconverge.history.history import History
from reconverge.history.records import Change, Step, StepEnd
from reconverge.judge.compare.authorship import Authorship
from reconverge.judge.compare.fields import leaves
from reconverge.judge.compare.renaming import moment_of
from reconverge.judge.contracts import waits

# A wait was delayed if it took this much longer than in every baseline.
_SHARE, _SECONDS = 0.25, 0.5
_BOOKKEEPING = (".metadata.resourceVersion", ".metadata.managedFields")


def seconds(history: History, baselines: Sequence[History]) -> float | None:
    """On the target's clock. None if no fault has healed, or the state was not reached."""
    healed, ends = history.healed(), history.of(StepEnd)
    if not healed or not ends or history.has_lasting_fault:
        return None
    if any(end.outcome != "done" for end in ends):
        return None
    reached = _reached(history, baselines, healed)
    return None if reached is None else max(0.0, history.on_its_clock(healed, reached))


def _reached(history: History, baselines: Sequence[History], healed: float) -> float | None:
    steps = list(_until_the_user_goes_on(history, healed))
    awaited = [(step, end) for step, end in steps if step.action in ("wait", "settle")]
    if not awaited:
        return _last_deed(history, healed, steps[-1][1].t if steps else history.end)
    delayed = [pair for pair in awaited if _was_delayed(history, baselines, *pair)]
    step, end = delayed[-1] if delayed else awaited[0]
    if not step.expects:
        return _last_deed(history, healed, end.t)
    # The last wait has to stay true.
    is_last = step is history.of(Step)[-1] and not step.during_fault
    return waits.track(history, step, history.end if is_last else end.t).true_since


def _until_the_user_goes_on(history: History, healed: float) -> Iterator[tuple[Step, StepEnd]]:
    """The steps from the fault's end on, up to the first change that follows a wait."""
    has_waited = False
    for step, end in history.steps():
        if end.t < healed or end.skipped:
            continue
        if has_waited and not step.only_waits:
            return
        has_waited |= step.only_waits
        yield step, end


def _was_delayed(history: History, baselines: Sequence[History], step: Step, end: StepEnd) -> bool:
    usual = [
        baseline.on_its_clock(its_step.t, its_end.t)
        for baseline in baselines
        for its_step, its_end in baseline.steps()
        if (its_step.number, its_step.action) == (step.number, step.action)
    ]
    took = history.on_its_clock(step.t, end.t)
    return bool(usual) and took > max(usual) * (1 + _SHARE) + _SECONDS


def _last_deed(history: History, healed: float, until: float) -> float:
    """When the target last changed more of an object than a time in it."""
    authorship, last = Authorship(history), healed
    for life in history.lives.values():
        for before, change in zip([None, *life], life, strict=False):
            if not last < change.t <= until or change.background:
                continue
            if not (change.in_service or authorship.is_the_targets(change)):
                continue
            if not before or change.event == "DELETED" or _content(before) != _content(change):
                last = change.t
    return last


def _content(change: Change) -> dict[str, object]:
    return {
        path: value
        for _, path, value in leaves(change.object)
        if not path.startswith(_BOOKKEEPING) and moment_of(str(value)) is None
    }
