import pytest

from reconverge.history import records as r

import support

CREATE = {"inject": "refuse", "match": {"verb": "create", "resource": "configmaps", "step": 1}}


def test_a_target_that_keeps_retrying_meets_both_errors_and_then_gets_through(runner):
    statuses = [reply.status for reply in support.hit_replies(support.recovered(runner, CREATE))]
    assert (statuses[:2], set(statuses[2:]), len(statuses) <= 11) == ([500, 500], {403}, True)


def test_it_heals_only_once_all_is_quiet_so_no_event_saves_the_target(runner, tmp_path):
    support.widgets(tmp_path, defect="gives-up", timeout="1s")
    result = runner.run(support.case(tmp_path, CREATE | {"quiet": 0.5}))
    assert result.broken == ["converges"], result.message
    history = support.saved(runner, result)
    (firing,) = history.firings()
    assert firing.off >= max(*firing.hits, history.last_change) + 0.5


@pytest.mark.slow
def test_a_plan_can_stop_the_workload_before_a_step_that_would_repair_the_bug(runner, tmp_path):
    grow = {"patch": "widgets/one", "with": {"spec": {"size": 2}}}
    steps = [{"apply": "widget.yaml"}, {"wait": "configmaps/one", "for": "create"}, grow]
    steps.append({"wait": "widgets/one", "for": "jsonpath={.status.size}=2"})
    support.widgets(tmp_path, defect="gives-up", workloads={"create": steps})
    match = {"subresource": "status", "step": 1}
    plan = support.plan({"inject": "refuse", "match": match, "quiet": 0.3})
    result = runner.run(support.case(tmp_path, plan.model_copy(update={"last_step": 2})))
    assert result.broken == ["same-end-state"], result.message
    assert [s.action for s in support.saved(runner, result).of(r.Step)] == [
        "apply",
        "wait",
        "settle",
    ]
