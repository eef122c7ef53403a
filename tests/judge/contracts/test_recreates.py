import pytest

from reconverge.judge.contracts.recreates import Recreates

from stories import CHILD, breaks, contract, making, obj
from support import violation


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


@pytest.mark.parametrize(("namespace", "broken"), [("trial-0", False), ("other", True)])
def test_a_namesake_in_another_namespace_is_no_replacement(namespace, broken):
    story = making(obj("a")).change(3, obj("a"), "DELETED", "configmaps")
    story.write(5, "create", 201, group="", resource="configmaps", name="a", namespace=namespace)
    story.change(5, obj("a", "new", meta={"namespace": namespace}), "ADDED", "configmaps")
    assert breaks(contract("recreates", of="configmaps"), story) == broken
