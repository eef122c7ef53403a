import pytest

from reconverge.judge.contracts.monotonic import Monotonic
from reconverge.judge.contracts.never import Never
from reconverge.kube.expectation import Expectation

from stories import NOT_READY, ONE, breaks, contract
from support import Story, violation


def test_a_selector_is_kept_when_names_are_resolved():
    found = Expectation("pods", "create", "trial-0", "", "app=trial-0")
    promise = contract("leaves-alone", of="po", selector="app={namespace}")
    assert promise.resolved(lambda _: found).selector == "app=trial-0"


@pytest.mark.parametrize(("deleted", "broken"), [(1, False), (3, True)])
def test_a_deletion_from_before_the_promise_does_not_count(deleted, broken):
    promise = contract("never", **ONE, **{"for": "delete"}).made_at(2)
    assert breaks(promise, Story().widget(deleted, True, "DELETED")) == broken


@pytest.mark.parametrize(
    ("states", "holds"), [("TTT", True), ("FTT", True), ("TFT", False), ("TTF", False)]
)
def test_never_counts_the_state_at_the_promise_and_after(states, holds):
    story = Story()
    for t, state in enumerate(states):
        story.widget(t + 1, state == "T")
    assert (violation(Never(**ONE, **NOT_READY).made_at(2.5), story.until(9), []) is None) == holds


@pytest.mark.parametrize(("event", "holds"), [("MODIFIED", True), ("DELETED", False)])
def test_never_deleted(event, holds):
    history = Story().widget(1, True).widget(2, True, event).until(9)
    assert (violation(Never(**ONE, **{"for": "delete"}), history, []) is None) == holds


@pytest.mark.parametrize(
    "other", [{"of": "widgets.example.test/two"}, {"selector": "a=b"}, {"of": "pods/one"}]
)
def test_a_contract_is_about_its_own_objects_only(other):
    history = Story().widget(1, False, n=2).widget(2, False, n=1).until(9)
    assert violation(Never(**ONE | other, **NOT_READY), history, []) is None
    assert violation(Monotonic(**ONE | other, field=".status.n"), history, []) is None
