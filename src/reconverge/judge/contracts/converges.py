"""`converges`: each step of the workload succeeds in time, and the last wait stays true."""

from collections.abc import Callable, Iterator, Sequence

from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Change, NotReady, Step, StepEnd
from reconverge.history.tracker import Tracker
from reconverge.judge.contracts import waits
from reconverge.judge.contracts.contract import OWN_WRITES, Contract
from reconverge.judge.contracts.outcome import (
    ENDED_EARLY,
    HELD,
    ContractViolation,
    ObjectRef,
    Outcome,
    shown_at,
)
from reconverge.kube import conditions


def deadline(history: History, wait: Step) -> float | None:
    """When a wait expires. None while a fault is still active."""
    if wait.during_fault:
        return history.after(wait.t, wait.timeout)
    return None if history.healed() is None else history.deadline(wait.t, wait.timeout)


class Converges(Contract):
    name = "converges"
    by_default = True
    stays: Duration = 2.0
    """How long the last state has to hold."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if stuck := history.of(NotReady):
            return Outcome.of([self._not_ready(history, stuck[0])])
        for step, end in history.steps():
            if end.outcome == "failed":
                return self._failed_command(history, baselines, step, end)
            if end.outcome == "expired":
                tracker = waits.track(history, step, until=end.t)
                return Outcome.of(self._unmet(history, baselines, step, tracker, lapsed=False))
        if wait := _lasting(history):
            tracker = waits.track(history, wait)
            since, limit = tracker.true_since, deadline(history, wait)
            relapsed = tracker.lapse is not None and tracker.lapse.t > wait.t
            if since is None and (limit is None or history.end < limit):
                return ENDED_EARLY
            if since is None or (relapsed and limit is not None and since > limit):
                return Outcome.of(self._unmet(history, baselines, wait, tracker, lapsed=relapsed))
        return _checked_something(history)

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        wait = None if _expired(history) else _lasting(history)
        if not wait:
            return lambda: 0.0
        tracker = waits.track(history, wait)

        def until() -> float:
            since = tracker.follow(history.of(Change)).true_since
            limit = deadline(history, wait) or 0.0
            if since is None or since > limit:
                return limit
            return max(since, wait.t, history.healed() or 0.0) + self.stays

        return until

    def is_broken_now(self, history: History, baselines: Sequence[History]) -> bool:
        wait = _expired(history) or _lasting(history)
        return wait is not None and waits.track(history, wait).true_since is None

    def _unmet(
        self,
        history: History,
        baselines: Sequence[History],
        wait: Step,
        tracker: Tracker,
        *,
        lapsed: bool,
    ) -> Iterator[ContractViolation]:
        """One for each object that the wait is about and that does not meet it."""
        expects, healed = tracker.expectation, history.healed() or 0.0
        began = wait.t if wait.during_fault else max(wait.t, healed)
        since = "the last fault healed" if began > wait.t else f"step {wait.number} began"
        wording = "{subject} was not {expected} {timeout:g} s after {since}."
        unmet = [c for c in tracker.current.values() if expects.unmet_by([c.object])]
        culprits: list[Change | None] = [*(unmet or [*tracker.current.values()][:1])]
        traffic = waits.Traffic(history, expects.resource)
        for change in culprits or [None]:
            found = waits.Evidence(traffic, wait, tracker, change)
            yield ContractViolation(
                self.name,
                "{subject} was {expected}, but did not stay so." if lapsed else wording,
                ObjectRef.of(change) if change else ObjectRef(*_identity(wait)),
                expected=conditions.phrase(expects.condition),
                actual=found.state,
                reason=conditions.reasons(change.object, expects.condition) if change else "",
                last_reply=found.last_reply,
                time=found.time,
                evidence=tuple(found.facts),
                details={
                    "subject": expects.subject,
                    "timeout": wait.timeout,
                    "since": since,
                    "step": wait.number,
                },
                deadline=(began, min(deadline(history, wait) or history.end, history.end)),
                # A scenario may wait for what only its fault brings about.
                rests_on_fault=wait.during_fault or not _is_the_workloads(wait, baselines),
            )

    def _not_ready(self, history: History, stuck: NotReady) -> ContractViolation:
        began = history.healed() or 0.0
        return ContractViolation(
            self.name,
            "{component} was not ready {timeout:.0f} s after a fault at its start had healed.",
            actual=plain(stuck.message),
            last_reply=waits.last_refusal(history),
            time=began,
            evidence=(("because", plain(stuck.message)), shown_at(history, began, "at its start")),
            details={"component": stuck.component, "timeout": stuck.timeout},
            deadline=(began, stuck.t),
        )

    def _failed_command(
        self, history: History, baselines: Sequence[History], step: Step, end: StepEnd
    ) -> Outcome:
        if not baselines or not history.did_the_work_of(baselines[0]):
            why = OWN_WRITES if baselines else "there is no baseline in which it succeeded."
            return Outcome.unknown(f"`{step.text}` failed, but {why}")
        violation = ContractViolation(
            self.name,
            "step {step}, `{expected}`, failed. It succeeds in the baseline.",
            expected=plain(step.text),
            actual=plain(end.message),
            time=step.t,
            evidence=(("how", _briefly(end.message)), shown_at(history, step.t, "when it began")),
            details={"step": step.number},
            deadline=(step.t, end.t),
        )
        return Outcome.of([violation])


def _checked_something(history: History) -> Outcome:
    steps = history.of(Step)
    if history.has_lasting_fault and any(end.outcome == "abandoned" for end in history.of(StepEnd)):
        return Outcome.not_applicable("a fault that never ends blocked the workload.")
    if any(
        s.action in ("run", "settle", "suite") or waits.needed_the_target(history, s) for s in steps
    ):
        return HELD
    if not (idle := [step.text for step in steps if step.expects]):
        return Outcome.not_applicable("the workload waits for nothing.")
    return Outcome.unknown(
        f"each wait would have come true with no target at all ({plain('; '.join(idle))}). "
        "Wait for something that the target does, such as a condition that it sets."
    )


def _briefly(failure: str) -> str:
    """How a command ended, and the last line that it printed."""
    first, *log = failure.split("\n")
    return plain(" ".join([first, *map(str.strip, log[-1:])]), 400)


def _identity(wait: Step) -> tuple[str, str, str]:
    assert wait.expects
    return wait.expects.resource, wait.expects.namespace, wait.expects.name


def _is_the_workloads(wait: Step, baselines: Sequence[History]) -> bool:
    return any(step.text == wait.text for baseline in baselines[:1] for step in baseline.of(Step))


def _expired(history: History) -> Step | None:
    numbers = {end.number for end in history.of(StepEnd) if end.outcome == "expired"}
    return next((step for step in history.of(Step) if step.number in numbers), None)


def _lasting(history: History) -> Step | None:
    """The wait that has to stay true: the last step, unless it is about the fault's time."""
    last = [] if history.has_lasting_fault else history.of(Step)[-1:]
    return last[0] if last and last[0].expects and not last[0].during_fault else None
