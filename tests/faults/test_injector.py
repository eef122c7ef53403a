from reconverge.history import records as r

import support
from support import A_MOMENT, recovered


def test_a_start_up_fault_comes_before_the_first_step(runner):
    history = recovered(runner, "startup-read-error")
    assert [hit.t < history.began("work") for hit in history.of(r.Hit)] == [True] * 3


def test_one_fault_can_follow_another(runner):
    first = {"name": "a", "inject": "error", "status": 500, "end": {"count": 1}}
    second = {"inject": "error", "status": 503, "start": {"after": "a"}, "end": {"count": 1}}
    history = recovered(runner, support.plan(first, second))
    assert [reply.status for reply in support.hit_replies(history)] == [500, 503]


def test_a_fault_can_start_on_an_event(runner):
    made = {"wait": "configmaps/one", "for": "create"}
    hold = {"name": "hold", "inject": "stall", "match": {"verb": "update"}, "end": A_MOMENT}
    late = {"inject": "error", "status": 500, "match": {"verb": "update"}, "start": {"event": made}}
    history = recovered(runner, support.plan(hold, late | {"end": {"count": 1}}))
    child = next(
        change
        for change in history.of(r.Change)
        if change.resource == "configmaps"
        and change.event == "ADDED"
        and change.object["metadata"]["name"] == "one"
    )
    assert next(s for s in history.of(r.Switch) if s.fault == "error").t >= child.t


def test_a_scenario_heals_its_own_fault(runner):
    def scenario(trial):
        refusing = trial.inject("error", status=500, match={"verb": "create"})
        trial.run(steps=1)
        trial.wait("widgets/one", "condition=Ready=False", during_fault=True)
        assert not trial.objects("configmaps/one")
        refusing.heal()

    result = runner.run(support.case(), scenario)
    assert (result.verdict, result.families) == ("passed", ["errors"]), result.message
    assert result.recovery_seconds is not None


def test_a_resource_may_be_named_as_kubectl_names_it(runner):
    error = {"inject": "error", "status": 500, "match": {"resource": "cm"}, "end": {"count": 1}}
    deletion = {"inject": "delete", "of": "ConfigMap/one", "start": "done"}
    assert len(recovered(runner, support.plan(error, deletion)).of(r.Hit)) == 2
