import pytest

from reconverge.judge.contracts.fails_by import FailsBy

from stories import NOT_READY, ONE, breaks, contract
from support import Story, violation

DOWN = ONE | {"for": "condition=Ready=False"}


@pytest.mark.parametrize(("end", "broken"), [(30, False), (32, True)])
def test_a_failure_is_not_overdue_until_the_grace_has_passed(end, broken):
    promise = contract("fails-by", **DOWN, deadline=10)
    assert breaks(promise, Story().widget(1, True), end=end) == broken


@pytest.mark.parametrize(
    ("failed_at", "keys", "said"),
    [
        (12, {}, None),
        (12, {"saying": "Stuck", "meanwhile": "pull(ing)?"}, None),
        (None, {}, "was not Ready=False 5 s after its deadline of 10 s"),
        (17, {}, "was not Ready=False 5 s after its deadline of 10 s"),
        (5, {}, "failed after 4.0 s, before its deadline"),
        (12, {"saying": "DeadlineExceeded"}, "did not say DeadlineExceeded"),
        (12, {"meanwhile": "Stuck"}, "never said why it was waiting"),
        (12, {"since": {"wait": "jobs.batch", "for": "create"}}, "the work never began"),
    ],
)
def test_fails_by(failed_at, keys, said):
    story = Story().widget(1, True, "ADDED", note="pulling")
    history = (story.widget(failed_at, False) if failed_at else story).until(20, rest=2)
    broken = violation(FailsBy(**ONE, **NOT_READY, deadline=10, grace=5, **keys), history, [])
    assert said in broken.sentence if said else broken is None


def test_fails_by_wants_a_reason():
    history = Story().widget(1, True).widget(12, True, phase="Failed").until(40)
    broken = violation(
        FailsBy(**ONE, **{"for": "jsonpath={.status.phase}=Failed"}, deadline=10), history, []
    )
    assert "gave no reason" in broken.sentence


def test_fails_by_cannot_tell_from_a_history_that_ends_before_its_deadline():
    contract = FailsBy(**ONE, **NOT_READY, deadline=120)
    assert contract.judge(Story().widget(1, True).until(30), []).status == "unknown"


def test_a_pattern_that_is_no_regular_expression_is_refused():
    with pytest.raises(ValueError, match=r"'\(' is not a regular expression"):
        FailsBy(**ONE, **NOT_READY, deadline=10, meanwhile="(")
