import pytest

from reconverge.comparison.authorship import Authorship
from reconverge.history import records as r

from support import Story

WIDGET = ("widgets.example.test", "trial-0", "one")


def widget(version, size):
    meta = {"name": "one", "namespace": "trial-0", "uid": "u1", "resourceVersion": version}
    return {"metadata": meta, "spec": {"size": size}}


@pytest.mark.parametrize("beside_a_step", [True, False])
def test_a_write_that_is_answered_with_a_steps_version_did_not_make_that_change(beside_a_step):
    story = Story().change(1, widget("1", 2), "ADDED").change(2.2, widget("2", 3))
    story.add(
        r.Request(t=2.1, id=1, verb="patch", group="example.test", resource="widgets", name="one"),
        r.Reply(t=2.3, id=1, status=200, stored=200, uid="u1", resource_version="2"),
    )
    if beside_a_step:
        step = r.Step(t=2, number=1, action="patch", text="", objects=(WIDGET,))
        story.add(step, r.StepEnd(t=2.25, number=1, outcome="done"))
    history = story.until(9)
    assert Authorship(history).is_the_targets(history.of(r.Change)[-1]) != beside_a_step
