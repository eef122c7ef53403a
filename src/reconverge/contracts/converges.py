"""`converges`: what the workload waits for comes true in time, and the last of it stays true."""

from collections.abc import Callable, Iterator, Sequence

from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.contracts.contract import Break, Contract, first_shown, shown_at
from reconverge.history.history import History
from reconverge.history.records import Change, Reply, Step, StepEnd
from reconverge.history.tracker import Tracker
from reconverge.kube import conditions


def deadline(history: History, wait: Step) -> float | None:
    """When a wait expires; None while a fault still stands in its way."""
    if wait.during_fault:
        return wait.t + wait.timeout
    return None if history.healed() is None else history.deadline(wait.t, wait.timeout)


def recovery(history: History) -> float | None:
    """Seconds from the last fault's end until the last wait came true for good."""
    waits, healed = [step for step in history.of(Step) if step.expects], history.healed()
    if not waits or not healed or _expired(history) or history.hopeless:
        return None
    tracker = _track(history, waits[-1])
    reached = tracker.true_since if _lasting(history) else tracker.first_true(waits[-1].t)
    return None if reached is None else max(0.0, reached - healed)


class Converges(Contract):
    name = "converges"
    by_default = True
    stays: Duration = 2.0
    """How long the last state has to hold."""

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        if wait := _expired(history):
            ended = next(end.t for end in history.of(StepEnd) if end.number == wait.number)
            return self._broken(history, wait, _track(history, wait, until=ended), lapsed=False)
        if wait := _lasting(history):
            tracker = _track(history, wait)
            since, limit = tracker.true_since, deadline(history, wait)
            relapsed = tracker.lapse is not None and tracker.lapse.t > wait.t
            if since is None or (relapsed and limit is not None and since > limit):
                return self._broken(history, wait, tracker, lapsed=relapsed)
        return None

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        wait = None if _expired(history) else _lasting(history)
        if not wait:
            return lambda: 0.0
        tracker = _track(history, wait)

        def until() -> float:
            since = tracker.follow(history.of(Change)).true_since
            limit = deadline(history, wait) or 0.0
            if since is None or since > limit:
                return limit
            return max(since, wait.t, history.healed() or 0.0) + self.stays

        return until

    def is_amiss(self, history: History, baselines: Sequence[History]) -> bool:
        wait = _expired(history) or _lasting(history)
        return wait is not None and _track(history, wait).true_since is None

    def _broken(self, history: History, wait: Step, tracker: Tracker, *, lapsed: bool) -> Break:
        expects = tracker.expectation
        wanted = conditions.phrase(expects.condition)
        if lapsed:
            sentence = f"{expects.subject} was {wanted}, but did not stay so."
        else:
            healed = not wait.during_fault and (history.healed() or 0.0) > wait.t
            since = "the last fault healed" if healed else f"step {wait.number} began"
            sentence = f"{expects.subject} was not {wanted} {wait.timeout:g} s after {since}."
        facts = (*_evidence(history, wait, tracker), *_refused(history, tracker))
        return Break(self.name, sentence, facts)


def _expired(history: History) -> Step | None:
    numbers = {end.number for end in history.of(StepEnd) if end.outcome == "expired"}
    return next((step for step in history.of(Step) if step.number in numbers), None)


def _lasting(history: History) -> Step | None:
    """The wait that has to stay true: the last step, unless it is about the fault's time."""
    last = [] if history.hopeless else history.of(Step)[-1:]
    return last[0] if last and last[0].expects and not last[0].during_fault else None


def _track(history: History, wait: Step, until: float = float("inf")) -> Tracker:
    assert wait.expects
    return Tracker(wait.expects).follow([c for c in history.of(Change) if c.t <= until])


def _evidence(history: History, wait: Step, tracker: Tracker) -> Iterator[tuple[str, str]]:
    expects = tracker.expectation
    if not tracker.current:
        yield "last status", "no such object"
        if tracker.lapse:
            yield shown_at(history, tracker.lapse.t, "when it was deleted")
        else:
            yield shown_at(history, wait.t, f"when step {wait.number} began to wait for it")
        return
    obj = (expects.unmet_by(tracker.objects) or tracker.objects)[0]
    uid, state = obj["metadata"]["uid"], conditions.observed(expects.condition, obj)
    first = last = tracker.current[uid]
    for change in reversed(history.of(Change)):
        if change.t <= last.t and change.object["metadata"]["uid"] == uid:
            if conditions.observed(expects.condition, change.object) != state:
                break
            first = change
    since = f"{history.clock(first.t):.1f} s"
    yield "last status", f"{plain(state)}, unchanged since {since}"
    if message := conditions.message_of(expects.condition, obj):
        yield "it says", plain(message)
    yield first_shown(history, first)
    writes = [write for write in history.writes(after=0.0) if write.identity == last.identity]
    after = f" after {history.clock(writes[-1].t):.1f} s" if writes else ""
    yield "afterwards", f"the target made no write to it{after}"


def _refused(history: History, tracker: Tracker) -> Iterator[tuple[str, str]]:
    """The last write to what is awaited, or else the last of all, if it was refused."""
    replies = {reply.id: reply for reply in history.of(Reply)}
    awaited = {change.identity for change in tracker.current.values()}
    writes = list(history.writes(after=0.0))
    for write in [each for each in writes if each.identity in awaited][-1:] + writes[-1:]:
        if (reply := replies.get(write.id)) and max(reply.status, reply.stored) >= 400:
            how = f"{reply.stored}: {reply.message}" if reply.stored >= 400 else ""
            how = how or f"{reply.status}, and was not tried again"
            yield "last write", plain(f"{write.describe()} got {how}")
            return
