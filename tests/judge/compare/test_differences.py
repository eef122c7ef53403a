"""A condition that the baselines have only as the trace of a passing state."""

import pytest

from reconverge.judge.compare.end_state import Comparison, EndState
from reconverge.judge.compare.excuses import Excuses

from stories import Run


def run(statuses, *, keeps_the_last, start):
    conditions = [{"type": "Other", "status": status} for status in statuses]
    for condition in conditions:
        start.report(condition)
    return start.ready(*(conditions[-1:] if keeps_the_last else ())).end()


@pytest.mark.parametrize(
    ("usual", "ours", "has_a_fault", "passes"),
    [
        (["True", "False"], [], True, True),
        (["True", "False"], [], False, False),
        (["True", "False"], ["True"], True, False),
        (["False"], [], True, False),
        (["False", "True"], [], True, False),
        (["True", "False", "True"], [], True, False),
    ],
    ids=["skipped", "with no fault", "lost", "always set", "as Ready is", "true in the end"],
)
def test_a_condition_may_be_absent_only_if_its_state_was_skipped(usual, ours, has_a_fault, passes):
    baselines = [run(usual, keeps_the_last=True, start=Run())] * 2
    trial = run(ours, keeps_the_last=False, start=Run().fail() if has_a_fault else Run())
    found = list(Comparison(baselines, Excuses("same-end-state")).differences(EndState(trial)))
    assert {bool(difference.excuse) for difference in found} == {passes}
