import pytest

from reconverge.judge.contracts.leaves_alone import LeavesAlone

from stories import ONE, breaks, contract
from support import Story, violation


@pytest.mark.parametrize(("verb", "broken"), [("create", False), ("delete", True)])
def test_trying_to_create_what_is_there_leaves_it_alone(verb, broken):
    assert breaks(contract("leaves-alone", **ONE), Story().widget(1, True).write(2, verb)) == broken


@pytest.mark.parametrize(
    ("t", "name", "holds"), [(1, "one", True), (3, "two", True), (3, "one", False)]
)
def test_leaves_alone_counts_from_when_it_was_promised(t, name, holds):
    history = Story().widget(0.5, True).write(t, name=name).until(9)
    assert (violation(LeavesAlone(**ONE).made_at(2), history, []) is None) == holds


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
