"""`fails-by`: work that cannot succeed fails with a reason, at its deadline and not before."""

import functools
import json
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from reconverge.base.documents import Text, Texts
from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.history.tracker import Tracker
from reconverge.judge.contracts.contract import ObjectContract, on_each_change
from reconverge.judge.contracts.outcome import (
    ENDED_EARLY,
    HELD,
    ContractViolation,
    Fact,
    ObjectRef,
    Outcome,
    first_shown,
)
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


class FailsBy(ObjectContract):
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

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        began, failure = self._began(history), self._failure(history)
        due = (began or history.rest_began) + self.deadline + self.grace
        if not failure and history.end < due:
            return ENDED_EARLY
        last = next(reversed([*self._changes(history)]), None)
        subject = self._expect()
        violation = functools.partial(
            ContractViolation,
            self.name,
            object=ObjectRef.of(last) if last else ObjectRef(subject.resource, "", subject.name),
            expected=conditions.phrase(self.failed),
            deadline=(began or history.rest_began, due),
            rests_on_fault=True,
        )
        if began is None:
            wording = "the work never began: there was no {start}."
            return Outcome.of([violation(wording, details={"start": self._start().subject})])
        clock = ("clock", f"began at {history.clock(began):.1f} s, with {self._start().subject}")
        limits = {"grace": self.grace, "deadline": self.deadline}
        if not failure or failure.t > due:
            status = (
                plain(conditions.observed(self.failed, last.object)) if last else "no such object"
            )
            shown: list[Fact] = [first_shown(history, last)] if last else []
            late = violation(
                "{object} was not {expected} {grace:g} s after its deadline of {deadline:g} s.",
                actual=status,
                time=last.t if last else None,
                evidence=(clock, ("last status", status), *shown),
                details=limits,
            )
            return Outcome.of([late])
        violation = functools.partial(
            violation,
            reason=conditions.reasons(failure.object),
            time=failure.t,
            evidence=(clock, first_shown(history, failure), ("it says", plain(_status(failure)))),
        )
        if failure.t < began + self.deadline - _EARLY:
            wording = "{object} failed after {took:.1f} s, before its deadline of {deadline:g} s."
            return Outcome.of([violation(wording, details=limits | {"took": failure.t - began})])
        if not (lack := self._unsaid(history, failure)):
            return HELD
        # It may still say so until the grace has passed.
        unsaid = violation("{object} failed on time, but {actual}.", actual=lack)
        return Outcome.of([unsaid]) if history.end >= due else ENDED_EARLY

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        def until() -> float:
            failure = self._failure(history)
            if failure and not self._unsaid(history, failure):
                return 0.0
            return (self._began(history) or history.rest_began) + self.deadline + self.grace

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


def _status(change: Change) -> str:
    return json.dumps(change.object.get("status"), separators=(",", ":"), ensure_ascii=False)
