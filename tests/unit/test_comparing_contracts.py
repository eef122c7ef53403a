"""The contracts that follow objects' lives, on good and bad histories."""

import pytest

from reconverge.contracts.no_duplicates import NoDuplicates
from reconverge.contracts.no_orphans import NoOrphans
from reconverge.contracts.recreates import Recreates
from reconverge.contracts.same_end_state import SameEndState
from reconverge.history import records as r

from stories import CHILD, ending, making, obj
from support import Story, violation


def state(version, **fields):
    return obj("a", meta={"resourceVersion": version, "generation": 2}, **fields)


READY, FINE = {"type": "Ready", "status": "True"}, {"type": "Fine", "status": "True"}
STATUS = {"conditions": [READY, FINE], "observedGeneration": 2, "at": "2020-01-01T00:00:00Z"}
BASELINES = [ending(state("1", status=STATUS, data={"salt": salt})) for salt in "xy"]


@pytest.mark.parametrize(
    ("status", "difference"),
    [
        ({}, None),
        ({"nodeName": "another"}, None),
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
        SameEndState(), ending(state("9", status=STATUS | status, data={"salt": "z"})), BASELINES
    )
    assert (broken and dict(broken.evidence)["differs"]) == (
        difference and f"configmaps/a {difference}"
    )


def test_same_end_state_can_be_told_to_ignore_a_field():
    history = ending(state("9", status=STATUS | {"errors": ["x"]}, data={"salt": "z"}))
    assert violation(SameEndState(ignore="configmaps.status.errors"), history, BASELINES) is None
    assert violation(SameEndState(ignore="configmaps.status.error"), history, BASELINES)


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
        violation(c, story.until(40, rest=2), BASELINES) for c in (SameEndState(), NoDuplicates())
    ] == [None, None]


@pytest.mark.parametrize(("owners", "holds"), [("xy", True), ("x", True), ("xx", False)])
def test_no_duplicates_counts_for_each_owner(owners, holds):
    baselines = [ending(obj("a", owner="x"), obj("b", owner="y"))] * 2
    history = ending(*(obj(f"n{number}", owner=owner) for number, owner in enumerate(owners)))
    assert (violation(NoDuplicates(), history, baselines) is None) == holds


@pytest.mark.parametrize(("removed", "holds"), [("first", True), ("", False)])
def test_only_what_a_fault_removed_may_be_made_again(removed, holds):
    story = (
        making(obj("a", "first"), obj("a", "second"))
        .fault([], 2)
        .add(r.Hit(t=1, fault="f", id=0, uid=removed))
    )
    assert (violation(NoDuplicates(), story.until(9, rest=2), BASELINES) is None) == holds


@pytest.mark.parametrize(("collected", "holds"), [(True, True), (False, False)])
def test_no_orphans_wants_a_deleted_owners_child_gone(collected, holds):
    story = making(obj("a", owner="x")).change(2, obj("x"), "DELETED")
    if collected:
        story.change(3, obj("a", owner="x"), "DELETED", "configmaps")
    assert (violation(NoOrphans(), story.until(50), []) is None) == holds


@pytest.mark.parametrize(("end", "holds"), [(10, True), (50, False)])
def test_a_finalizer_hangs_only_once_its_time_is_up(end, holds):
    held = obj("x", meta={"deletionTimestamp": "now", "finalizers": ["f"]})
    assert (violation(NoOrphans(), Story().change(2, held).until(end), []) is None) == holds


@pytest.mark.parametrize(
    ("then", "holds"),
    [
        (lambda story: story, False),
        (lambda story: making(obj("a", "again", "x"), at=5, story=story), True),
        (lambda story: making(obj("b", owner="x"), at=5, story=story), False),
        (lambda story: story.write(2, "delete", **CHILD, name="a"), True),
        (lambda story: story.write(0.5, "delete", 404, **CHILD, name="a"), False),
        (lambda story: story.change(2, obj("x"), "DELETED"), True),
    ],
    ids=[
        "nothing",
        "it is back",
        "another is made",
        "the target deleted it",
        "it tried to, earlier",
        "its owner went",
    ],
)
def test_recreates(then, holds):
    story = making(obj("a", owner="x")).change(3, obj("a", owner="x"), "DELETED", "configmaps")
    assert (violation(Recreates(of="configmaps"), then(story).until(40), []) is None) == holds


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


def test_duplicates_are_counted_by_kind_of_owner_if_its_name_is_made_up():
    baselines = [ending(obj("a", owner=owner)) for owner in "xy"]
    twice = ending(obj("a", owner="z"), obj("b", owner="z"))
    assert violation(NoDuplicates(), ending(obj("a", owner="z")), baselines) is None
    assert "2 configmaps for Widget, and 1" in violation(NoDuplicates(), twice, baselines).sentence
    assert violation(NoDuplicates(ignore="configmaps"), twice, baselines) is None


def test_duplicates_count_in_a_trial_that_got_only_part_of_the_way():
    assert violation(NoDuplicates(), making(obj("a"), obj("b")).until(9), BASELINES)


def test_what_went_with_an_owner_that_a_fault_removed_may_be_made_again():
    story = making(obj("a", "first", "x"), obj("a", "second", "x")).fault([], 2)
    history = story.add(r.Hit(t=1, fault="f", id=0, uid="x")).until(9, rest=2)
    assert violation(NoDuplicates(), history, [ending(obj("a", owner="x"))] * 2) is None


def test_an_object_is_no_orphan_while_one_of_its_owners_stands():
    child = obj("a", owner="x")
    child["metadata"]["ownerReferences"] += obj("", owner="y")["metadata"]["ownerReferences"]
    story = making(child, obj("b")).change(2, obj("x"), "DELETED")
    assert violation(NoOrphans(), story.until(60), []) is None
    assert violation(NoOrphans(), story.change(20, obj("y"), "DELETED").until(60), []) is None
    assert violation(NoOrphans(), story.until(65), []).time == 20


@pytest.mark.parametrize(
    ("then", "holds"),
    [
        (lambda story: making(obj("b", meta={"generateName": "a-"}), at=5, story=story), True),
        (lambda story: story.write(2, "update", **CHILD, name="a"), False),
        (lambda story: story.write(2, "delete", **CHILD, name="other"), False),
        (lambda story: story.write(2, "delete", 202, **CHILD, name="a"), True),
    ],
)
def test_recreates_with_a_generated_name(then, holds):
    made = obj("a", meta={"generateName": "a-"})
    story = making(made).change(3, made, "DELETED", "configmaps")
    assert (violation(Recreates(of="configmaps"), then(story).until(40), []) is None) == holds
