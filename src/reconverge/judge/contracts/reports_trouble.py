"""`reports-trouble`: while work keeps failing, a condition says so, and it clears afterwards."""

from collections.abc import Callable, Iterator, Sequence

from pydantic import Field

from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Change, Lifecycle, Reply, Request
from reconverge.history.tracker import Tracker
from reconverge.judge.contracts.contract import STOPPED, ObjectContract
from reconverge.judge.contracts.outcome import (
    ENDED_EARLY,
    HELD,
    ContractViolation,
    ObjectRef,
    Outcome,
    first_shown,
    shown_at,
)
from reconverge.kube import conditions

_Failure = tuple[Request, Reply]


class ReportsTrouble(ObjectContract):
    name = "reports-trouble"
    under_a_lasting_fault = "decides"
    trouble: conditions.Condition = Field(alias="for")
    after: Duration = 2.0
    """How long one write may keep failing before that has to show."""
    clears_within: Duration = 30.0
    """Under a fault that never ends, this is also the most that the trouble may take to show."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if absent := self._never_existed(history, baselines):
            return absent
        tracker = self._track(history)
        if violation := self._unreported(history, tracker):
            return Outcome.of([violation])
        if history.has_lasting_fault:
            return self._under_a_lasting_fault(history, tracker)
        if not (limit := self._clears_by(history, tracker)):
            return HELD
        if limit > history.end:
            return ENDED_EARLY if history.ran_every_step else Outcome.not_applicable(STOPPED)
        return Outcome.of(
            ContractViolation(
                self.name,
                "{object} was still {actual} {within:g} s after healing.",
                ObjectRef.of(change),
                actual=conditions.phrase(self.trouble),
                reason=conditions.reasons(change.object, self.trouble),
                time=change.t,
                evidence=(first_shown(history, change),),
                details={"within": self.clears_within},
                deadline=(history.rest_began, limit),
            )
            for change in tracker.current.values()
        )

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        tracker = self._track(history)

        def until() -> float:
            tracker.follow(history.of(Change))
            if not history.has_lasting_fault:
                return self._clears_by(history, tracker)
            began = _lasting_since(history)
            decided = tracker.first_true(began) is not None or self._unreported(history, tracker)
            return 0.0 if decided else began + self.after + self.clears_within

        return until

    def _unreported(self, history: History, tracker: Tracker) -> ContractViolation | None:
        for failures in self._stretches(history):
            (write, reply), ended = failures[0], failures[-1][1].t
            shown = tracker.first_true(write.t)
            if (shown is None or shown > ended) and not self._could_not_report(
                history, write.t, ended
            ):
                failing = (
                    f"{write.describe()}, {len(failures)} times: {reply.status} {reply.message}"
                )
                return ContractViolation(
                    self.name,
                    "{object} was never {expected}, though a write kept failing for {long:.1f} s.",
                    self._object(tracker),
                    expected=conditions.phrase(self.trouble),
                    last_reply=history.exchange_of(write).describe(),
                    time=write.t,
                    evidence=(
                        ("failing", plain(failing)),
                        shown_at(history, write.t, "with the first of them"),
                    ),
                    details={"long": ended - write.t},
                    deadline=(write.t, ended),
                )
        return None

    def _under_a_lasting_fault(self, history: History, tracker: Tracker) -> Outcome:
        """The work cannot succeed, so the trouble has to show even if the target stops trying."""
        began = _lasting_since(history)
        due = began + self.after + self.clears_within
        if tracker.first_true(began) is not None:
            return HELD
        if self._could_not_report(history, began - self.after, history.end):
            return Outcome.unknown("the fault refused the writes that could have reported it.")
        silent = ContractViolation(
            self.name,
            "{object} was never {expected}, though a fault stood in its way for {long:.0f} s.",
            self._object(tracker),
            expected=conditions.phrase(self.trouble),
            time=began,
            evidence=(shown_at(history, began, "with the fault's first hit"),),
            details={"long": due - began},
            deadline=(began, due),
        )
        return Outcome.of([silent]) if due <= history.end else ENDED_EARLY

    def _object(self, tracker: Tracker) -> ObjectRef:
        return ObjectRef(tracker.expectation.resource, self.namespace, tracker.expectation.name)

    def _track(self, history: History) -> Tracker:
        return Tracker(self._expect(self.trouble)).follow(history.of(Change))

    def _clears_by(self, history: History, tracker: Tracker) -> float:
        if tracker.true_since is None or history.has_lasting_fault:
            return 0.0
        return history.deadline(history.rest_began, self.clears_within)

    def _stretches(self, history: History) -> Iterator[list[_Failure]]:
        """Each long run of failures of one write, with no success and no restart in between."""
        exits = [event for event in history.of(Lifecycle) if event.event == "exited"]
        running: dict[str, list[_Failure]] = {}
        stretches = []
        for write in history.writes(after=self._made):
            reply, what = history.exchange_of(write).reply, write.describe()
            if not (reply and _is_failure(write, reply)):
                running.pop(what, None)
                continue
            last = running[what][-1][0] if what in running else None
            if not last or any(e.replica == last.replica and last.t < e.t < write.t for e in exits):
                running[what] = []
                stretches.append(running[what])
            running[what].append((write, reply))
        return (stretch for stretch in stretches if _keeps_failing(stretch, self.after))

    def _could_not_report(self, history: History, began: float, ended: float) -> bool:
        """Whether a fault refused the very writes with which it could have said so."""
        mine = {change.identity for change in self._changes(history)}
        return any(
            history.exchange_of(w).was_hit and w.identity in mine and w.t <= ended
            for w in history.writes(after=began - 1e-6)
        )


def _lasting_since(history: History) -> float:
    return min(
        firing.hits[0] for firing in history.firings() if firing.hits and firing.armed.lasting
    )


def _is_failure(write: Request, reply: Reply) -> bool:
    # A client library waits out a 429 by itself, so the controller never hears of it.
    return (
        reply.status >= 400
        and reply.status != 429
        and (write.verb, reply.status) != ("delete", 404)
    )


def _keeps_failing(failures: list[_Failure], long: float) -> bool:
    return len(failures) > 2 and failures[-1][1].t - failures[0][0].t >= long
