"""What the simulated node reports of its pods, apart from what kwok does.

kwok starts a pod only once it has a `startTime`, which is set here. So a fault can step in first.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from reconverge.clusters.observer import Observer
from reconverge.faults.fault import PodState
from reconverge.kube.client import Client, absent_is_fine
from reconverge.kube.resources import PODS, Object, ref_of
from reconverge.sandbox import addresses

ACCEPTED = {"key": ".status.startTime", "operator": "Exists"}
"""What kwok's stage for starting a pod must ask as well."""
_EVICTED = {"reason": "Evicted", "message": "The node was low on resource: memory."}


class SimulatedPods:
    def __init__(self, client: Client, observer: Observer) -> None:
        self._client = client
        self._observer = observer
        self._is_taken: Callable[[Object], bool] = lambda _: False
        self._numbers = itertools.cycle(range(2, 255))

    @contextlib.contextmanager
    def asking(self, is_taken: Callable[[Object], bool]) -> Iterator[None]:
        """Start only the pods that `is_taken` turns down."""
        before, self._is_taken = self._is_taken, is_taken
        try:
            yield
        finally:
            self._is_taken = before

    def accept(self, pod: Object) -> None:
        """For a pod that has just been placed."""
        if not self._is_taken(pod):
            self.report(pod, "starting")

    def report(self, pod: Object, state: PodState) -> bool:
        """Write a pod's status as a kubelet would. Return False if the pod has ended."""
        namespace, name = ref_of(pod)
        now = self._observer.get(PODS.key, name, namespace)
        if not now or now["metadata"]["uid"] != pod["metadata"]["uid"] or _has_ended(now):
            return False
        moment = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        status: Object = {"startTime": now["status"].get("startTime", moment)}
        if state != "starting":
            address = now["status"].get("podIP") or addresses.unready_pod(next(self._numbers))
            status |= {"podIP": address, **_status(now, state, status["startTime"], moment)}
        with absent_is_fine():
            path, kind = PODS.path(namespace, name, "status"), "strategic-merge-patch+json"
            stored = self._client.call(
                "PATCH", path, {"status": status}, kind=f"application/{kind}"
            )
            self._observer.catch_up(PODS, stored)
            return True
        return False


def _has_ended(pod: Object) -> bool:
    return "deletionTimestamp" in pod["metadata"] or pod["status"]["phase"] in (
        "Succeeded",
        "Failed",
    )


def _status(pod: Object, state: PodState, began: str, moment: str) -> Object:
    """With the fields that kwok gives a pod, so that one that has healed is like any other."""
    ready, failed, spec = state == "ready", state == "failed", pod["spec"]
    span = {"startedAt": began, "finishedAt": moment}
    running = {"running": {"startedAt": began}}
    killed = {"terminated": {"exitCode": 137, "reason": "Error", **span}}
    done = {"terminated": {"exitCode": 0, "reason": "Completed", **span}}

    def of(container: Object, *, is_init: bool) -> Object:
        own = {"name": container["name"], "image": container["image"], "restartCount": 0}
        if is_init and container.get("restartPolicy") != "Always":
            return own | {"ready": True, "state": done}
        own |= {"started": not failed} if is_init else {}
        return own | {"ready": ready, "state": killed if failed else running}

    gates = [gate["conditionType"] for gate in spec.get("readinessGates", ())]
    holds = dict.fromkeys(("Initialized", *gates), True) | {
        "ContainersReady": ready,
        "Ready": ready,
    }
    return {
        "phase": "Failed" if failed else "Running",
        **(_EVICTED if failed else {}),
        "conditions": [
            {"type": kind, "status": str(status), "lastTransitionTime": moment}
            for kind, status in holds.items()
        ],
        "containerStatuses": [of(container, is_init=False) for container in spec["containers"]],
        "initContainerStatuses": [
            of(container, is_init=True) for container in spec.get("initContainers", ())
        ],
    }
