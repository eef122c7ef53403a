from reconverge.comparison import parting
from reconverge.history import records as r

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
