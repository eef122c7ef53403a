import pytest

from reconverge.explore.derived_plans import DerivedPlan, fault
from reconverge.explore.plan_queue import PlanQueue

from searches import derive_all


def test_the_seed_decides_the_order_and_the_kinds_take_turns():
    def order(seed):
        queue = PlanQueue(seed)
        queue.add(derive_all())
        return list(iter(queue.take, None))

    assert order(1) == order(1) != order(2)
    assert len({derived.kind for derived in order(1)[:7]}) == 7


def test_a_likely_plan_that_comes_late_goes_ahead_of_the_unlikely_ones_of_its_kind():
    queue, late = PlanQueue(0), DerivedPlan("create", "pair", ({"name": "late"},), -2)
    queue.add(DerivedPlan("create", "pair", ({"name": str(n)},), 0) for n in range(30))
    queue.add([late])
    assert queue.take() == late


def run_all(queue, verdict):
    """The plans that get a trial, if each ends as `verdict` says."""
    queue.add(derive_all(children=3))
    taken = []
    while derived := queue.take():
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


def test_a_plan_shares_a_trial_only_with_its_kind_and_not_once_it_is_to_run_alone():
    queue = PlanQueue(0)
    queue.add(derive_all(children=3))
    queue.share_trials()
    first = next(each for each in iter(queue.take, None) if each.kind == "crash")
    assert {each.kind for each in queue.take_companions(first, 1)} == {"crash"}
    queue.put_back(first, alone=True)
    assert queue.take_companions(first, 7) == []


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
    queue.note(queue.take(), "passed", changed)
    assert (queue.implied, queue.take()) == (([two], None) if is_implied else ([], two))


def test_holds_that_keep_giving_way_get_no_more_trials_than_another_kind():
    queue, kinds = PlanQueue(0), []
    for kind, inject, company in (("hold", "watch-hold", 24), ("lag", "watch-lag", 1)):
        faults = (fault(inject, {"name": str(n)}, {"duration": 1}) for n in range(60))
        queue.add(DerivedPlan("create", kind, (each,), 0, company) for each in faults)
    queue.share_trials()
    for _ in range(20):
        kinds.append((first := queue.take()).kind)
        for derived in [first, *queue.take_companions(first, 23)][:-1]:
            queue.put_off(derived)
    assert kinds.count("hold") <= 11
