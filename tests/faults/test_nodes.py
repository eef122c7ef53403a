"""Each fault on nodes and pods does what a cluster does, and leaves the nodes as they were."""

import itertools

import pytest
import yaml

from reconverge.base.errors import BadInputError
from reconverge.history import timeline
from reconverge.history.records import Change, Hit
from reconverge.kube import conditions
from reconverge.kube.resources import NODES

import support

STEPS = yaml.safe_load("""
    - apply: widget.yaml
    - {wait: widgets/one, for: condition=Ready}
    - apply:
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec:
          serviceName: db
          selector: {matchLabels: {app: db}}
          template:
            metadata: {labels: {app: db}}
            spec: {containers: [{name: db, image: none.invalid/db}]}
    - {wait: statefulsets/db, for: "jsonpath={.status.readyReplicas}=1"}
""")
BUDGET = yaml.safe_load("""
    - apply: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db},
              spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}}
    - {wait: pdb/db, for: "jsonpath={.status.currentHealthy}=1"}
""")
BRIEFLY, ONCE = {"end": {"duration": "700ms"}}, {"end": {"count": 1}}
DONE = {"start": "done"}


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    workloads = {"db": STEPS, "budget": STEPS + BUDGET}
    folder = tmp_path_factory.mktemp("nodes")
    # `converges` keeps its usual time, in which Kubernetes' own controllers get to answer.
    contracts = [{"name": "no-duplicates", "watch_for": "300ms", "reason": "It has no timers."}]
    cluster = {"node": "simulated"}
    return support.widgets(folder, cluster=cluster, workloads=workloads, contracts=contracts)


def outline(node):
    status = node["status"]
    said = sorted(map(conditions.describe, status["conditions"]))
    return node["metadata"]["labels"], node["spec"], said, status["nodeInfo"], status["allocatable"]


def under(runner, target, *faults, workload="db", verdict="passed"):
    """The trial's history, once it is clear that the next trial gets the same nodes."""
    case = support.case(target, support.plan(*faults), workload=workload)
    cluster = runner.cluster_for(case).cluster
    before = list(map(outline, cluster.client.objects(NODES)))
    result = runner.run(case)
    assert result.verdict == verdict, result.message
    assert cluster.is_reusable
    assert list(map(outline, cluster.client.objects(NODES))) == before
    return support.saved(runner, result)


def lives_of(history, resource):
    return [life for life in history.lives.values() if life[0].resource == resource]


def said(life, kind):
    """Each state of one of an object's conditions, in order."""
    every = (c for change in life for c in conditions.conditions_of(change.object))
    states = (conditions.describe(condition) for condition in every if condition["type"] == kind)
    return [state.partition("=")[2] for state, _ in itertools.groupby(states)]


def test_a_drain_cordons_the_node_and_evicts_its_pod(runner, target):
    history = under(runner, target, {"inject": "node-drain"} | BRIEFLY)
    (node,), (old, _) = lives_of(history, "nodes"), lives_of(history, "pods")
    assert said(old, "DisruptionTarget") == ["True EvictionByEvictionAPI"]
    cordons = (change.object["spec"].get("unschedulable") for change in node)
    assert [state for state, _ in itertools.groupby(cordons)] == [None, True, None]
    assert f"nodes/{node[0].identity[2]} has pods/db-0 evicted" in timeline.render(history)


@pytest.mark.slow
def test_a_drain_spares_a_pod_that_its_budget_protects(runner, target):
    history = under(runner, target, {"inject": "node-drain"} | BRIEFLY, workload="budget")
    assert len(lives_of(history, "pods")) == 1
    assert "whose disruption budget allows no eviction" in timeline.render(history)


@pytest.mark.slow
def test_an_eviction_that_a_budget_refuses_is_no_hit(runner, target):
    fault = {"inject": "pod-evict"} | ONCE | DONE
    assert not under(runner, target, fault, workload="budget", verdict="inconclusive").of(Hit)


@pytest.mark.slow
def test_a_silent_node_is_unknown_and_tainted_and_its_pod_is_not_ready(runner, target):
    history = under(runner, target, {"inject": "node-silent"} | BRIEFLY)
    (node,), (pod,) = lives_of(history, "nodes"), lives_of(history, "pods")
    ready = "True KubeletReady"
    assert said(node, "Ready") == [ready, "Unknown NodeStatusUnknown", ready]
    taints = {(t["key"], t["effect"]) for c in node for t in c.object["spec"].get("taints", ())}
    assert taints == {("node.kubernetes.io/unreachable", e) for e in ("NoSchedule", "NoExecute")}
    assert said(pod, "Ready")[-3:] == ["True", "False", "True"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("faults", "reason"),
    [
        ([{"inject": "node-silent", "evicts": True} | BRIEFLY], "DeletionByTaintManager"),
        (
            [{"inject": "pod-stuck"} | BRIEFLY, {"inject": "pod-evict"} | ONCE | DONE],
            "EvictionByEvictionAPI",
        ),
    ],
)
def test_a_pod_is_terminating_until_the_fault_ends(runner, target, faults, reason):
    history = under(runner, target, *faults)
    old, _ = lives_of(history, "pods")
    assert said(old, "DisruptionTarget") == [f"True {reason}"]
    assert old[-1].t > history.firings()[0].hits[0] + 0.7


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "restarts", "reason", "addresses"),
    [("node-reboot", 1, "Unknown", 2), ("pod-restart", 2, "OOMKilled", 1)],
)
def test_a_container_restarts_in_its_pod(runner, target, *, fault, restarts, reason, addresses):
    (pod,) = lives_of(under(runner, target, {"inject": fault} | BRIEFLY | DONE), "pods")
    (container,) = pod[-1].object["status"]["containerStatuses"]
    assert container["restartCount"] == restarts
    assert container["lastState"]["terminated"]["reason"] == reason
    assert len({change.object["status"].get("podIP") for change in pod} - {None}) == addresses


@pytest.mark.slow
def test_the_pod_of_a_deleted_node_lingers_and_is_collected(runner, target):
    history = under(runner, target, {"inject": "node-delete"})
    (gone, new), (old, _) = lives_of(history, "nodes"), lives_of(history, "pods")
    assert (gone[-1].event, gone[0].identity) == ("DELETED", new[0].identity)
    assert said(old, "DisruptionTarget") == ["True DeletionByPodGC"]
    assert old[-1].t > gone[-1].t + 3


@pytest.mark.slow
@pytest.mark.parametrize("phase", ["Failed", "Succeeded"])
def test_a_pod_ends_in_a_shutdown(runner, target, phase):
    history = under(runner, target, {"inject": "pod-shutdown", "phase": phase} | ONCE | DONE)
    old, _ = lives_of(history, "pods")
    status = old[-1].object["status"]
    assert (status["phase"], status["reason"]) == (phase, "Terminated")
    assert said(old, "DisruptionTarget") == ["True TerminationByKubelet"]


@pytest.mark.slow
def test_the_scheduler_finds_no_node_until_the_fault_ends(runner, target):
    (pod,) = lives_of(under(runner, target, {"inject": "pod-unschedulable"} | BRIEFLY), "pods")
    assert said(pod, "PodScheduled") == ["False Unschedulable", "True"]


@pytest.mark.slow
def test_a_node_fault_that_finds_no_pod_does_nothing_and_is_no_pass(runner, target):
    fault = {"inject": "node-reboot", "start": {"step": 1}} | BRIEFLY
    history = under(runner, target, fault, verdict="inconclusive")
    assert [change for change in history.of(Change) if change.resource == "nodes"] == []


@pytest.mark.slow
def test_a_node_that_never_came_back_is_back_for_the_next_trial(runner, target):
    history = under(
        runner, target, {"inject": "node-silent", "end": "never"}, verdict="inconclusive"
    )
    (node,) = lives_of(history, "nodes")
    assert said(node, "Ready")[-1] == "Unknown NodeStatusUnknown"


@pytest.mark.slow
def test_a_node_that_was_found_silent_with_no_fault_reports_again(runner, target):
    cluster = runner.cluster_for(support.case(target)).cluster
    unknown = {"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}
    path = NODES.path("", "simulated-1", "status")
    cluster.observer.catch_up(
        NODES, cluster.client.patch(path, {"status": {"conditions": [unknown]}})
    )
    is_ready = conditions.parse("condition=Ready")
    cluster.observer.wait(lambda: all(map(is_ready, cluster.observer.objects("nodes"))), "Ready")
    assert len(cluster.client.get(path)["status"]["conditions"]) == 4


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"inject": "node-drain"} | ONCE, "takes no `count`"),
        ({"inject": "pod-unschedulable"} | ONCE, "has no `count`"),
        ({"inject": "node-delete"} | BRIEFLY, "Remove `end`"),
    ],
)
def test_an_end_that_could_never_come_is_refused(fault, words):
    with pytest.raises(BadInputError, match=words):
        support.plan(fault)
