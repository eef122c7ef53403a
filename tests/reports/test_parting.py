from dataclasses import astuple

import pytest

from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.reports import parting

from stories import WIDGETS
from support import Story

READY = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
DEGRADED = {"status": {"conditions": [{"type": "Degraded", "status": "True"}]}}


def child(story, t, name="page", **keys):
    return story.write(t, "create", group="", resource="configmaps", name=name, **keys)


def status(story, t, body=READY, **keys):
    return story.write(t, subresource="status", body=body, **keys)


BASELINES = [status(child(Story(), 1), 2).until(9)] * 2


def test_a_trial_that_only_repeats_a_refused_write_does_not_part():
    story = status(child(child(Story().fault([1], 1.5), 1, status=500), 2), 3)
    assert parting.of(story.until(9), BASELINES) is None


def test_it_parts_at_the_last_attempt_that_it_gave_up():
    story = child(child(Story().fault([], 1.5), 1, status=500), 2, status=429)
    assert parting.of(story.until(9), BASELINES) == parting.Parting(
        2,
        "create configmaps/page got 429, and it did not try again",
        "create configmaps/page; update widgets/one/status Ready=True",
    )


def test_it_parts_at_a_write_that_no_baseline_makes():
    parted = parting.of(status(child(Story().fault([0.5], 1), 1), 2, DEGRADED).until(9), BASELINES)
    assert parted.did == (
        "it sent update widgets/one/status Degraded=True, which no baseline does, "
        "after the fault: fault f"
    )


def test_it_parts_at_one_create_too_many_whatever_its_name():
    baselines = [child(Story(), 1, name).until(9) for name in ("page-a", "page-b")]
    parted = parting.of(child(child(Story(), 1, "page-c"), 2, "page-d").until(9), baselines)
    assert (parted.t, parted.never_did) == (2, "")
    assert "page-d, once more than any baseline" in parted.did


def test_it_parts_where_it_stops_or_exits():
    assert parting.of(child(Story(), 1).until(9), BASELINES).did.startswith("its last write was")
    exited = child(Story(), 1).add(r.Lifecycle(t=1.5, component="widgets", event="exited"))
    assert parting.of(exited.until(9), BASELINES).did == "widgets exited"


def faulted(status):
    """A fault touches the first create, which gets this reply."""
    story = child(Story().add(r.Armed(fault="f", family="errors", text="500")), 1, status=status)
    return story.add(r.Hit(t=1, fault="f", id=story.records[-1].id))


@pytest.mark.parametrize(
    ("reply", "occasion"),
    [
        (400, "after create configmaps/page got 400"),
        (0, "after create configmaps/page got no reply"),
        (201, "after the fault: 500"),
    ],
)
def test_it_names_what_the_fault_had_just_done(reply, occasion):
    story = status(child(faulted(reply), 1.5, status=409), 2, DEGRADED)
    assert parting.of(story.until(9), BASELINES).did.endswith(occasion)


@pytest.mark.parametrize("signal", ["SIGKILL", "SIGTERM"])
def test_what_came_before_the_fault_or_by_its_signal_is_no_parting(signal):
    story = status(faulted(201), 0.5, DEGRADED)
    story.add(*(r.Lifecycle(t=1.5, component="c", event=event) for event in (signal, "exited")))
    assert parting.of(status(story, 2).until(9), BASELINES) is None


def test_it_parts_at_a_panic_or_at_the_first_step_if_it_wrote_nothing():
    idle = Story().until(9)
    idle.records[1].t = 0.5
    assert astuple(parting.of(idle, BASELINES))[:2] == (0.5, "it wrote nothing")
    panicked = History([*idle.records, r.Panic(component="c", happened=2, message="")])
    assert astuple(parting.of(panicked, BASELINES))[:2] == (2, "c panicked")


@pytest.mark.parametrize("name", ["page", "other"])
def test_a_create_of_what_is_broken_is_preferred_to_an_earlier_difference(name):
    history = child(status(child(Story(), 1), 1.5, DEGRADED), 3, name).until(9)
    moments = [parting.of(history, BASELINES, [of]).t for of in ("configmaps", WIDGETS, "pods")]
    assert moments == [3, 1.5, 1.5]


def two_rounds(*creates, outcome="done"):
    story = Story().wait(0, 4, outcome).add(r.Step(t=5, number=2, action="apply", text="again"))
    for t in creates:
        child(story, t)
    return story.until(9)


def test_each_round_of_the_workload_is_compared_with_its_like():
    baselines = [two_rounds(1, 6)]
    assert parting.of(two_rounds(2, 7), baselines) is None
    assert parting.of(two_rounds(1, 2), baselines).t == 2
    assert parting.of(two_rounds(1), baselines).never_did == "create configmaps/page"
    assert parting.of(two_rounds(1, outcome="expired"), baselines) is None


def test_only_the_first_missing_writes_are_named():
    story = Story()
    for t, name in enumerate("abcde", 1):
        child(story, t, name)
    never = parting.of(Story().until(9), [story.until(9)]).never_did
    assert never == "create configmaps/a; create configmaps/b; create configmaps/c; and 2 more"


def test_a_trial_with_other_work_than_its_baselines_does_not_part():
    assert parting.of(Story().until(9), []) is None
    assert parting.of(two_rounds(), BASELINES) is None


def test_an_update_that_the_baselines_repeat_is_missed_only_if_it_never_comes():
    baselines = [status(status(Story(), 1), 2).until(9)]
    assert parting.of(status(Story(), 1).until(9), baselines) is None


def test_with_no_fault_it_may_part_from_the_first_moment():
    assert parting.of(Story().until(9), BASELINES).t == 0
    parted = parting.of(status(Story(), 0.5, {"status": {"a b": 1}}).until(9), BASELINES)
    assert (parted.t, parted.did) == (
        0.5,
        "it sent update widgets/one/status .a b, which no baseline does",
    )


def test_a_target_that_stops_parts_at_its_last_write():
    baselines = [status(child(child(Story(), 1), 2, "other"), 3).until(9)]
    assert parting.of(child(child(Story(), 1), 2, "other").until(9), baselines).t == 2


@pytest.mark.parametrize("verb", ["update", "patch"])
def test_a_write_that_changes_nothing_is_no_parting(verb):
    assert parting.of(status(child(Story(), 1), 2).write(3, verb).until(9), BASELINES) is None


def test_a_create_is_known_by_the_name_in_its_reply():
    story = child(Story(), 1, "")
    story.records[-1].name = "page"
    assert parting.of(status(story, 2).until(9), BASELINES) is None
    story.add(r.Request(t=3, id=99, verb="create", resource="configmaps"))
    assert parting.of(story.until(9), BASELINES).t == 3


def test_an_update_of_what_is_broken_is_not_preferred():
    history = status(child(child(Story(), 1), 1.2, "other"), 1.5, DEGRADED).until(9)
    assert parting.of(history, BASELINES, [WIDGETS]).t == 1.2


def test_two_steps_that_write_in_a_row_are_one_round():
    def run(t):
        steps = (r.Step(t=n * 4, number=n + 1, action="apply", text="a") for n in (0, 1))
        return child(Story().add(*steps), t).until(9)

    assert parting.of(run(1), [run(5)]) is None
