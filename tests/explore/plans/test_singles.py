import pytest

from reconverge.explore.plans import ranks, singles
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.history import records as r
from reconverge.history.history import History

import support
from searches import baseline, derive_all


def test_every_derived_plan_is_valid_and_can_touch_the_baseline():
    derived_plans = derive_all()
    assert {"refuse-once", "refuse-for-a-while", "stall", "hold", "lag", "refuse-restart"} <= {
        i.kind for i in derived_plans
    }
    assert [i.text for i in derived_plans if i.plan.why_untouched(baseline())] == []


@pytest.mark.parametrize(("timeout", "silenced"), [(0, True), (300, False)])
def test_a_watch_is_silenced_only_if_it_names_no_time_out(timeout, silenced):
    assert ("silence" in {derived.kind for derived in derive_all(timeout=timeout)}) == silenced


@pytest.mark.parametrize("recreates", [["configmaps"], []])
def test_only_what_the_target_recreates_is_deleted_after_other_faults(tmp_path, recreates):
    case = support.case(support.widgets(tmp_path, recreates=recreates))
    derived_plans = [
        i
        for i in singles.derive(BaselineBehaviour([baseline()] * 3, {}), case)
        if i.kind == "delete"
    ]
    firsts = {derived.plan.faults[0].inject for derived in derived_plans}
    assert firsts == ({"error", "watch-hold", "watch-expire"} if recreates else set())


def test_a_cache_that_fills_late_still_belongs_to_the_start():
    asks = [("list", "pods"), ("watch", "pods"), ("list", "secrets"), ("get", "nodes")]
    late = (r.Request(t=1 + n, id=n, verb=v, resource=what) for n, (v, what) in enumerate(asks))
    behaviour = BaselineBehaviour([support.Story().add(*late).until(9)], {})
    assert behaviour.reads(at_start_up=True) == ["pods"]
    assert behaviour.reads(at_start_up=False) == ["nodes", "secrets"]


def test_holds_that_would_catch_the_same_event_are_one():
    assert [derived.kind for derived in derive_all()].count("hold") == 1


def test_that_one_starts_at_the_write_and_not_at_the_step_before_it():
    step = r.Step(t=0.8, number=2, action="run", text="finish")
    records = [*baseline().records, step, r.StepEnd(t=0.9, number=2, outcome="done")]
    behaviour = BaselineBehaviour([History(sorted(records, key=lambda record: record.t))] * 3, {})
    [hold] = (plan for plan in singles.derive(behaviour, support.case()) if plan.kind == "hold")
    assert hold.faults[0]["start"]["request"]["subresource"] == "status"


def test_only_a_refusal_may_share_a_trial():
    sharers = {plan.injected[0] for plan in derive_all() if plan.may_share}
    assert sharers == {"error", "quota-conflict"}


def test_each_write_is_denied_though_others_of_its_verb_go_first():
    plans = [plan for plan in derive_all(children=20) if plan.faults[0].get("status") == 403]
    creates = [plan for plan in plans if plan.faults[0]["match"]["verb"] == "create"]
    assert sorted(plan.rank for plan in creates) == [0, *[ranks.LAST] * 19]
