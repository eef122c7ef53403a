"""Questions about a Pod object."""

import json
import re

from reconverge.kube import conditions
from reconverge.kube.resources import Object

UNREACHABLE = "node.kubernetes.io/unreachable"
"""The taint of a node that has gone silent."""
OF_A_PROCESS = "reconverge/process"
"""The label of a Pod that stands for one of the target's processes, and runs no container."""
OF_A_COMPONENT = "reconverge/component"
"""The label of a Pod in which a part of the target itself runs."""


def is_the_targets_own(pod: Object) -> bool:
    return is_of_a_process(pod) or OF_A_COMPONENT in (pod["metadata"].get("labels") or {})


def is_of_a_process(obj: Object) -> bool:
    return OF_A_PROCESS in (obj["metadata"].get("labels") or {})


def downward(pod: Object, path: str) -> str:
    """What a kubelet gives for a `fieldRef`. A label or an annotation that is missing is empty."""
    if found := re.fullmatch(r"metadata\.(\w+)\[['\"](.*)['\"]\]", path):
        return str((pod["metadata"].get(found[1]) or {}).get(found[2], ""))
    part, _, key = path.partition(".")
    value = (pod.get(part) or {}).get(key) or ""
    if isinstance(value, dict):
        return "\n".join(f"{name}={json.dumps(text)}" for name, text in sorted(value.items()))
    return ",".join(entry["ip"] for entry in value) if isinstance(value, list) else str(value)


def node_of(pod: Object) -> str:
    return str((pod.get("spec") or {}).get("nodeName", ""))


def is_on_a_worker(pod: Object) -> bool:
    """By the name that kind gives to such a node."""
    return node_of(pod).rstrip("0123456789").endswith("-worker")


def phase_of(pod: Object) -> str:
    return str((pod.get("status") or {}).get("phase", ""))


def address_of(pod: Object) -> str:
    return str((pod.get("status") or {}).get("podIP", ""))


def running_containers(pod: Object) -> dict[str, str]:
    """The ID of each, as its runtime knows it, by its name."""
    status = pod.get("status") or {}
    every = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    running = (container for container in every if "running" in container["state"])
    return {own["name"]: own.get("containerID", "").rpartition("/")[2] for own in running}


def claims_of(pod: Object) -> list[str]:
    sources = (volume.get("persistentVolumeClaim") for volume in pod["spec"].get("volumes") or ())
    return [source["claimName"] for source in sources if source]


def is_terminating(pod: Object) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def is_running(pod: Object) -> bool:
    return phase_of(pod) == "Running" and not is_terminating(pod)


def has_ended(pod: Object) -> bool:
    return phase_of(pod) in ("Succeeded", "Failed")


def is_a_daemon(pod: Object) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", ()))


def outstays_silence(pod: Object) -> bool:
    """Whether it would stay on a silent node for good."""
    return any(
        toleration.get("key", "") in ("", UNREACHABLE)
        and toleration.get("effect", "") in ("", "NoExecute")
        and "tolerationSeconds" not in toleration
        for toleration in pod["spec"].get("tolerations", ())
    )


def why_unschedulable(pod: Object) -> str:
    """The scheduler's words, if it has found no node for the pod."""
    for condition in conditions.conditions_of(pod):
        if (condition.get("type"), condition.get("reason")) == ("PodScheduled", "Unschedulable"):
            return str(condition.get("message", "Unschedulable"))
    return ""
