import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.judge.contracts.monotonic import Monotonic

from stories import ONE, breaks, contract
from support import Story, violation


@pytest.mark.parametrize(("op", "broken"), [("add", True), ("replace", True), ("test", False)])
def test_a_json_patch_may_lower_a_field_with_an_escaped_name(op, broken):
    story = Story().widget(1, True, **{"a/b~c": 2})
    story.write(2, "patch", body=[{"op": op, "path": "/status/a~1b~0c", "value": 1}])
    assert breaks(contract("monotonic", **ONE, field=".status['a/b~c']"), story) == broken


@pytest.mark.parametrize(("text", "broken"), [("9", True), ("11", False)])
def test_a_number_is_compared_with_text_by_its_digits(text, broken):
    story = Story().widget(1, True, n=10).widget(2, True, n=text)
    assert breaks(contract("monotonic", **ONE, field=".status.n"), story) == broken


RISES = Monotonic(**ONE, field=".status.n")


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


def test_a_number_that_vanishes_has_fallen_to_zero():
    assert (
        "from 2 to 0"
        in violation(RISES, Story().widget(1, True, n=2).widget(2, True).until(9), []).sentence
    )


def test_a_field_that_never_shows_is_unknown():
    outcome = RISES.judge(Story().widget(1, True).until(9, rest=2), [])
    assert (outcome.status, "Correct `field`" in outcome.reason) == ("unknown", True)


def test_text_that_vanishes_and_comes_back_lower_has_fallen():
    story = Story().widget(1, True, n="web-2").widget(2, True).widget(3, True, n="web-1")
    assert violation(RISES, story.until(9), []).time == 3
