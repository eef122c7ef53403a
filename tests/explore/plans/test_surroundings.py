"""A plan on the target's surroundings is derived where it can touch it, and nowhere else."""

import pytest

from reconverge.explore.plans import surroundings
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.history import records as r

import support
from stories import WIDGETS, Run, obj

TEMPLATE = {"template": {"spec": {"containers": [{"name": "app"}]}}}
MONITORS = "monitors.example.test"


def busy():
    run = Run()
    run.add(r.Request(id=900, verb="get", path="/apis"))
    run.ask("create", "deployments.apps", "one-server", body=obj("one-server", spec=TEMPLATE))
    return run.ready()


def in_a_check(history):
    return {plan.name for plan in surroundings.for_check(BaselineBehaviour([history], {}))}


def test_a_check_gets_those_that_fit():
    expected = {"long-error", "api-service-down", "webhook-denies", "label-added", "sidecar-added"}
    assert in_a_check(busy().end()) == expected


def test_a_cluster_of_the_users_own_is_spared_what_would_reach_everybody():
    history = busy().end()
    history.header.cluster = r.BORROWED
    assert in_a_check(history) == {"long-error", "webhook-denies"}


def test_no_api_is_down_where_kubernetes_has_to_delete_a_namespace():
    run = busy()
    run.store("namespaces", obj("tenant", meta={"deletionTimestamp": "now"}), "MODIFIED")
    assert "api-service-down" not in in_a_check(run.end())


def test_a_real_node_gets_no_sidecar():
    run = busy()
    run.store("pods", obj("web", spec={}, status={"containerStatuses": [{"name": "a"}]}), "ADDED")
    assert {"label-added", "sidecar-added"} & in_a_check(run.end()) == {"label-added"}


@pytest.mark.parametrize("has_objects", [False, True])
def test_only_a_watched_crd_with_no_objects_goes_missing(has_objects):
    run = busy()
    crds = [
        ("customresourcedefinitions.apiextensions.k8s.io", {"metadata": {"name": name}})
        for name in (MONITORS, "unwatched.example.test")
    ]
    objects = [(MONITORS, {"metadata": {"name": "old"}})] * has_objects
    run.add(r.Backdrop(objects=crds + objects))
    watch = r.Request(id=901, verb="watch", group="example.test", resource="monitors")
    run.add(watch)
    watch.t = -1.0
    plans = surroundings.for_explore(BaselineBehaviour([run.end()], {}), support.case())
    missing = [plan.faults[0]["crd"] for plan in plans if plan.kind.startswith("crd-")]
    assert missing == ([] if has_objects else [MONITORS] * 2)


@pytest.mark.parametrize("is_watched", [False, True])
def test_the_target_hears_of_its_object_last_when_a_namespace_is_deleted(is_watched):
    run = busy()
    if is_watched:
        run.add(r.Delivery(id=0, happened=0, event="MODIFIED", namespace="trial-0", name="one"))
    plans = surroundings.for_explore(BaselineBehaviour([run.end()], {}), support.case())
    [(*before, deletion)] = [plan.faults for plan in plans if plan.kind == "namespace"]
    assert deletion["inject"] == "delete-namespace"
    held = [fault["match"] for fault in before if fault["inject"] == "watch-hold"]
    assert held == ([{"resource": WIDGETS}] if is_watched else [])
