"""`fails-by`: hopeless work fails, with a reason, by its deadline and not before."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from reconverge.base.documents import Text, Texts
from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.contracts.contract import About, Break, Fact, first_shown, on_each_change
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.history.timeline import name_of
from reconverge.history.tracker import Tracker
from reconverge.kube import conditions
from reconverge.kube.expectation import Awaited, Expectation, Resolve

# Kubernetes keeps a start time in whole seconds, and we see the start a little late.
_EARLY = 2.0


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None
    return text


class FailsBy(About):
    name = "fails-by"
    under_a_lasting_fault = "decides"
    failed: conditions.Condition = Field(alias="for")
    deadline: Duration
    since: Awaited | None = None
    """What starts the target's clock. By default, the object's creation."""
    grace: Duration = 20.0
    """How long the target may take to notice that the deadline has passed."""
    saying: Texts = ()
    """What the failed status has to hold. By default, any reason or message."""
    meanwhile: Annotated[Text, AfterValidator(_pattern)] = ""
    """What the status has to match at some time before it fails."""

    def resolved(self, resolve: Resolve) -> Self:
        since = Awaited.of(resolve(self.since)) if self.since else None
        return super().resolved(resolve).model_copy(update={"since": since})

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        began, failure = self._began(history), self._failure(history)
        names = [self._expect().subject, *map(name_of, self._changes(history))]
        subject, wanted = names[-1], conditions.phrase(self.failed)
        if not failure and history.end < (began or history.calm) + self.deadline + self.grace:
            return None  # Something else cut the trial short.
        if began is None:
            return Break(self.name, f"the work never began: there was no {self._start().subject}.")
        clock = ("clock", f"began at {history.clock(began):.1f} s, with {self._start().subject}")
        if not failure or failure.t > began + self.deadline + self.grace:
            sentence = (
                f"{subject} was not {wanted} {self.grace:g} s after "
                f"its deadline of {self.deadline:g} s."
            )
            return Break(self.name, sentence, (clock, *self._last(history)))
        facts = (clock, first_shown(history, failure), ("it says", plain(_status(failure))))
        if failure.t < began + self.deadline - _EARLY:
            sentence = (
                f"{subject} failed after {failure.t - began:.1f} s, "
                f"before its deadline of {self.deadline:g} s."
            )
            return Break(self.name, sentence, facts)
        if lack := self._unsaid(history, failure):
            return Break(self.name, f"{subject} failed on time, but {lack}.", facts)
        return None

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        def until() -> float:
            failure = self._failure(history)
            if failure and not self._unsaid(history, failure):
                return 0.0
            return (self._began(history) or history.calm) + self.deadline + self.grace

        return on_each_change(history, until)

    def _start(self) -> Expectation:
        return self.since.as_resolved() if self.since else self._expect()

    def _began(self, history: History) -> float | None:
        return Tracker(self._start()).follow(history.of(Change)).first_true(self._made)

    def _failure(self, history: History) -> Change | None:
        test = conditions.parse(self.failed)
        return next(
            (c for c in self._changes(history) if c.t >= self._made and test(c.object)), None
        )

    def _unsaid(self, history: History, failure: Change) -> str | None:
        states = [change for change in self._changes(history) if change.uid == failure.uid]
        after = " ".join(_status(change) for change in states if change.t >= failure.t)
        if missing := [text for text in self.saying if text not in after]:
            return f"did not say {', '.join(missing)}"
        if not self.saying and not re.search(r'"(reason|message)":"[^"]', after):
            return "gave no reason"
        before = (_status(change) for change in states if change.t < failure.t)
        if self.meanwhile and not any(re.search(self.meanwhile, status) for status in before):
            return f"never said why it was waiting ({self.meanwhile})"
        return None

    def _last(self, history: History) -> list[Fact]:
        for last in list(self._changes(history))[-1:]:
            return [
                ("last status", plain(conditions.observed(self.failed, last.object))),
                first_shown(history, last),
            ]
        return [("last status", "no such object")]


def _status(change: Change) -> str:
    return json.dumps(change.object.get("status"), separators=(",", ":"), ensure_ascii=False)
