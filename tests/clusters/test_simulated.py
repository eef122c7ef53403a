"""The simulated node, and a cluster with no scheduler."""

import pytest
import yaml

from reconverge.base.errors import BadInputError
from reconverge.clusters.storage import VOLUMES
from reconverge.history.records import Change
from reconverge.kube import conditions
from reconverge.kube.resources import NODES, ZONE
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


@pytest.mark.slow
def test_a_deleted_pod_is_terminating_for_a_moment_and_gets_a_last_phase(runner, tmp_path):
    pod = {"apiVersion": "v1", "kind": "Pod", **POD, "metadata": {"name": "a"}}
    steps = [WORK[0], {"apply": pod}, {"wait": "pods/a", "for": "condition=Ready"}]
    steps += [{"delete": "pods/a"}, {"wait": "pods/a", "for": "delete"}]
    target = support.widgets(tmp_path, cluster={"node": "simulated"}, workloads={"pod": steps})
    changes = support.saved(runner, runner.run(support.case(target))).of(Change)
    first, *_, last = (c for c in changes if "deletionTimestamp" in c.object["metadata"])
    assert [c.object["status"]["phase"] for c in (first, last)] == ["Running", "Succeeded"]
    assert last.t - first.t > 0.1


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


@pytest.mark.slow
def test_volumes_obey_their_class_and_none_outlasts_the_trial(runner, tmp_path):
    steps = yaml.safe_load("""
        - apply: widget.yaml
        - apply: &class {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: kept},
                         provisioner: simulated.invalid, reclaimPolicy: Retain}
        - apply: {<<: *class, metadata: {name: other}, provisioner: other.invalid}
        - apply: &claim
            apiVersion: v1
            kind: PersistentVolumeClaim
            metadata: {name: other}
            spec: &spec {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}},
                         storageClassName: other}
        - apply: {<<: *claim, metadata: {name: kept}, spec: {<<: *spec, storageClassName: kept}}
        - {wait: pvc/kept, for: "jsonpath={.status.phase}=Bound"}
        - delete: pvc/kept
        - {wait: pv, for: "jsonpath={.status.phase}=Released"}
    """)
    target = support.widgets(tmp_path, cluster={"node": "simulated"}, workloads={"claim": steps})
    case = support.case(target)
    result = runner.run(case)
    assert result.verdict == "passed", result.message
    stored = [c for c in support.saved(runner, result).standing() if "volume" in c.resource]
    assert {change.resource: change.object["status"]["phase"] for change in stored} == {
        "persistentvolumeclaims": "Pending",
        "persistentvolumes": "Released",
    }
    assert runner.cluster_for(case).cluster.client.objects(VOLUMES) == []


@pytest.mark.slow
def test_a_job_that_ignores_disruptions_gets_over_an_eviction(runner, tmp_path):
    rule = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    template = {"spec": POD["spec"] | {"restartPolicy": "Never"}}
    spec = {"backoffLimit": 0, "podFailurePolicy": {"rules": [rule]}, "template": template}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"}, "spec": spec}
    steps = [WORK[0], {"apply": job}, {"wait": "jobs/a", "for": "condition=Complete"}]
    target = support.widgets(tmp_path, cluster={"node": "simulated"}, workloads={"job": steps})
    result = runner.run(support.case(target, {"inject": "pod-fail", "end": {"count": 1}}))
    assert result.verdict == "passed", result.message


def test_a_jobs_pod_runs_on_if_it_is_marked(runner, tmp_path):
    def job(name, **annotations):
        pod = {"metadata": {"annotations": annotations}}
        spec = {"template": pod | {"spec": POD["spec"] | {"restartPolicy": "Never"}}}
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}

    steps = [
        *WORK,
        {"apply": job("long", **{"reconverge/keep-running": "true"})},
        {"wait": "jobs/long", "for": "jsonpath={.status.ready}=1"},
        {"apply": job("short")},
        {"wait": "jobs/short", "for": "condition=Complete"},
        {"wait": "jobs/long", "for": "jsonpath={.status.active}=1", "timeout": "1s"},
    ]
    target = support.widgets(tmp_path, cluster={"node": "simulated"}, workloads={"jobs": steps})
    result = runner.run(support.case(target))
    assert result.verdict == "passed", result.message


def test_nodes_have_an_address_a_zone_and_the_release(runner, tmp_path):
    target = support.widgets(tmp_path, cluster={"node": "simulated"})
    cluster = runner.cluster_for(support.case(target)).cluster
    nodes = cluster.client.objects(NODES)
    assert len({node["status"]["addresses"][0]["address"] for node in nodes}) == 3
    assert len({node["metadata"]["labels"][ZONE] for node in nodes}) == 3
    versions = {node["status"]["nodeInfo"]["kubeletVersion"] for node in nodes}
    assert versions == {f"v{cluster.release}"}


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
