import pytest

from reconverge.explore.plans import default_plans, ranks
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.history import records as r

from examples.common import step
from stories import READY, WIDGETS, Run

SERVERS = "deployments.apps"


def derive(*runs):
    behaviour = BaselineBehaviour([run.end() for run in runs], {})
    return {plan.name: plan for plan in default_plans.derive(behaviour)}


def resized(*waits):
    run = Run().set_up().ready()
    for action in waits:
        step(run, action)
    return step(step(run, "patch").scale(3), "settle")


def test_each_kind_of_write_and_each_child_gets_plans_of_its_own():
    plans = derive(run := Run().set_up().ready(), run)
    writes = ("create-secrets-one-login", "create-deployments-one-server", "update-widgets-one")
    children = ("secrets-one-login", "deployments-one-server")
    assert set(plans) == {
        *(
            f"{kind}-step1-{write}"
            for kind in ("refuse", "lose-reply", "crash")
            for write in writes
        ),
        *(f"{kind}-child-{child}" for kind in ("delete", "edit") for child in children),
        *("long-error", "webhook-denies", "label-added"),
    }
    assert [plan.text for plan in plans.values() if plan.plan.why_untouched(run.end())] == []
    assert not any(plan.may_share for plan in plans.values())


def test_a_refusal_matches_one_kind_of_write_in_one_step():
    history = (run := resized("settle")).end()
    refusal = derive(run)["refuse-step4-update-deployments-one-server"].plan.faults[0]
    assert [write.body["spec"]["replicas"] for write in refusal.would_touch(history)] == [3]


def test_a_later_write_that_changes_something_else_is_a_kind_of_its_own():
    plans = derive(Run().report(phase="Starting").report(phase="Going").ready(phase="Going"))
    assert [name for name in plans if name.startswith("refuse")] == [
        "refuse-step1-update-widgets-one",
        "refuse-step1-update-widgets-one-Ready-True",
    ]


@pytest.mark.parametrize(("waits", "last_step"), [((), 2), (("settle",), None)])
def test_the_workload_stops_where_its_next_step_could_repair_the_bug_unseen(waits, last_step):
    plans = derive(resized(*waits))
    assert plans["refuse-step1-create-secrets-one-login"].last_step == last_step


@pytest.mark.parametrize(("size", "penalty"), [(4, 0), (3, ranks.REPEATED)])
def test_a_second_edit_of_an_object_is_a_repeat_only_if_it_leaves_the_same(size, penalty):
    run = Run().set_up().ready()
    for asked in (3, size):
        step(run, "patch", objects=[(WIDGETS, "trial-0", "one")])
        run.store(WIDGETS, run.objects[WIDGETS, "one"] | {"spec": {"size": asked}}, "MODIFIED")
        step(run.scale(asked), "settle")
    plans = derive(run)
    first, second = (plans[f"refuse-step{n}-update-deployments-one-server"] for n in (3, 5))
    assert second.rank - first.rank == penalty


def test_a_read_fails_once_if_a_write_follows_it_and_it_fills_no_cache():
    run = Run().ask("get", "secrets", "one-login", status=404, sites=("a/login.go:7",))
    run.ask("list", "nodes").ask("list", "pods").ask("watch", "pods")
    run.set_up().ready().ask("get", "services", "late")
    assert {name: p.rank for name, p in derive(run).items() if p.kind == "fail-read"} == {
        "fail-read-step1-get-secrets-login.go-7": ranks.USUAL,
        "fail-read-step1-list-nodes": ranks.USUAL + 1,
    }


def test_a_child_is_tampered_with_before_the_workload_deletes_it():
    run = step(step(Run().set_up().ready(), "delete").delete(SERVERS, "one-server"), "settle")
    plans = derive(run)
    assert plans["delete-child-deployments-one-server"].last_step == 2
    assert plans["delete-child-secrets-one-login"].last_step is None


def test_only_what_every_baseline_does_is_aimed_at():
    plans = derive(Run().create("configmaps", "chance").ready(), Run().ready())
    assert not [name for name in plans if "configmaps" in name]


def test_a_generated_name_is_matched_by_its_prefix():
    def run(suffix):
        made = Run().create("pods", f"web-{suffix}", meta={"generateName": "web-"})
        next(
            record for record in made.story.records[::-1] if isinstance(record, r.Request)
        ).name = ""
        return made.ready()

    plans = derive(run("x7k2p"), run("9qq4z"))
    assert plans["crash-step1-create-pods-web"].faults[0]["match"]["name"] == "web-"
    assert plans["delete-child-pods-web"].faults[0]["object"] == "pods/web-*"


def test_many_numbered_children_do_not_use_up_the_budget():
    run = Run()
    for number in range(50):
        run.create("configmaps", f"shard-{number}")
    plans = derive(run.report(READY).ready())
    ranked = [plan.rank for name, plan in plans.items() if name.startswith("refuse-step1-create")]
    assert ranked == [ranks.LIKELY, ranks.LIKELY + 1]


def test_a_refusal_outlasts_the_pauses_of_the_baseline():
    run = Run().set_up().add(r.Phase(name="start"), 8).ready()
    assert derive(run)["refuse-step1-create-secrets-one-login"].faults[0]["quiet"] == 10


@pytest.mark.parametrize(
    ("resource", "fields", "patch"),
    [
        (SERVERS, {"spec": {"replicas": 2}}, {"spec": {"replicas": 3}}),
        ("configmaps", {"data": {"a": "1"}}, {"data": {"a": "reconverge-edit"}}),
        (
            "services",
            {"spec": {"selector": {"a": "1"}}},
            {"spec": {"selector": {"a": "reconverge-edit"}}},
        ),
        (
            "jobs.batch",
            {"spec": {"completions": 1}},
            {"metadata": {"labels": {"l": "reconverge-edit"}}},
        ),
    ],
)
def test_an_edit_changes_one_value_that_may_be_changed(resource, fields, patch):
    plans = derive(Run().create(resource, "a", meta={"labels": {"l": "1"}}, **fields).ready())
    assert [plan.faults[0]["with"] for plan in plans.values() if plan.kind == "edit-child"] == [
        patch
    ]


def test_each_plan_has_a_name_of_its_own_that_fits_into_a_files():
    run = (
        Run().create("things.a.test", "x").create("things.b.test", "x").create("secrets", "y" * 253)
    )
    names = list(derive(run.ready()))
    assert sum(name.startswith("refuse-step1-create-things-x-") for name in names) == 2
    assert max(map(len, names)) < 130


def sent_from(run, *sites):
    """Give the run's last write these call sites."""
    next(ask for ask in run.story.records[::-1] if isinstance(ask, r.Request)).sites = sites
    return run


def refusals(run):
    return [name for name in derive(run) if name.startswith("refuse")]


def test_of_the_writes_of_one_loop_the_first_and_the_last_are_tried():
    run = Run()
    for name in ("alpha", "beta", "gamma", "delta"):
        sent_from(run.create("configmaps", name), "apply.go:9", "main.go:20")
    sent_from(run.create("configmaps", "other"), "apply.go:9", "main.go:30")
    assert refusals(run) == [
        f"refuse-step1-create-configmaps-{name}" for name in ("alpha", "delta", "other")
    ]


def test_numbered_children_that_different_lines_make_are_all_tried():
    run = Run()
    for number in range(4):
        sent_from(run.create("configmaps", f"part-{number}"), f"main.go:{number}")
    assert len(refusals(run)) == 4


def test_the_same_write_from_another_line_is_a_kind_of_its_own():
    run = sent_from(Run().report(phase="A"), "api/save.go:9", "pkg/start.go:20")
    sent_from(run.report(phase="B"), "api/save.go:9", "pkg/start.go:20")
    sent_from(run.report(phase="C"), "api/save.go:9", "pkg/finish.go:7")
    first, second = refusals(run)
    assert second == f"{first}-finish.go-7"
    touched = derive(run)[second].plan.faults[0].would_touch(run.end())
    assert [write.body["status"]["phase"] for write in touched] == ["C"]
