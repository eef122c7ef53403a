import pytest

from reconverge.history import records as r
from reconverge.kube.expectation import Expectation
from reconverge.reports import recovery

from stories import making, obj
from support import Story

DONE = Expectation(Story.READY.resource, "jsonpath={.status.done}", "trial-0", "one")


@pytest.mark.parametrize(
    ("story", "seconds"),
    [
        (Story().fault([1], 2).widget(1, False).widget(5, True).wait(0, 5), 3),
        (Story().fault([1], 2).widget(3, True).wait(0, 3).widget(4, False).widget(6, True), 4),
        (Story().fault([1], 2).widget(3, True).wait(0, 3, during_fault=True).widget(4, False), 1),
        (Story().fault([1], 5).widget(3, True).wait(0, 3), 0),
        (Story().fault([1], 2).widget(3, True).wait(0, 3).widget(4, False), None),
        (Story().fault([1], 2).widget(8, True).wait(0, 3, "expired"), None),
        (Story().widget(3, True).wait(0, 3), None),
        (Story().fault([1], 2), None),
    ],
)
def test_it_counts_from_healing_until_the_wait_is_true_for_good(story, seconds):
    assert recovery.seconds(story.until(9), []) == seconds


def two_waits(story, ready, done):
    story.widget(ready, True).wait(0, ready)
    return story.widget(done, True, done="yes").wait(ready, done, expects=DONE).until(60)


@pytest.mark.parametrize(("ready", "done", "seconds"), [(3, 37, 1), (3, 55, 53), (2.25, 36, 0.25)])
def test_a_later_wait_counts_only_if_the_fault_delayed_it(ready, done, seconds):
    trial = two_waits(Story().fault([1], 2), ready, done)
    assert recovery.seconds(trial, [two_waits(Story(), 2, 36)]) == seconds


def step(story, number, action, began, ended):
    ending = r.StepEnd(t=ended, number=number, outcome="done")
    return story.add(r.Step(t=began, number=number, action=action, text=action), ending)


def test_a_settle_counts_to_the_targets_last_change_and_not_to_the_next_steps():
    story = making(obj("late"), at=20, story=making(obj("a"), at=3, story=Story().fault([1], 2)))
    for number, timed in enumerate([("settle", 0, 6), ("patch", 6, 7), ("settle", 7, 23)], 1):
        step(story, number, *timed)
    assert recovery.seconds(story.until(30), []) == 1


def test_a_heartbeat_is_no_part_of_a_recovery():
    def beat(version):
        return obj("a", meta={"resourceVersion": version}, seen=f"2030-01-01T12:00:0{version}Z")

    story = making(beat("1"), at=7, story=Story().fault([4], 5).widget(3, True).wait(0, 3))
    story.write(20, group="", resource="configmaps", name="a")
    story.records[-1].uid, story.records[-1].resource_version = "a", "2"
    story.change(20, beat("2"), resource="configmaps")
    story.records[-5].resource_version = "1"
    assert recovery.seconds(story.until(30), []) == 2
