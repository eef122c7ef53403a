"""Faults on nodes and pods are derived where they can touch the target, and nowhere else."""

import dataclasses

import pytest

from reconverge.explore.plans import nodes_and_pods
from reconverge.history import records as r
from reconverge.history.history import History

from examples.common import step
from stories import Run, obj

ON_PODS = ["drain-node", "succeed-pod", "hold-pod", "reboot-node", "fail-pod"]


def running(*reads, policy="Always", owner="server"):
    run = Run().create("statefulsets.apps", "server", owner=None)
    for resource in reads:
        run.ask("watch", resource)
    owner = owner and run.objects["statefulsets.apps", owner]["metadata"]["uid"]
    for name in ("db-0", "db-1"):
        pod = obj(name, owner=owner, spec={"restartPolicy": policy}, status={"phase": "Pending"})
        run.store("pods", pod, "ADDED")
        placed = {"spec": pod["spec"] | {"nodeName": "a"}, "status": {"phase": "Running"}}
        run.store("pods", pod | placed, "MODIFIED")
    return run.ready()


def simulated(run):
    header, *records = run.end().records
    return [History([dataclasses.replace(header, cluster=r.SIMULATED), *records])]


def checked(run):
    plans = nodes_and_pods.for_check(simulated(run))
    return {plan.name.removesuffix("-db-0"): plan.plan for plan in plans}


@pytest.mark.parametrize(
    ("reads", "names"),
    [
        ("secrets", []),
        ("statefulsets.apps", ["drain-node"]),
        ("pods", ON_PODS),
        ("nodes", [*ON_PODS, "lose-node", "delete-node"]),
    ],
)
def test_a_check_goes_by_what_the_target_reads(reads, names):
    assert list(checked(running(reads))) == names


@pytest.mark.parametrize(("release", "is_derived"), [("1.25.3", False), ("1.29.0", True)])
def test_no_pod_succeeds_where_kubernetes_itself_would_not_replace_it(release, is_derived):
    run = running("pods").add(r.Backdrop(kubernetes=release))
    assert ("succeed-pod" in checked(run)) == is_derived


def test_none_is_derived_on_a_real_node():
    assert nodes_and_pods.for_check([running("pods").end()]) == []


@pytest.mark.parametrize("keys", [{"policy": "Never"}, {"owner": None}])
def test_no_pod_is_ended_that_nobody_need_replace(keys):
    assert checked(running("nodes", **keys)) == {}


def test_a_node_is_deleted_before_the_next_step_and_drained_after_the_last():
    plans = checked(step(step(running("nodes"), "patch"), "settle"))
    assert plans["delete-node"].faults[0].start.step == 3
    assert (plans["drain-node"].faults[0].start.done, plans["drain-node"].last_step) == (True, None)


def test_the_workload_stops_before_it_deletes_its_pods():
    run = step(running("pods"), "delete")
    for name in ("db-0", "db-1"):
        run.store("pods", run.objects["pods", name], "DELETED")
    assert {plan.last_step for plan in checked(run).values()} == {2}


def test_no_pod_is_ended_before_a_command_that_may_need_it():
    plans = nodes_and_pods.for_explore(simulated(step(running("pods"), "run")))
    assert {plan.plan.faults[0].start.step for plan in plans if "pod-evict" in plan.injected} == {
        None
    }


def test_a_search_tries_each_fault_and_none_twice():
    baselines = simulated(step(step(running("pods"), "patch"), "settle"))
    plans = [*nodes_and_pods.for_check(baselines), *nodes_and_pods.for_explore(baselines)]
    assert {inject for plan in plans for inject in plan.injected} == {
        *(f"node-{how}" for how in ("silent", "reboot", "drain", "delete")),
        *(f"pod-{how}" for how in ("stuck", "shutdown", "fail", "evict", "restart")),
        "pod-unschedulable",
    }
    assert len({plan.key for plan in plans}) == len(plans)
    assert not any(plan.plan.why_untouched(baselines[0]) for plan in plans)


def test_a_pod_is_aimed_at_by_what_its_owners_generated_names_have_in_common():
    def baseline(suffix):
        name = f"web-{suffix}"
        run = Run().create("deployments.apps", name, owner=None, meta={"generateName": "web-"})
        owner = run.objects["deployments.apps", name]["metadata"]["uid"]
        spec = {"restartPolicy": "Always", "nodeName": "a"}
        pod = obj(f"{name}-x", owner=owner, spec=spec, status={"phase": "Running"})
        return simulated(run.ask("watch", "pods").store("pods", pod, "ADDED").ready())[0]

    plans = nodes_and_pods.for_check([baseline("aaaaa"), baseline("bbbbb")])
    assert {plan.faults[0]["match"]["name"] for plan in plans} == {"web-*"}
