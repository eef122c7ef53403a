"""What faults do to the simulated nodes, and how that is undone.

Kubernetes takes 50 s to find a node silent, five minutes to evict its pods, and up to a minute to
collect those of a deleted node. So its controllers' writes are made here, at once.
"""

import copy
import threading
import uuid
from collections.abc import Callable
from http import HTTPStatus

from reconverge.clusters.observer import Observer
from reconverge.clusters.simulated_pods import SimulatedPods
from reconverge.clusters.simulated_status import StatusDraft, timestamp
from reconverge.faults.node_controls import Eviction
from reconverge.kube import conditions
from reconverge.kube.client import Client, RefusedError, absent_is_fine
from reconverge.kube.pods import UNREACHABLE, has_ended, is_terminating, outstays_silence
from reconverge.kube.resources import NODES, Object, Resource

_LEASES = Resource("coordination.k8s.io", "v1", "leases", "Lease", namespaced=True)
_CORDONED = "node.kubernetes.io/unschedulable"
_UNKNOWN = {
    "status": "Unknown",
    "reason": "NodeStatusUnknown",
    "message": "Kubelet stopped posting node status.",
}
_READY = conditions.parse("condition=Ready")


class SimulatedOutages:
    def __init__(self, client: Client, observer: Observer, pods: SimulatedPods) -> None:
        self._client = client
        self._observer = observer
        self._pods = pods
        # A fault's thread may still be at work when its trial is cleared away.
        self._lock = threading.RLock()
        self._silent: dict[str, list[Object]] = {}
        """By node, the conditions that it had."""
        self._boot_ids: dict[str, str] = {}
        self._cordoned: set[str] = set()
        self._deleted: dict[str, Object] = {}
        self._room: dict[str, str] = {}
        """By node, how many pods it had room for."""

    def undo_all(self) -> None:
        with self._lock:
            for name in list(self._deleted):
                self.replace(name)
            for name in list(self._silent):
                self.wake(name, has_rebooted=False)
            for name in list(self._cordoned):
                self.uncordon(name)
            self.make_room()
            while self._boot_ids:
                name, boot_id = self._boot_ids.popitem()
                self._patch_status(name, {"nodeInfo": {"bootID": boot_id}})

    def pods_on(self, name: str) -> list[Object]:
        return [pod for pod in self._pods.on(name) if not (has_ended(pod) or is_terminating(pod))]

    def silence(self, name: str) -> None:
        def lose_touch(node: Object) -> None:
            self._silent.setdefault(name, copy.deepcopy(node["status"]["conditions"]))
            for condition in node["status"]["conditions"]:
                if condition.get("reason", "").startswith("Kubelet"):
                    condition.update(_UNKNOWN, lastTransitionTime=timestamp())

        def taint(node: Object) -> None:
            _set_taints(node, UNREACHABLE, "NoSchedule", "NoExecute")

        with self._lock:
            self._pods.lose_kubelet(name)
            self._edit(name, lose_touch, "status")
            self._edit(name, taint)
            for pod in self._pods.on(name):
                self._pods.update(pod, StatusDraft.mark_unreachable)

    def delete_intolerant_pods(self, name: str) -> list[Object]:
        said = "DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint"
        with self._lock:
            doomed = [pod for pod in self.pods_on(name) if not outstays_silence(pod)]
            for pod in doomed:
                self._pods.update(pod, lambda draft: draft.mark_disrupted(*said))
                self._pods.delete(pod)
        return doomed

    def wake(self, name: str, *, has_rebooted: bool) -> None:
        def report(node: Object) -> None:
            now = {"lastHeartbeatTime": timestamp(), "lastTransitionTime": timestamp()}
            had = {condition["type"]: condition for condition in self._silent.get(name, ())}
            for condition in node["status"]["conditions"]:
                if condition.get("reason") == _UNKNOWN["reason"] and condition["type"] in had:
                    condition.update(had[condition["type"]] | now)
            if has_rebooted:
                self._boot_ids.setdefault(name, node["status"]["nodeInfo"]["bootID"])
                node["status"]["nodeInfo"]["bootID"] = str(uuid.uuid4())

        with self._lock:
            self._edit(name, report, "status")
            self._edit(name, lambda node: _set_taints(node, UNREACHABLE))
            self._silent.pop(name, None)
            self._pods.regain_kubelet(name, has_rebooted=has_rebooted)

    def report_again(self, seen: Object) -> None:
        """For a node that was found silent with no fault, as after the machine has slept."""

        def is_current(condition: Object) -> bool:
            return condition.get("reason") != _UNKNOWN["reason"]

        def forget(node: Object) -> None:
            # kwok's stage then writes them as for a new node.
            node["status"]["conditions"] = [*filter(is_current, conditions.conditions_of(node))]

        name = seen["metadata"]["name"]
        if not all(map(is_current, conditions.conditions_of(seen))):
            with self._lock:
                if name not in self._silent:
                    self._edit(name, forget, "status")

    def cordon(self, name: str) -> None:
        def close(node: Object) -> None:
            # One that somebody else has cordoned stays so afterwards.
            if not node["spec"].get("unschedulable"):
                self._cordoned.add(name)
            node["spec"]["unschedulable"] = True

        with self._lock:
            self._edit(name, close)

    def evict(self, pod: Object) -> Eviction:
        return self._pods.evict(pod)

    def uncordon(self, name: str) -> None:
        def reopen(node: Object) -> None:
            node["spec"].pop("unschedulable", None)
            _set_taints(node, _CORDONED)

        with self._lock:
            if name in self._cordoned:
                self._edit(name, reopen)
                self._cordoned.remove(name)

    def delete(self, name: str) -> None:
        with self._lock:
            self._deleted[name] = self._client.call("GET", NODES.path(name=name))
            self._pods.lose_kubelet(name)
            self._client.remove(NODES, "", name)
            self._observer.wait(lambda: not self._observer.get(NODES.key, name), f"{name} to go")

    def replace(self, name: str) -> None:
        with self._lock:
            if not (old := self._deleted.pop(name, None)):
                return
            for pod in self._pods.on(name):
                self._pods.update(pod, StatusDraft.mark_orphaned)
                self._pods.delete(pod, gracePeriodSeconds=0)
            # kwok would hold on to the old Lease, until the garbage collector takes that away.
            self._client.remove(_LEASES, "kube-node-lease", name)
            kept = ("name", "labels", "annotations")
            meta = {key: value for key, value in old["metadata"].items() if key in kept}
            status = {key: value for key, value in old["status"].items() if key != "conditions"}
            self._client.call("POST", NODES.path(), old | {"metadata": meta, "status": status})
            self._observer.wait(
                lambda: (node := self._observer.get(NODES.key, name)) and _READY(node),
                f"the new {name} to be Ready",
            )
            self._pods.regain_kubelet(name, has_rebooted=False)

    def fill_up(self) -> None:
        with self._lock:
            for node in self._observer.objects(NODES.key):
                name = node["metadata"]["name"]
                self._room.setdefault(name, node["status"].get("allocatable", {}).get("pods", "0"))
                self._patch_status(name, {"allocatable": {"pods": "0"}})

    def make_room(self) -> None:
        with self._lock:
            while self._room:
                name, room = self._room.popitem()
                if name in self._deleted:
                    self._deleted[name]["status"]["allocatable"]["pods"] = room
                self._patch_status(name, {"allocatable": {"pods": room}})

    def _patch_status(self, name: str, status: Object) -> None:
        with absent_is_fine():
            stored = self._client.patch(NODES.path("", name, "status"), {"status": status})
            self._observer.catch_up(NODES, stored)

    def _edit(self, name: str, change: Callable[[Object], None], subresource: str = "") -> None:
        """The node lifecycle controller writes the same lists, so a write may conflict."""
        while node := self._client.get(NODES.path(name=name)):
            change(node)
            try:
                stored = self._client.call("PUT", NODES.path("", name, subresource), node)
            except RefusedError as error:
                if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                    raise
            else:
                self._observer.catch_up(NODES, stored)
                return


def _set_taints(node: Object, key: str, *effects: str) -> None:
    others = [taint for taint in node["spec"].get("taints", ()) if taint["key"] != key]
    ours = [{"key": key, "effect": effect, "timeAdded": timestamp()} for effect in effects]
    node["spec"]["taints"] = others + ours
