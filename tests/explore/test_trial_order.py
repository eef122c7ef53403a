import itertools

import pytest

from reconverge.explore.derived_plans import A_WHILE, DerivedPlan, fault
from reconverge.explore.trial_order import TrialOrder

from searches import derive_all


def ordered(*plans, seed=0, shares=True):
    order = TrialOrder(seed)
    order.shares = shares
    for derived in itertools.chain(*plans):
        order.add(derived)
    return order


def many(kind, count, rank=0, company=1, inject="error", **keys):
    faults = (fault(inject, {"name": f"{kind}{n}"}, A_WHILE) for n in range(count))
    return [DerivedPlan("create", kind, (each,), rank, company, **keys) for each in faults]


def kinds(order, count, *, failed=lambda _: False):
    """Of the next trials, each of which ends before the next begins."""
    taken = []
    for plans in itertools.islice(iter(order.take, []), count):
        taken.append(plans[0].kind)
        order.note_end(plans, 1, failed=failed(plans[0].kind))
    return taken


def test_the_seed_decides_the_order_and_the_kinds_take_turns():
    def taken(seed):
        return list(iter(ordered(derive_all(), seed=seed, shares=False).take, []))

    assert taken(1) == taken(1) != taken(2)
    assert len({derived.kind for (derived,) in taken(1)[:7]}) == 7


def test_a_likely_plan_that_comes_late_does_not_pay_for_the_turns_of_its_kind():
    order = ordered(many("pair", 30), many("lag", 30))
    kinds(order, 40)
    order.add(late := DerivedPlan("create", "pair", ({"name": "late"},), 1))
    assert order.take() == [late]


def test_a_plan_shares_a_trial_only_with_its_kind_and_not_once_it_is_to_run_alone():
    order = ordered(many("crash", 4, company=10), many("stall", 4, 1, 10))
    plans = order.take()
    assert [each.kind for each in plans] == ["crash"] * 4
    for derived in plans:
        order.put_back(derived, alone=derived == plans[0])
    assert sorted(map(len, iter(order.take, []))) == [1, 3, 4]


def test_a_trial_that_decides_many_goes_ahead_of_likelier_plans_but_only_every_other_time():
    order = ordered(many("refuse", 200, rank=1, company=24), many("lag", 9))
    assert kinds(order, 6) == ["refuse", "lag"] * 3


def test_plans_that_imply_others_go_ahead():
    order = ordered(many("conflict", 12, company=24), refusals := many("refuse", 12, 1, 24))
    order.count_followers(DerivedPlan("create", "k", (), follows=r.key) for r in refusals * 4)
    assert kinds(order, 1) == ["refuse"]


def test_a_kind_whose_shared_trials_fail_loses_its_lead():
    order = ordered(many("crash", 200, company=24), many("refuse", 200, 1, 24))
    assert kinds(order, 8, failed=lambda kind: kind == "crash").count("crash") <= 2


def test_other_kinds_go_while_a_shared_trial_is_under_way():
    order = ordered(many("crash", 200, company=24), many("refuse", 200, company=10))
    assert [order.take()[0].kind for _ in range(2)] == ["crash", "refuse"]


def test_errors_that_would_slow_the_same_retries_are_kept_apart():
    plans = [many(name, 3, company=10, back_off=name) for name in "abc"]
    order = ordered(DerivedPlan(**vars(each) | {"kind": "k"}) for each in itertools.chain(*plans))
    assert [sorted(p.back_off for p in each) for each in iter(order.take, [])] == [[*"abc"]] * 3


def test_with_one_reconciler_two_lasting_errors_share_a_trial_but_never_on_one_write():
    lasting = [each for each in derive_all(children=3) if each.kind == "refuse-for-a-while"]
    creates = [each for each in lasting if each.faults[0]["match"]["verb"] == "create"]
    trials = [
        [each.faults[0]["match"]["name"] for each in plans]
        for plans in iter(ordered(creates).take, [])
    ]
    assert max(map(len, trials)) == 2
    assert all(len(names) == len(set(names)) for names in trials)


def test_holds_that_keep_giving_way_get_no_more_trials_than_another_kind():
    order, taken = ordered(many("hold", 60, 0, 24, "watch-hold"), many("lag", 60)), []
    for _ in range(20):
        taken.append((plans := order.take())[0].kind)
        for derived in plans[1:]:
            order.put_back(derived)
    assert taken.count("hold") == 10


def test_each_kind_gets_a_shared_trial_early():
    order = ordered(many("crash", 5, company=10), many("refuse", 999, company=24))
    assert kinds(order, 2) == ["refuse", "crash"]


@pytest.mark.parametrize(("is_short_of_time", "first"), [(True, "hold-long"), (False, "lag")])
def test_a_plan_that_runs_alone_gains_by_those_it_implies_if_time_is_short(is_short_of_time, first):
    order = ordered(many("lag", 9), holds := many("hold-long", 9), shares=is_short_of_time)
    order.count_followers(DerivedPlan("create", "k", (), follows=each.key) for each in holds * 3)
    order.count_trial(holds[0])
    assert kinds(order, 1) == [first]
