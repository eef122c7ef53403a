"""The Node objects of the simulated node. kwok's stage gives them their conditions."""

import uuid

from reconverge.base import machine
from reconverge.kube.resources import ZONE, Object
from reconverge.sandbox import addresses

# Three, so that pods which must be on different nodes, or in different zones, can be scheduled.
_ZONES = {"simulated-1": "zone-a", "simulated-2": "zone-b", "simulated-3": "zone-c"}
_KUBELET_PORT = 10250


def manifests(release: str) -> list[Object]:
    return [_manifest(name, number, release) for number, name in enumerate(_ZONES, 1)]


def _manifest(name: str, number: int, release: str) -> Object:
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": machine.architecture(),
        "topology.kubernetes.io/region": "simulated",
        ZONE: _ZONES[name],
    }
    status = {
        "addresses": [
            {"type": "InternalIP", "address": f"{addresses.SIMULATED_NODES}{number}"},
            {"type": "Hostname", "address": name},
        ],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": _KUBELET_PORT}},
        "nodeInfo": {
            "architecture": machine.architecture(),
            "operatingSystem": "linux",
            "kubeletVersion": f"v{release}",
            # The same in every cluster, as their trials are compared with one another.
            "bootID": str(uuid.uuid5(uuid.NAMESPACE_DNS, name)),
        },
    }
    meta = {"name": name, "labels": labels}
    return {"apiVersion": "v1", "kind": "Node", "metadata": meta, "status": status}
