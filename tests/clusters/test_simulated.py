"""The simulated node, and a cluster with no scheduler."""

import pytest

from reconverge.base.errors import BadInputError
from reconverge.targets import target as targets

import support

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
