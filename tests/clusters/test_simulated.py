"""The simulated node, and a cluster with no scheduler."""

import pytest
import yaml

from reconverge.base.errors import BadInputError
from reconverge.history.records import Change
from reconverge.kube import conditions
from reconverge.targets import target as targets

import support

READY = conditions.parse("condition=Ready")
LABELS = {"app": "a"}
POD = {
    "metadata": {"labels": LABELS},
    "spec": {"containers": [{"name": "c", "image": "none.invalid/a"}]},
}
DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "a"},
    "spec": {"replicas": 2, "selector": {"matchLabels": LABELS}, "template": POD},
}
WORK = [{"apply": "widget.yaml"}, {"apply": DEPLOYMENT}]


def test_pods_become_ready_with_no_image_and_the_result_names_the_stand_in(runner, tmp_path):
    steps = [*WORK, {"wait": "deployments/a", "for": "condition=Available"}]
    target = support.widgets(tmp_path, cluster={"node": "simulated"}, workloads={"pods": steps})
    result = runner.run(support.case(target, "write-conflict"))
    assert (result.verdict, result.cluster) == ("passed", "embedded+simulated-node"), result.message
    refused = runner.run(support.case(target, "registry-401"))
    assert refused.verdict == "inconclusive"
    assert "a simulated node pulls no image" in refused.message


def pods_under(runner, folder, fault):
    """The result, and the states that each pod went through."""
    steps = [*WORK, {"wait": "deployments/a", "for": "condition=Available"}, {"settle": "500ms"}]
    target = support.widgets(folder, cluster={"node": "simulated"}, workloads={"pods": steps})
    result = runner.run(support.case(target, fault))
    assert result.verdict == "passed", result.message
    history, states = support.saved(runner, result), {}
    for change in (c for c in history.of(Change) if c.resource == "pods"):
        state = change.object["status"]["phase"], READY(change.object)
        states.setdefault(change.uid, {}).setdefault(state, change.t)
    return history, list(states.values())


PENDING, UNREADY, RUNNING = ("Pending", False), ("Running", False), ("Running", True)


@pytest.mark.parametrize(
    ("fault", "states"),
    [("pod-slow", [PENDING, RUNNING]), ("pod-unready", [PENDING, UNREADY, RUNNING])],
)
def test_no_pod_is_ready_until_the_fault_ends(runner, tmp_path, fault, states):
    history, pods = pods_under(runner, tmp_path, {"inject": fault, "end": {"duration": "1s"}})
    assert [list(pod) for pod in pods] == [states] * 2
    assert min(pod[RUNNING] for pod in pods) > history.healed()


def test_a_running_pod_fails_and_is_replaced(runner, tmp_path):
    fault = {"inject": "pod-fail", "match": {"selector": "app=a"}, "end": {"count": 1}}
    _, pods = pods_under(runner, tmp_path, fault | {"start": {"step": 4}})
    assert sorted(list(pod)[-1] for pod in pods) == [("Failed", False), RUNNING, RUNNING]


def test_a_fault_on_pods_needs_the_simulated_node(runner):
    result = runner.run(support.case(what="pods-unready"))
    assert "needs pods, on `cluster: {node: simulated}`" in result.message


def test_a_claim_is_bound_grows_and_leaves_no_volume(runner, tmp_path):
    steps = yaml.safe_load("""
        - apply: widget.yaml
        - apply: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a},
                  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
        - {wait: pvc/a, for: "jsonpath={.status.phase}=Bound"}
        - {patch: pvc/a, with: {spec: {resources: {requests: {storage: 2Gi}}}}}
        - {wait: pvc/a, for: "jsonpath={.status.capacity.storage}=2Gi"}
        - delete: pvc/a
        - {wait: pv, for: delete}
    """)
    target = support.widgets(tmp_path, cluster={"node": "simulated"}, workloads={"claim": steps})
    result = runner.run(support.case(target))
    assert result.verdict == "passed", result.message


def test_without_a_scheduler_no_pod_is_placed(runner, tmp_path):
    cluster = {"node": "simulated", "without": ["scheduler"]}
    steps = [*WORK, {"wait": "pods", "for": "create"}, {"settle": "1s"}]
    target = support.widgets(tmp_path, cluster=cluster, workloads={"pods": steps})
    result = runner.run(support.case(target))
    pods = [c.object for c in support.saved(runner, result).standing() if c.resource == "pods"]
    assert [pod["spec"].get("nodeName") for pod in pods] == [None, None]


def test_a_target_that_is_an_image_is_refused(tmp_path):
    target = support.widgets(tmp_path, cluster={"node": "simulated"}, run={"image": "a.invalid/a"})
    with pytest.raises(BadInputError, match=r"cluster\.node: a simulated node runs no image"):
        targets.load(target)
