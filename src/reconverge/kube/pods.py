"""Questions about a Pod object."""

from reconverge.kube import conditions
from reconverge.kube.resources import Object

UNREACHABLE = "node.kubernetes.io/unreachable"
"""The taint of a node that has gone silent."""


def node_of(pod: Object) -> str:
    return str((pod.get("spec") or {}).get("nodeName", ""))


def phase_of(pod: Object) -> str:
    return str((pod.get("status") or {}).get("phase", ""))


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
