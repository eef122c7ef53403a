"""`same-end-state`: the objects end as in the baselines, apart from what varies by itself."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from reconverge.base.documents import Texts
from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.comparison import meaning
from reconverge.comparison.end_state import Comparison, Difference, EndState
from reconverge.comparison.fields import Key, Normaliser
from reconverge.contracts.contract import ComparingContract, ignoring, on_each_change, time_to_redo
from reconverge.contracts.outcome import ENDED_EARLY, ObjectRef, Outcome, Violation, first_shown
from reconverge.history.history import History
from reconverge.history.records import Identity, StepEnd, UserWrite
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

    def why_not_compared(self, history: History, baselines: Sequence[History]) -> Outcome | None:
        reason = super().why_not_compared(history, baselines)
        if not reason and history.had_a_change_undone and _kept_the_edit(history, baselines):
            return Outcome.unknown("the object's own spec is not as in the baseline.")
        return reason

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        found, due = (
            self.differences(history, baselines),
            self._due(history, baselines),
        )
        told: set[tuple[Identity, str]] = set()
        violations = []
        for number, (step, end) in enumerate(history.settled()):
            if end.unsettled:
                then = history.up_to(end.t)
                new = _new(self.at_settle(number, baselines).differences(EndState(then)), told)
                details = {"step": step.number, "timeout": step.timeout}
                violations += [
                    replace(each, wording=_UNSETTLED, details=details)
                    for each in self._violations(then, new, (step.t, end.t))
                ]
        if found and history.end < due and not violations:
            return ENDED_EARLY
        if history.end >= due:
            violations += self._violations(history, _new(found, told), (history.rest_began, due))
        return Outcome.of(violations)

    def _due(self, history: History, baselines: Sequence[History]) -> float:
        return history.deadline(history.rest_began, self.within + time_to_redo(history, baselines))

    def at_settle(self, number: int, baselines: Sequence[History]) -> Comparison:
        """A comparison with the baselines as they were at one of their `settle` steps, from 0."""
        then = [each.up_to(list(each.settled())[number][1].t) for each in baselines]
        return Comparison(then, ignoring(self.ignore))

    def differences(self, history: History, baselines: Sequence[History]) -> list[Difference]:
        return list(Comparison(baselines, ignoring(self.ignore)).differences(EndState(history)))

    def is_broken_now(self, history: History, baselines: Sequence[History]) -> bool:
        did_it_all = all(end.outcome == "done" for end in history.of(StepEnd))
        return did_it_all and bool(baselines and self.differences(history, baselines))

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        # The target may yet fill in its object's spec, so that is not asked here.
        if super().why_not_compared(history, baselines):
            return lambda: 0.0
        comparison, state = Comparison(baselines, ignoring(self.ignore)), EndState(history)

        def until() -> float:
            differs = any(comparison.differences(state))
            return self._due(history, baselines) if differs else 0.0

        return on_each_change(history, until)

    def _violations(
        self, history: History, found: list[Difference], span: tuple[float, float]
    ) -> Iterator[Violation]:
        # The fields of one condition change together, so they make one violation.
        groups = itertools.groupby(found, lambda each: (each.name, _place(each.path)))
        return (self._violation(history, list(group), span) for _, group in groups)

    def _violation(
        self, history: History, group: list[Difference], span: tuple[float, float]
    ) -> Violation:
        main = next((each for each in group if each.path.endswith("].status")), group[0])
        change, place = main.change, _place(main.path)
        is_one = change is not None and bool(main.name[2])
        shown = [first_shown(history, change)] if change else []
        return Violation(
            self.name,
            "{within:g} s after healing, the objects were not as the baseline left them.",
            ObjectRef.of(change) if change and is_one else ObjectRef(*main.name),
            main.path,
            plain(main.expected),
            plain(main.actual),
            reason=conditions.reasons(change.object) if change else "",
            time=change.t if change else None,
            evidence=(*(("differs", plain(each)) for each in group), *shown),
            details={"within": self.within},
            deadline=span,
            may_be_chance=not any(meaning.error_words(each.actual) for each in group),
            ignore=main.plural + re.sub(r"\[\d+\]", "[*]", place),
        )


def _kept_the_edit(history: History, baselines: Sequence[History]) -> bool:
    """Whether something, such as a webhook's default, carries an undone edit on in the spec."""
    edited = {
        (each.resource, Normaliser.name(history, each.name)) for each in history.of(UserWrite)
    }

    def specs(run: History) -> set[tuple[Key, str]]:
        last = (
            c for c in run.standing() if (c.resource, Normaliser.name(run, c.identity[2])) in edited
        )
        fields = (field for change in last for field in Normaliser(run).fields(change))
        return {(field.key, field.value) for field in fields if field.key[0] == ".spec"}

    ours, usual = specs(history), list(map(specs, baselines))
    varying = {key for key, _ in set.union(*usual) - set.intersection(*usual)}
    return bool(ours) and any(key not in varying for key, _ in ours ^ usual[0])


def _new(found: Iterable[Difference], told: set[tuple[Identity, str]]) -> list[Difference]:
    """Those that are not in `told` yet. They are added to it."""
    new = [each for each in found if (each.name, each.path) not in told]
    told.update((each.name, each.path) for each in new)
    return new


def _place(path: str) -> str:
    return found[0] if (found := _CONDITION.match(path)) else path
