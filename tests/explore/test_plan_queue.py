import pytest

from reconverge.explore.derived_plans import DerivedPlan
from reconverge.explore.plan_queue import PlanQueue

from searches import derive_all


def run_all(queue, verdict, **keys):
    """The plans that get a trial, if each ends as `verdict` says."""
    queue.add(derive_all(children=3, **keys))
    taken = []
    for (derived,) in iter(queue.order.take, []):
        taken.append(derived)
        queue.note(derived, verdict(derived))
    assert {each.key for each in (*taken, *queue.implied)} == {each.key for each in queue.every}
    return taken


def refusals(plans, status):
    once = (each.faults[0] for each in plans if each.kind == "refuse")
    return [f for f in once if f["status"] == status and f["match"]["verb"] == "create"]


def test_an_unusual_error_is_tried_on_one_write_if_all_goes_well():
    taken = run_all(PlanQueue(0), lambda _: "passed")
    assert (len(refusals(taken, 500)), len(refusals(taken, 503))) == (3, 1)


@pytest.mark.parametrize(
    ("status", "verdict"), [(503, "failed"), (500, "failed"), (500, "inconclusive")]
)
def test_it_is_tried_on_every_write_if_that_one_fails_or_a_500_does_not_pass(status, verdict):
    def ends(derived):
        return verdict if derived.faults[0].get("status") == status else "passed"

    assert len(refusals(run_all(PlanQueue(0), ends), 503)) == 3


def test_without_short_cuts_nothing_is_implied():
    queue = PlanQueue(0, short_cuts=False)
    run_all(queue, lambda _: "passed")
    assert queue.implied == []


def test_an_unusual_error_is_not_tried_where_a_500_fails_if_it_passes_on_another_write():
    def ends(derived):
        return "failed" if derived.faults[0].get("match", {}).get("name") == "c1" else "passed"

    taken = run_all(queue := PlanQueue(0), ends)
    (sample,) = refusals(taken, 503)
    assert sample["match"]["name"] != "c1"
    for derived in (each for each in taken if ends(each) == "failed"):
        queue.note_no_finding(derived)
    assert [each["match"]["name"] for each in refusals(queue.left, 503)] == ["c1"]


@pytest.mark.parametrize(
    ("changed", "is_implied"), [({"widgets"}, True), ({"pods"}, False), (None, False)]
)
def test_two_holds_are_implied_only_if_one_alone_kept_the_others_resource_from_changing(
    changed, is_implied
):
    queue, one = PlanQueue(0), DerivedPlan("create", "hold-long", ({"name": "one"},))
    two = DerivedPlan("create", "hold-two", ({"name": "two"},), 0, 1, one.key, "", "pods")
    queue.add([one, two])
    queue.note(*queue.order.take(), "passed", changed)
    assert (queue.implied, queue.order.take()) == (([two], []) if is_implied else ([], [two]))


def test_an_unusual_error_that_lasts_is_no_sample_where_a_brief_one_can_be():
    queue = PlanQueue(0)
    queue.add(derive_all(children=3))
    for derived in queue.order.left:
        if derived.kind == "refuse-for-a-while":
            queue.note(derived, "passed")
    assert {each.faults[0]["status"] for each in queue.order.left if each.like} == {401, 403}


@pytest.mark.parametrize(("agent", "samples"), [("containerd/2", 1), ("the-target", 2)])
def test_an_unusual_answer_of_the_registry_is_sampled_for_each_endpoint_that_the_target_calls(
    agent, samples
):
    taken = run_all(PlanQueue(0), lambda _: "passed", pulled_by=agent)
    tried = [each.faults[0].get("status") for each in taken if each.kind == "registry"]
    assert (tried.count(503), tried.count(429)) == (4, samples)


def test_one_refused_pull_does_not_stand_for_seconds_of_them():
    def ends(derived):
        lasts = derived.faults[0].get("end") != {"count": 1}
        return "known-bug" if lasts and derived.faults[0].get("status") == 404 else "passed"

    run_all(queue := PlanQueue(0), ends, pulled_by="containerd/2")
    assert [each for each in queue.implied if ends(each) == "known-bug"] == []
