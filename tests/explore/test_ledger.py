from reconverge.explore import sharing
from reconverge.explore.ledger import Ledger, LedgerEntry
from reconverge.explore.plans import ranks
from reconverge.explore.plans.derived_plan import ONCE, DerivedPlan, fault
from reconverge.faults.plan import catalogue

import support
from searches import plan_of

CASE = support.case()


def refusal(name, status=500, **keys):
    return plan_of(fault("error", {"name": str(name)}, ONCE, status=status), **keys)


def ledger_of(plans, **keys):
    ledger = Ledger(**keys)
    ledger.add(LedgerEntry(plan, CASE) for plan in plans)
    return ledger


def trials(ledger):
    return [[entry.derived for entry in entries] for entries in iter(ledger.take, [])]


def test_the_likeliest_go_first_and_the_kinds_take_turns():
    many = [refusal(n, kind="many") for n in range(20)]
    doubtful, last = refusal("a", kind="other", rank=1), refusal("b", rank=ranks.LAST)
    order = [plan for (plan,) in trials(ledger_of([last, doubtful, *many]))]
    assert order.index(doubtful) in (ranks.TRIALS_A_RANK, ranks.TRIALS_A_RANK + 1)
    assert (len(order), order[-1]) == (22, last)


def test_the_order_depends_on_the_seed_alone():
    plans = [refusal(n) for n in range(20)]
    assert trials(ledger_of(plans, seed=1)) == trials(ledger_of(plans[::-1], seed=1))
    assert trials(ledger_of(plans, seed=1)) != trials(ledger_of(plans, seed=2))


def test_a_plan_is_on_record_once_and_has_not_run_until_its_trial_has_ended():
    ledger = ledger_of([refusal(1), refusal(1), refusal(2)])
    ledger.take()
    assert (ledger.coverage()["k"].ran, ledger.coverage()["k"].not_reached) == (0, 2)


def test_refusals_share_a_trial_only_if_they_are_of_different_objects():
    plans = [refusal(n, status, may_share=True) for n in range(12) for status in (500, 503)]
    shared = trials(ledger_of([*plans, refusal("alone")], shares=True))
    assert max(map(len, shared)) == sharing.MOST
    assert [refusal("alone")] in shared
    assert all(len({*map(sharing.aim_of, trial)}) == len(trial) for trial in shared)
    assert max(map(len, trials(ledger_of(plans)))) == 1


def test_a_plan_of_the_catalogue_is_the_same_plan_in_the_ledger():
    for plan in catalogue():
        assert DerivedPlan.of(plan, "create").plan.faults == plan.faults
