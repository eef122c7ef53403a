"""The simulated node reports of its pods what the real one does."""

import shutil
from pathlib import Path

import pytest
import yaml

from reconverge.history.records import Change

import support

STEPS = """
- apply: widget.yaml
- apply: &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: server}
    spec:
      initContainers:
        - &task {name: task, image: "{registry}/exiting:1", args: [now]}
        - {name: sidecar, image: "{registry}/exiting:1", restartPolicy: Always}
      containers: [&server {name: server, image: "{registry}/exiting:1", ports: [containerPort: 1]}]
- apply: {<<: *pod, metadata: {name: task}, spec: {restartPolicy: Never, containers: [*task]}}
- apply: {<<: *pod, metadata: {name: once}, spec: {restartPolicy: Never, containers: [*server]}}
- apply: {<<: *pod, metadata: {name: host}, spec: {hostNetwork: true, containers: [*server]}}
- apply:
    <<: *pod
    metadata: {name: gated}
    spec: {readinessGates: [conditionType: example.test/open], containers: [*server]}
- {wait: pods/server, for: condition=Ready}
- {wait: pods/once, for: condition=Ready}
- {wait: pods/host, for: condition=Ready}
- {wait: pods/task, for: "jsonpath={.status.phase}=Succeeded"}
- wait: pods/gated
  for: jsonpath={.status.conditions[?(@.type=="Ready")].reason}=ReadinessGatesNotReady
- run: [kubectl, patch, pod, gated, --subresource=status, -p,
        '{"status": {"conditions": [{"type": "example.test/open", "status": "True"}]}}']
- {wait: pods/gated, for: condition=Ready}
- delete: pods/server
- {wait: pods/server, for: delete}
"""


def outline(pod):
    """Without times, IDs and the addresses themselves."""
    status = pod["status"]
    containers = [*status.get("initContainerStatuses", ()), *status["containerStatuses"]]
    return {
        "phase": status["phase"],
        "addresses": [key for key in ("hostIP", "hostIPs", "podIP", "podIPs") if key in status],
        "is on the host": status.get("podIP") == status["hostIP"],
        "conditions": {
            entry["type"]: (entry["status"], entry.get("reason"), entry.get("message"))
            for entry in status["conditions"]
        },
        "containers": {
            entry["name"]: (
                entry["ready"],
                entry["started"],
                entry["restartCount"],
                kind,
                state.get("exitCode"),
                state.get("reason"),
            )
            for entry in containers
            for kind, state in entry["state"].items()
        },
    }


def reports(runner, folder, node):
    """The outline of each pod as it last was, and of the two that had another state before."""
    shutil.copytree(Path(__file__).with_name("exiting"), folder / "exiting")
    target = support.widgets(
        folder,
        cluster={"node": node},
        versions={"sound": {"go": ["./controller", "./exiting"]}},
        images={"exiting:1": {"programs": ["exiting"]}},
        workloads={"pods": yaml.safe_load(STEPS)},
    )
    result = runner.run(support.case(target))
    assert result.verdict == "passed", result.message
    found = {}
    for change in support.saved(runner, result).of(Change):
        if change.resource == "pods" and "containerStatuses" in change.object["status"]:
            name, now = change.identity[2], outline(change.object)
            found[name] = now
            if now["conditions"]["Ready"][0] == "True":
                found.setdefault(f"{name}, when first Ready", now)
            if now["conditions"]["Ready"][1] == "ReadinessGatesNotReady":
                found.setdefault(f"{name}, behind its gate", now)
    # A real task may be over before its kubelet has seen it run.
    found.pop("task, when first Ready", None)
    return found


@pytest.mark.slow
@pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs a real node")
def test_the_same_pods_look_the_same_on_both_nodes(runner, tmp_path):
    real = reports(runner, tmp_path / "real", True)
    assert (real["server"]["phase"], real["task"]["phase"]) == ("Succeeded", "Succeeded")
    assert reports(runner, tmp_path / "simulated", "simulated") == real
