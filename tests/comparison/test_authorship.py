import pytest

from reconverge.comparison.authorship import Authorship
from reconverge.history import records as r

from support import Story

WIDGET = ("widgets.example.test", "trial-0", "one")


def widget(version, size, notes=""):
    meta = {"name": "one", "namespace": "trial-0", "uid": "u1", "resourceVersion": version}
    return {"metadata": meta, "spec": {"size": size}, "status": {"notes": notes}}


@pytest.mark.parametrize(
    ("beside_a_step", "changed", "is_the_targets"),
    [
        (True, widget("2", 3), False),
        (False, widget("2", 3), True),
        (True, widget("2", 2, "seen"), True),
    ],
)
def test_a_write_that_is_answered_with_a_steps_version_did_not_make_that_change(
    beside_a_step, changed, is_the_targets
):
    story = Story().change(1, widget("1", 2), "ADDED").change(2.2, changed)
    story.add(
        r.Request(t=2.1, id=1, verb="patch", group="example.test", resource="widgets", name="one"),
        r.Reply(t=2.3, id=1, status=200, stored=200, uid="u1", resource_version="2"),
    )
    if beside_a_step:
        step = r.Step(t=2, number=1, action="patch", text="", objects=(WIDGET,))
        story.add(step, r.StepEnd(t=2.25, number=1, outcome="done"))
    history = story.until(9)
    assert Authorship(history).is_the_targets(history.of(r.Change)[-1]) == is_the_targets


def test_a_deletion_is_put_down_to_the_first_request_that_covers_it():
    story = Story().change(1, widget("1", 2), "ADDED").change(3, widget("2", 2), "DELETED")
    story.write(2, "deletecollection", name="", namespace="").write(2.5, "delete")
    story.records[-3].t = 2.9
    assert Authorship(story.until(9)).deleted["u1"][1].verb == "deletecollection"
