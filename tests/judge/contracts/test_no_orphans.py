import pytest

from reconverge.judge.contracts.no_orphans import NoOrphans

from stories import breaks, contract, making, obj
from support import Story, violation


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


def test_an_object_is_no_orphan_while_one_of_its_owners_stands():
    child = obj("a", owner="x")
    child["metadata"]["ownerReferences"] += obj("", owner="y")["metadata"]["ownerReferences"]
    story = making(child, obj("b")).change(2, obj("x"), "DELETED")
    assert violation(NoOrphans(), story.until(60), []) is None
    assert violation(NoOrphans(), story.change(20, obj("y"), "DELETED").until(60), []) is None
    assert violation(NoOrphans(), story.until(65), []).time == 20


GOING = {"deletionTimestamp": "t", "finalizers": ["f"]}


@pytest.mark.parametrize(
    ("event", "meta", "broken"),
    [
        ("MODIFIED", GOING, True),
        ("EXISTING", GOING, False),
        ("MODIFIED", {"deletionTimestamp": "t"}, False),
    ],
)
def test_only_a_finalizer_that_holds_up_this_trials_deletion_hangs(event, meta, broken):
    assert breaks(contract("no-orphans"), Story().change(2, obj("x", meta=meta), event)) == broken
