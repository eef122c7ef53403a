"""The contracts that are about one object, on good and bad histories."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.contracts.fails_by import FailsBy
from reconverge.contracts.leaves_alone import LeavesAlone
from reconverge.contracts.monotonic import Monotonic
from reconverge.contracts.never import Never
from reconverge.contracts.reports_trouble import ReportsTrouble
from reconverge.history import records as r

from support import Story, violation

ONE = {"of": "widgets.example.test/one", "namespace": "trial-0"}
RISES = Monotonic(**ONE, field=".status.n")
NOT_READY = {"for": "condition=Ready=False"}


@given(st.lists(st.integers(0, 12), max_size=6), st.sampled_from([int, "web-{}".format]))
def test_monotonic_holds_just_for_sorted_values(values, spell):
    story = Story()
    for t, value in enumerate(values):
        story.widget(t + 1, True, n=spell(value))
    assert (violation(RISES, story.until(9), []) is None) == (values == sorted(values))


@pytest.mark.parametrize(
    ("body", "holds"),
    [
        ({"status": {"n": 2}}, True),
        ({"status": {}}, True),
        ({"status": {"n": 1}}, False),
        ([{"op": "replace", "path": "/status/n", "value": 1}], False),
        ([{"op": "test", "path": "/status/n", "value": 1}], True),
        ({"metadata": {"resourceVersion": "2"}, "status": {"n": 1}}, False),
        ({"metadata": {"resourceVersion": "1"}, "status": {"n": 1}}, True),
    ],
)
def test_monotonic_judges_an_attempt_that_could_have_been_stored(body, holds):
    history = Story().widget(1, True, n=2).write(2, "patch", 422, body=body).until(9)
    assert (violation(RISES, history, []) is None) == holds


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


@pytest.mark.parametrize(
    ("t", "name", "holds"), [(1, "one", True), (3, "two", True), (3, "one", False)]
)
def test_leaves_alone_counts_from_when_it_was_promised(t, name, holds):
    history = Story().widget(0.5, True).write(t, name=name).until(9)
    assert (violation(LeavesAlone(**ONE).made_at(2), history, []) is None) == holds


@pytest.mark.parametrize(
    ("states", "holds"), [("TTT", True), ("FTT", True), ("TFT", False), ("TTF", False)]
)
def test_never_counts_the_state_at_the_promise_and_after(states, holds):
    story = Story()
    for t, state in enumerate(states):
        story.widget(t + 1, state == "T")
    assert (violation(Never(**ONE, **NOT_READY).made_at(2.5), story.until(9), []) is None) == holds


def failing(*statuses, name="child"):
    story = Story().widget(0.5, True)
    for t, status in enumerate(statuses):
        story.write(t + 1, status=status, name=name)
    return story


def gagged():
    story = failing(500, 500, 500, name="one").fault([], 4)
    return story.add(
        *(r.Hit(t=w.t, fault="f", id=w.id) for w in story.records if isinstance(w, r.Request))
    )


@pytest.mark.parametrize(
    ("story", "said"),
    [
        (failing(500, 500, 500).widget(2, False).widget(5, True), None),
        (failing(500, 200, 500, 500), None),
        (gagged(), None),
        (failing(429, 429, 429), None),
        (failing(500).write(9, status=500, name="child"), None),
        (
            failing(200, 200, 500)
            .write(3.5, status=500, name="child")
            .write(4, status=500, name="child"),
            None,
        ),
        (failing(400, 400, 400, name="one"), "was never Ready=False"),
        (failing(500, 500, 500), "was never Ready=False, though a write kept failing for 2.0 s"),
        (failing(500, 500, 500).widget(2, False), "was still Ready=False 30 s after healing"),
    ],
    ids=[
        "said and cleared",
        "a success between",
        "it could not say",
        "throttled",
        "twice",
        "briefly",
        "refused by the server",
        "silent",
        "never cleared",
    ],
)
def test_reports_trouble(story, said):
    broken = violation(ReportsTrouble(**ONE, **NOT_READY), story.until(60, rest=5), [])
    assert said in broken.sentence if said else broken is None


def test_a_number_that_vanishes_has_fallen_to_zero():
    assert (
        "from 2 to 0"
        in violation(RISES, Story().widget(1, True, n=2).widget(2, True).until(9), []).sentence
    )


def test_a_field_that_never_shows_is_unknown():
    outcome = RISES.judge(Story().widget(1, True).until(9, rest=2), [])
    assert (outcome.status, "Correct `field`" in outcome.reason) == ("unknown", True)


def test_fails_by_cannot_tell_from_a_history_that_ends_before_its_deadline():
    contract = FailsBy(**ONE, **NOT_READY, deadline=120)
    assert contract.judge(Story().widget(1, True).until(30), []).status == "unknown"


@pytest.mark.parametrize(("by_the_target", "broken"), [(True, True), (False, False)])
def test_leaves_alone_with_a_field_blames_only_the_targets_own_write(by_the_target, broken):
    def holding(version, *finalizers):
        meta = {"name": "one", "namespace": "trial-0", "uid": "u1", "resourceVersion": version}
        return {"metadata": meta | {"finalizers": list(finalizers)}}

    where = {"of": "widgets.example.test", "namespace": "trial-0"}
    story = Story().change(1, holding("1", "theirs")).write(2).change(3, holding("2", "ours"))
    story.records[-2].uid, story.records[-2].resource_version = "u1", "2" if by_the_target else "1"
    contract = LeavesAlone(**where, field='.metadata.finalizers[?(@=="theirs")]')
    assert bool(violation(contract, story.until(5), ())) == broken


def test_deleting_what_is_gone_already_is_no_trouble():
    story = Story().widget(0.5, True)
    for t in (1, 2, 3):
        story.write(t, "delete", 404)
    assert violation(ReportsTrouble(**ONE, **NOT_READY), story.until(60, rest=5), []) is None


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


def test_text_that_vanishes_and_comes_back_lower_has_fallen():
    story = Story().widget(1, True, n="web-2").widget(2, True).widget(3, True, n="web-1")
    assert violation(RISES, story.until(9), []).time == 3
