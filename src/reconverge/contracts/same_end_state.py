"""`same-end-state`: the objects end as in the baselines, apart from what varies by itself."""

import itertools
import re
from collections.abc import Callable, Sequence

from reconverge.base.documents import Texts
from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.comparison import meaning
from reconverge.comparison.end_state import Comparison, Difference, EndState
from reconverge.contracts.contract import ComparingContract, ignoring, on_each_change
from reconverge.contracts.outcome import ENDED_EARLY, ObjectRef, Outcome, Violation, first_shown
from reconverge.history.history import History
from reconverge.history.records import StepEnd
from reconverge.kube import conditions

_CONDITION = re.compile(r"\.status\.conditions\[[^]]*\]")


class SameEndState(ComparingContract):
    name = "same-end-state"
    needs_every_step = True
    under_a_lasting_fault = "skipped"
    within: Duration = 30.0
    """How long after healing the objects may still differ."""
    ignore: Texts = ()
    """Each is a resource, or a resource and a path: `widgets.status.history`. `*` is any text."""

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        found, due = (
            self.differences(history, baselines),
            history.deadline(history.rest_began, self.within),
        )
        if found and history.end < due:
            return ENDED_EARLY
        # The fields of one condition change together, so they make one violation.
        groups = itertools.groupby(found, lambda each: (each.name, _place(each.path)))
        return Outcome.of(self._violation(history, list(group), due) for _, group in groups)

    def differences(self, history: History, baselines: Sequence[History]) -> list[Difference]:
        return list(Comparison(baselines, ignoring(self.ignore)).differences(EndState(history)))

    def is_broken_now(self, history: History, baselines: Sequence[History]) -> bool:
        did_it_all = all(end.outcome == "done" for end in history.of(StepEnd))
        return did_it_all and bool(baselines and self.differences(history, baselines))

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        if self.why_not_compared(history, baselines):
            return lambda: 0.0
        comparison, state = Comparison(baselines, ignoring(self.ignore)), EndState(history)

        def until() -> float:
            differs = any(comparison.differences(state))
            return history.deadline(history.rest_began, self.within) if differs else 0.0

        return on_each_change(history, until)

    def _violation(self, history: History, group: list[Difference], due: float) -> Violation:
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
            deadline=(history.rest_began, due),
            may_be_chance=not any(meaning.error_words(each.actual) for each in group),
            ignore=main.plural + re.sub(r"\[\d+\]", "[*]", place),
        )


def _place(path: str) -> str:
    return found[0] if (found := _CONDITION.match(path)) else path
