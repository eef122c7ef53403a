"""`reports-trouble`: while work keeps failing, a condition says so, and it clears afterwards."""

from collections.abc import Callable, Iterator, Sequence

from pydantic import Field

from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.contracts.contract import About, Break, first_shown, on_each_change, shown_at
from reconverge.history.history import History
from reconverge.history.records import Change, Hit, Reply, Request
from reconverge.history.tracker import Tracker
from reconverge.kube import conditions

_Failure = tuple[Request, Reply]


class ReportsTrouble(About):
    name = "reports-trouble"
    under_a_lasting_fault = "decides"
    trouble: conditions.Condition = Field(alias="for")
    after: Duration = 2.0
    """How long one write may keep failing before that has to show."""
    clears_within: Duration = 30.0

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        tracker = self._track(history)
        subject, wanted = tracker.expectation.subject, conditions.phrase(self.trouble)
        for failures in self._stretches(history):
            (write, reply), ended = failures[0], failures[-1][1].t
            shown = tracker.first_true(write.t)
            if (shown is None or shown > ended) and not self._was_gagged(history, write.t, ended):
                sentence = (
                    f"{subject} was never {wanted}, though a write kept "
                    f"failing for {ended - write.t:.1f} s."
                )
                facts = (
                    (
                        "failing",
                        plain(
                            f"{write.describe()}, {len(failures)} times: "
                            f"{reply.status} {reply.message}"
                        ),
                    ),
                    shown_at(history, write.t, "with the first of them"),
                )
                return Break(self.name, sentence, facts)
        if (limit := self._clears_by(history, tracker)) and limit <= history.end:
            sentence = f"{subject} was still {wanted} {self.clears_within:g} s after healing."
            return Break(
                self.name,
                sentence,
                tuple(first_shown(history, c) for c in tracker.current.values()),
            )
        return None

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        return on_each_change(history, lambda: self._clears_by(history, self._track(history)))

    def _track(self, history: History) -> Tracker:
        return Tracker(self._expect(self.trouble)).follow(history.of(Change))

    def _clears_by(self, history: History, tracker: Tracker) -> float:
        if tracker.true_since is None or history.hopeless:
            return 0.0
        return history.deadline(history.calm, self.clears_within)

    def _stretches(self, history: History) -> Iterator[list[_Failure]]:
        """Each long run of failures of one write, with no success in between."""
        replies = {reply.id: reply for reply in history.of(Reply)}
        running: dict[str, list[_Failure]] = {}
        stretches = []
        for write in history.writes(after=self._made):
            reply = replies.get(write.id)
            if reply and _is_failure(write, reply):
                if write.describe() not in running:
                    stretches.append(running.setdefault(write.describe(), []))
                running[write.describe()].append((write, reply))
            else:
                running.pop(write.describe(), None)
        return (each for each in stretches if _keeps_failing(each, self.after))

    def _was_gagged(self, history: History, began: float, ended: float) -> bool:
        """Whether a fault refused the very writes with which it could have said so."""
        hit = {hit.id for hit in history.of(Hit)}
        mine = {change.identity for change in self._changes(history)}
        return any(
            w.id in hit and w.identity in mine and w.t <= ended
            for w in history.writes(after=began - 1e-6)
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
