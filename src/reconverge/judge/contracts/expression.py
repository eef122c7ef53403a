"""A contract of the user's in CEL: an expression over objects that holds always, or in the end."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from pydantic import Field, model_validator

from reconverge.base import cel
from reconverge.base.documents import Text, Texts
from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.judge.contracts.contract import STOPPED, no_such_object, on_each_change
from reconverge.judge.contracts.outcome import (
    ENDED_EARLY,
    HELD,
    ContractViolation,
    ObjectRef,
    Outcome,
    first_shown,
)
from reconverge.judge.contracts.users_own import UsersContract
from reconverge.kube.expectation import Awaited, Resolve


class Expression(UsersContract):
    of: Texts = Field(min_length=1)
    """Resources or services. Each is a list in the expression, named up to its first dot."""
    always: Text = ""
    in_the_end: Text = ""
    within: Duration = 30.0
    """How long after the steps and the faults `in_the_end` may still be false."""
    message: str = ""

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        if bool(self.always) == bool(self.in_the_end):
            raise ValueError("give one of `always` and `in_the_end`")
        cel.compiled(self._source, tuple(self._resources))
        return self

    @property
    def _source(self) -> str:
        return self.always or self.in_the_end

    @property
    def _resources(self) -> dict[str, str]:
        """By variable. Once they are resolved, each entry of `of` is `variable=resource`."""
        return {
            re.split("[=.]", subject)[0].replace("-", "_"): subject.rpartition("=")[2]
            for subject in self.of
        }

    def reads_each_version_of(self, resource: str) -> bool:
        return bool(self.always) and resource in self._resources.values()

    def lasting_fault_rule(self) -> str:
        return "applies" if self.always else "skipped"

    def resolved(self, resolve: Resolve) -> Self:
        named = self._resources.items()
        of = (f"{v}={resolve(Awaited(wait=r, condition='create')).resource}" for v, r in named)
        return self.model_copy(update={"of": tuple(of)})

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if not any(self._changes(run) for run in (history, *baselines)):
            resource = next(iter(self._resources.values()))
            return no_such_object(history, resource, " or ".join(self._resources))
        try:
            return self._always(history) if self.always else self._in_the_end(history)
        except cel.TooCostlyError:
            return self._mistaken(
                "its loops take over 10,000 turns in all, which is CEL's limit here. Do not nest "
                "them over so many objects, or write the contract in Python."
            )
        except ValueError as error:
            return self._mistaken(f"{plain(error)}. Guard what may be absent with has() or `.?`.")

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        return on_each_change(
            history, lambda: self._due(history) if self.is_broken_now(history, ()) else 0.0
        )

    def is_broken_now(self, history: History, baselines: Sequence[History]) -> bool:
        try:
            return bool(self.in_the_end) and not self._holds(history.standing())
        except ValueError:
            return True  # A field may be yet to come.
        except cel.TooCostlyError:
            return False

    def _always(self, history: History) -> Outcome:
        changes, standing = self._changes(history), dict[str, Change]()
        for change, following in itertools.zip_longest(changes, changes[1:]):
            standing[change.uid] = change
            if change.event == "DELETED":
                del standing[change.uid]
            # What was there from the start is one state, and it counts from the first step.
            is_over = following and (following.event == "EXISTING" or following.t < self._made)
            if not is_over and not self._holds([*standing.values()]):
                return Outcome.of([self._violation(history, change, "it did not always hold")])
        return HELD

    def _in_the_end(self, history: History) -> Outcome:
        if not history.ran_every_step:
            return Outcome.not_applicable(STOPPED)
        if self._holds(history.standing()):
            return HELD
        if history.end < self._due(history):
            return ENDED_EARLY
        last = next(reversed(self._changes(history)), None)
        return Outcome.of([self._violation(history, last, "it did not hold in the end")])

    def _due(self, history: History) -> float:
        return history.deadline(history.rest_began, self.within)

    def _changes(self, history: History) -> list[Change]:
        """As they were stored. The observer may hear of two the other way round."""
        resources = set(self._resources.values())
        heard = [change for change in history.of(Change) if change.resource in resources]
        stored: Iterator[Change] = iter(
            sorted((c for c in heard if c.version), key=lambda c: int(c.version))
        )
        return [next(stored) if change.version else change for change in heard]

    def _holds(self, standing: list[Change]) -> bool:
        lists = {
            v: [c.object for c in standing if c.resource == r] for v, r in self._resources.items()
        }
        return cel.compiled(self._source, tuple(lists))(lists)

    def _violation(
        self, history: History, change: Change | None, wording: str
    ) -> ContractViolation:
        evidence = [("expression", plain(self._source))]
        if change:
            evidence.append(first_shown(history, change))
        return ContractViolation(
            self.name,
            "{said}",
            ObjectRef.of(change) if change else ObjectRef(),
            expected=plain(self._source),
            time=change.t if change else None,
            evidence=tuple(evidence),
            details={"said": plain(self.message) or f"{wording}."},
            deadline=None if self.always else (history.rest_began, self._due(history)),
        )
