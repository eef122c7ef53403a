"""`same-end-state`: the objects end as in the baselines. `comparison/` says what counts as that."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from reconverge.base.documents import Texts
from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Identity, Step, StepEnd, UserWrite
from reconverge.judge.compare.end_state import Comparison, Difference, EndState
from reconverge.judge.compare.excuses import of_any_item
from reconverge.judge.contracts.contract import ComparingContract, on_each_change, time_to_redo
from reconverge.judge.contracts.outcome import (
    ENDED_EARLY,
    ContractViolation,
    ObjectRef,
    Outcome,
    first_shown,
)
from reconverge.kube import conditions

_CONDITION = re.compile(r"\.status\.conditions\[[^]]*\]")
_UNSETTLED = "{timeout:g} s after healing, the objects were not as in the baseline at step {step}."


class SameEndState(ComparingContract):
    name = "same-end-state"
    needs_every_step = True
    under_a_lasting_fault = "skipped"
    within: Duration = 30.0
    """How long after healing the objects may still differ."""
    ignore: Texts = ()
    """Each is a resource, or a resource and a path: `widgets.status.history`. `*` is any text."""

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        every, due = self.differences(history, baselines), self._due(history, baselines)
        found = [difference for difference in every if not difference.excuse]
        if history.fired("undoes") and _kept_the_edit(history, found):
            return Outcome.unknown("the object's own spec is not as in the baseline.")
        told: set[tuple[Identity, str]] = set()
        violations = []
        for number, (step, end) in enumerate(history.settled()):
            if end.unsettled or (self.ignore and end.compared):
                then = history.up_to(end.t)
                there = list(self.at_settle(number, baselines).differences(EndState(then)))
                every += there
                new = _new(
                    (difference for difference in there if end.unsettled and not difference.excuse),
                    told,
                )
                details = {"step": step.number, "timeout": step.timeout}
                violations += [
                    replace(violation, wording=_UNSETTLED, details=details)
                    for violation in self._violations(then, new, (step.t, end.t))
                ]
        if found and history.end < due and not violations:
            return ENDED_EARLY
        if history.end >= due:
            violations += self._violations(history, _new(found, told), (history.rest_began, due))
        return Outcome.of(
            violations,
            dict.fromkeys(difference.excuse for difference in every if difference.excuse),
        )

    def _due(self, history: History, baselines: Sequence[History]) -> float:
        return history.deadline(history.rest_began, self.within + time_to_redo(history, baselines))

    def at_settle(self, number: int, baselines: Sequence[History]) -> Comparison:
        """A comparison with the baselines as they were at one of their `settle` steps, from 0."""
        then, went_on = [], []
        for baseline in baselines:
            step, end = list(baseline.settled())[number]
            then.append(baseline.up_to(end.t))
            # It may have ended in a pause of the target's work, which a trial need not make.
            is_last = all(later.only_waits for later in baseline.of(Step)[step.number :])
            if is_last and baseline.last_change > end.t:
                went_on.append(baseline)
        return Comparison([*then, *went_on], self.excuses)

    def differences(self, history: History, baselines: Sequence[History]) -> list[Difference]:
        """With those that have an excuse."""
        return list(Comparison(baselines, self.excuses).differences(EndState(history)))

    def is_broken_now(self, history: History, baselines: Sequence[History]) -> bool:
        if not baselines or any(end.outcome != "done" for end in history.of(StepEnd)):
            return False
        return any(not difference.excuse for difference in self.differences(history, baselines))

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        if not baselines or not history.ran_every_step:
            return lambda: 0.0
        comparison, state = Comparison(baselines, self.excuses), EndState(history)

        def until() -> float:
            if history.did_the_work_of(baselines[0]):
                must_wait = any(comparison.unexcused(state))
            else:
                # The baselines that make its own writes too are run only afterwards.
                must_wait = history.was_hindered
            return self._due(history, baselines) if must_wait else 0.0

        return on_each_change(history, until)

    def _violations(
        self, history: History, found: list[Difference], span: tuple[float, float]
    ) -> Iterator[ContractViolation]:
        # The fields of one condition change together, so they make one violation.
        groups = itertools.groupby(
            found, lambda difference: (difference.name, _place(difference.path))
        )
        return (self._violation(history, list(group), span) for _, group in groups)

    def _violation(
        self, history: History, group: list[Difference], span: tuple[float, float]
    ) -> ContractViolation:
        main = next(
            (difference for difference in group if difference.path.endswith("].status")), group[0]
        )
        change, place = main.change, _place(main.path)
        is_one = change is not None and bool(main.name[2])
        shown = [first_shown(history, change)] if change else []
        return ContractViolation(
            self.name,
            "{within:g} s after healing, the objects were not as the baseline left them.",
            ObjectRef.of(change) if change and is_one else ObjectRef(*main.name),
            main.path,
            plain(main.expected),
            plain(main.actual),
            reason=conditions.reasons(change.object) if change else "",
            time=change.t if change else None,
            evidence=(*(("differs", plain(difference)) for difference in group), *shown),
            details={"within": self.within},
            deadline=span,
            may_be_chance=True,
            ignore=of_any_item(main.plural + place),
        )


def _kept_the_edit(history: History, found: list[Difference]) -> bool:
    """Whether something, such as a webhook's default, carries an undone edit on in the spec."""
    edited = {write.identity for write in history.of(UserWrite)}
    in_a_spec = (difference.change for difference in found if difference.path.startswith(".spec"))
    return any(change and change.identity in edited for change in in_a_spec)


def _new(found: Iterable[Difference], told: set[tuple[Identity, str]]) -> list[Difference]:
    """Those that are not in `told` yet. They are added to it."""
    new = [difference for difference in found if (difference.name, difference.path) not in told]
    told.update((difference.name, difference.path) for difference in new)
    return new


def _place(path: str) -> str:
    return found[0] if (found := _CONDITION.match(path)) else path
