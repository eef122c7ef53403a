import pytest

from reconverge.contracts.no_duplicates import NoDuplicates
from reconverge.contracts.same_end_state import SameEndState
from reconverge.history import records as r
from reconverge.history.history import History

from stories import (
    FINE,
    READY,
    SALTED_BASELINES,
    STATUS,
    breaks,
    child_with,
    contract,
    ending,
    making,
    obj,
)
from support import violation


@pytest.mark.parametrize(
    ("status", "difference"),
    [
        ({}, None),
        ({"nodeName": "another"}, None),
        (
            {"secretsResourceVersion": {"ca": "648"}},
            ".status.secretsResourceVersion.ca is *, not absent",
        ),
        ({"conditions": [FINE, READY], "at": "2021-02-02T01:01:01Z"}, None),
        (
            {"conditions": [READY | {"status": "False"}, FINE]},
            ".status.conditions[Ready].status is False, not True",
        ),
        ({"observedGeneration": 1}, ".status.observedGeneration is behind, not current"),
        ({"error": "x"}, ".status.error is x, not absent"),
        ({"at": None}, ".status.at is absent, not *"),
    ],
)
def test_same_end_state_compares_what_the_baselines_agree_on(status, difference):
    broken = violation(
        SameEndState(),
        ending(child_with("9", status=STATUS | status, data={"salt": "z"})),
        SALTED_BASELINES,
    )
    assert (broken and dict(broken.evidence)["differs"]) == (
        difference and f"configmaps/a {difference}"
    )


def test_same_end_state_can_be_told_to_ignore_a_field():
    history = ending(child_with("9", status=STATUS | {"errors": ["x"]}, data={"salt": "z"}))
    assert (
        violation(SameEndState(ignore="configmaps.status.errors"), history, SALTED_BASELINES)
        is None
    )
    assert violation(SameEndState(ignore="configmaps.status.error"), history, SALTED_BASELINES)


@pytest.mark.parametrize(
    ("names", "size", "holds"), [("c", 1, True), ("c", 2, False), ("cd", 1, False), ("", 1, False)]
)
def test_objects_with_made_up_names_are_compared_by_number_and_content(names, size, holds):
    baselines = [ending(obj(name, size=1)) for name in "ab"]
    history = ending(*(obj(name, size=size) for name in names))
    assert (violation(SameEndState(), history, baselines) is None) == holds


def test_a_scenario_that_did_other_work_is_not_compared():
    story = making(obj("b"), obj("c")).add(r.Step(t=1, number=1, action="patch", text="patch x"))
    assert [
        violation(c, story.until(40, rest=2), SALTED_BASELINES)
        for c in (SameEndState(), NoDuplicates())
    ] == [None, None]


@pytest.mark.parametrize(
    ("ours", "theirs", "holds"),
    [
        ({"meta": {"labels": {"a": "2"}}}, [{"meta": {"labels": {"a": "1"}}}] * 2, False),
        ({"meta": {"finalizers": ["f"]}}, [{}] * 2, False),
        ({"meta": {"finalizers": ["f", "g"]}}, [{"meta": {"finalizers": ["g", "f"]}}] * 2, True),
        (
            {"size": 3, "meta": {"generation": 2}},
            [{"size": 4, "meta": {"generation": 2}}] * 2,
            False,
        ),
        ({"x": [{"name": "a"}] * 2}, [{"x": [{"name": "a"}]}] * 2, False),
        ({"data": {"c": 1}}, [{"data": {"a": 1}}, {"data": {"b": 1}}], True),
        ({"data": {"k": 2}}, [{"data": {"k": 1, key: 1}} for key in "ab"], False),
        ({"more": {"c": 1}}, [{"data": {"a": 1}}, {"data": {"b": 1}}], False),
        ({"x": [{"name": "c"}]}, [{"x": [{"name": name}]} for name in "ab"], True),
        ({"key": "plain"}, [{"key": "redacted:0a"}] * 2, True),
    ],
)
def test_what_counts_as_the_same_object(ours, theirs, holds):
    baselines = [ending(obj("a", **keys)) for keys in theirs]
    assert (violation(SameEndState(), ending(obj("a", **ours)), baselines) is None) == holds


def test_a_number_that_the_baselines_differ_in_is_free_and_the_rest_is_still_compared():
    baselines = [ending(obj("z", size=1), *map(obj, names)) for names in ("a", "bc")]
    history = ending(obj("z", size=2), *map(obj, "defg"))
    assert [str(each) for each in SameEndState().differences(history, baselines)] == [
        "configmaps/z .size is 2, not 1"
    ]
    assert violation(SameEndState(ignore="config*s"), history, baselines) is None


def test_objects_that_share_a_pool_are_counted_by_value():
    def sized(names, *sizes):
        return ending(*(obj(name, size=size) for name, size in zip(names, sizes, strict=True)))

    assert violation(
        SameEndState(), sized("ghi", 1, 2, 2), [sized(n, 1, 1, 2) for n in ("abc", "def")]
    )


@pytest.mark.parametrize(("outcome", "amiss"), [("done", True), ("expired", False)])
def test_the_end_state_is_amiss_only_once_every_step_is_done(outcome, amiss):
    history = making(obj("a", size=2)).wait(1, 2, outcome).until(9)
    assert (
        contract("same-end-state").is_broken_now(history, [ending(obj("a", size=1))] * 2) == amiss
    )


@pytest.mark.parametrize(
    ("usual", "ours", "broken"),
    [
        ({"ref": {"resourceVersion": "1"}}, {"ref": {"resourceVersion": "2"}}, False),
        ({"all": [{"name": "a", "n": 1}] * 2}, {"all": [{"name": "a", "n": 1}]}, True),
        ({"all": [{"name": "a"}, {"n": 1}]}, {"all": [{"n": 1}, {"name": "a"}]}, False),
    ],
)
def test_what_counts_as_the_same_end_state(usual, ours, broken):
    baselines = [ending(obj("a", **usual))] * 2
    assert breaks(contract("same-end-state"), making(obj("a", **ours)), baselines) == broken


@pytest.mark.parametrize(
    ("inject", "value", "holds"),
    [
        ("upgrade", "2021-02-02T01:01:01Z", True),
        ("upgrade", "left over", False),
        ("crash", "2021-02-02T01:01:01Z", False),
    ],
)
def test_only_an_upgrade_may_note_when_it_changed_an_object(inject, value, holds):
    child = child_with("9", status=STATUS, data={"salt": "z"})
    child["metadata"]["annotations"] = {"example.test/restartedAt": value}
    header, *rest = ending(child).records
    armed = r.Armed(fault="f", family=inject, text=inject, spec={"inject": inject})
    history = History([header, armed, r.Hit(fault="f", id=0), *rest])
    assert (violation(SameEndState(), history, SALTED_BASELINES) is None) == holds
