from reconverge.explore.derived_plans import DerivedPlan, PlanQueue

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
