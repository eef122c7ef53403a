"""The Deployment, ReplicaSet and Pod of a process, for an operator that looks its own up.

Kubernetes must neither start nor remove any of them. So the workload and the ReplicaSet have no
replicas, no scheduler takes the Pod, and no owner is the controller of what it owns.
"""

import contextlib
from dataclasses import dataclass

from reconverge.clusters.cluster import Cluster
from reconverge.kube import pods
from reconverge.kube.client import RefusedError
from reconverge.kube.resources import PODS, Object
from reconverge.targets.deployment import Deployment
from reconverge.trial.environment.trial_objects import TrialObjects

_NODE = "node"
_NO_SCHEDULER = "reconverge-process"
_LONGEST_STEM = 50
_READY = ("PodScheduled", "Initialized", "ContainersReady", "Ready")


@dataclass
class OwnObjects:
    cluster: Cluster
    objects: TrialObjects

    def store(self, deployed: Deployment, component: str, instance: int, address: str) -> Object:
        """Return the Pod as its kubelet would see it, even if it could not be stored."""
        # A StatefulSet would adopt a pod that had its name and a number.
        stem = f"{component[:_LONGEST_STEM]}-process"
        labels = (deployed.pod_metadata.get("labels") or {}) | {pods.OF_A_PROCESS: "true"}
        meta = {"name": f"{stem}-{instance}", "namespace": deployed.namespace, "labels": labels}
        meta["annotations"] = deployed.pod_metadata.get("annotations") or {}
        spec = deployed.pod | {"serviceAccountName": deployed.account}
        spec |= {"schedulerName": _NO_SCHEDULER, "nodeName": ""}
        pod: Object = {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec}
        status = _running_at(address)
        if self.cluster.is_ours:
            self.objects.await_account(deployed.namespace)
            # A process runs from a manifest that the API server refuses, as one with no image.
            with contextlib.suppress(RefusedError):
                pod = self._stored(pod, self._owners(deployed, stem), status)
        return pod | {"spec": pod["spec"] | {"nodeName": _NODE}, "status": status}

    def _stored(self, pod: Object, owners: list[Object], status: Object) -> Object:
        meta = pod["metadata"]
        # After an upgrade it is still there, and holds any lock that is for life.
        if found := self.cluster.observer.get(PODS.key, meta["name"], meta["namespace"]):
            return found
        (stored,) = self.objects.apply([pod | {"metadata": meta | {"ownerReferences": owners}}])
        self.objects.patch(f"pods/{meta['name']}", meta["namespace"], {"status": status}, "status")
        return stored

    def _owners(self, deployed: Deployment, name: str) -> list[Object]:
        """Store what would own the Pod, and return the references to the nearest."""
        manifest = deployed.manifest
        if manifest["kind"] == "DaemonSet":
            return []
        (owner,) = self.objects.apply([manifest | {"spec": manifest["spec"] | {"replicas": 0}}])
        if manifest["kind"] == "Deployment":
            # With labels of its own, the Deployment does not adopt it, nor it the Pod.
            labels = {pods.OF_A_PROCESS: name}
            meta = {"name": name, "namespace": deployed.namespace, "labels": labels}
            template = {"metadata": {"labels": labels}, "spec": deployed.pod}
            replica_set = {
                "apiVersion": "apps/v1",
                "kind": "ReplicaSet",
                "metadata": meta | {"ownerReferences": [_reference_to(owner)]},
                "spec": {"replicas": 0, "selector": {"matchLabels": labels}, "template": template},
            }
            (owner,) = self.objects.apply([replica_set])
        return [_reference_to(owner)]


def _reference_to(owner: Object) -> Object:
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    return reference | {key: owner["metadata"][key] for key in ("name", "uid")}


def _running_at(address: str) -> Object:
    addresses = [{"ip": address}]
    return {
        "phase": "Running",
        "conditions": [{"type": kind, "status": "True"} for kind in _READY],
        "podIP": address,
        "podIPs": addresses,
        "hostIP": address,
        "hostIPs": addresses,
    }
