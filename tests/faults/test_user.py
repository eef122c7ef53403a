"""Users who do not wait, and the steps that they take."""

import pytest
import yaml

from reconverge.base.errors import BadInputError
from reconverge.history import records as r

import support

LIFE = yaml.safe_load("""
    - apply: widget.yaml
    - {wait: widgets/one, for: condition=Ready}
    - {patch: widgets/one, with: {spec: {size: 2}}}
    - {wait: widgets/one, for: "jsonpath={.status.size}=2"}
    - {delete: widgets/one, propagation: foreground}
    - {wait: widgets/one, for: delete}
    - apply: widget.yaml
    - {wait: widgets/one, for: condition=Ready}
""")
CREATE = {"request": {"verb": "create", "resource": "configmaps"}}


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    return support.widgets(tmp_path_factory.mktemp("life"), workloads={"life": LIFE})


def passed(runner, *case):
    result = runner.run(support.case(*case))
    assert result.verdict == "passed", result.message
    return support.saved(runner, result)


def test_a_step_is_fired_while_a_request_is_on_its_way(runner):
    edit = {"patch": "widgets/one", "with": {"spec": {"size": 5}}}
    history = passed(runner, support.WIDGETS, {"inject": "user", "do": [edit], "start": CREATE})
    asked, answered = next(pair for pair in support.exchanges(history) if pair[0].verb == "create")
    edited = next(c for c in history.of(r.Change) if c.object.get("spec") == {"size": 5})
    assert asked.t < history.of(r.UserWrite)[0].t < edited.t < answered.t


def test_a_user_in_a_hurry_waits_only_for_a_deletion_and_at_the_end(runner, life):
    history = passed(runner, life, "impatient-user")
    assert [end.number for end in history.of(r.StepEnd) if end.skipped] == [2, 4]


def test_a_blind_target_never_sees_the_state_in_between(runner, life):
    history = passed(runner, life, "unseen-state")
    assert any(c.object.get("spec") == {"size": 2} for c in history.of(r.Change))
    assert not any(c.object.get("data") == {"size": "2"} for c in history.of(r.Change))


def test_a_plan_that_does_not_apply_says_what_it_needs(runner):
    for plan, needs in {
        "unseen-state": "a workload that deletes an object and creates it again",
        "leader-killed": "`replicas: 2`",
        "upgrade": "`upgrades_from`",
        "stale-restart": "a workload that deletes or edits",
    }.items():
        assert needs in runner.run(support.case(what=plan, by_name=False)).reason


def test_delete_by_selector_can_orphan(runner, tmp_path):
    steps = [
        *LIFE[:2],
        {"patch": "widgets/one", "with": {"metadata": {"labels": {"old": "yes"}}}},
        {"pause": "200ms"},
        {"delete": "widgets", "selector": "old=yes", "propagation": "orphan"},
        LIFE[5],
    ]
    history = passed(runner, support.widgets(tmp_path, workloads={"orphan": steps}))
    (child,) = (c.object for c in history.standing() if c.identity[::2] == ("configmaps", "one"))
    assert "ownerReferences" not in child["metadata"]
    assert history.of(r.StepEnd)[3].t - history.of(r.Step)[3].t >= 0.2


def test_a_scenario_waits_for_a_hit(runner):
    def scenario(trial):
        stall = trial.inject("stall", match=CREATE["request"])
        trial.run(steps=1)
        stall.wait_for_hit()
        assert not trial.objects("configmaps/one")
        stall.heal()

    def in_vain(trial):
        trial.inject("stall", match={"resource": "secrets"}).wait_for_hit(timeout="100ms")

    assert runner.run(support.case(), scenario).verdict == "passed"
    assert "did not fire within 0.1 s" in runner.run(support.case(), in_vain).message


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"inject": "user", "do": ["settle"]}, "belong in a workload"),
        ({"inject": "user", "do": [{"delete": "widgets"}]}, "names no object"),
        ({"inject": "kill", "match": {"verb": "create"}}, "Put it under `start"),
        ({"inject": "upgrade", "start": "startup"}, "has to run first"),
    ],
)
def test_mistakes(fault, said):
    with pytest.raises(BadInputError, match=said):
        support.plan(fault)


def test_a_hurry_is_left_out_if_only_waits_for_a_deletion_follow_its_start(runner, tmp_path):
    again = [*LIFE[:2], {"delete": "widgets/one"}, {"wait": "widgets/one", "for": "delete"}]
    target = support.widgets(tmp_path, workloads={"create": [*again, *LIFE[:2]]})
    left_out = runner.run(support.case(target, "unseen-state", by_name=False))
    assert "a wait to skip" in left_out.reason
