"""A default storage class, whose claims get a folder on the node, or on a simulated one nothing.

The usual provisioner for that starts a pod for each volume, which takes seconds and an image.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Protocol

from reconverge.base.errors import HarnessError
from reconverge.clusters.chores import Chores
from reconverge.clusters.observer import Observer
from reconverge.history.records import Change
from reconverge.kube.client import Client, absent_is_fine
from reconverge.kube.resources import Object, Resource, ref_of

CLAIMS = Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim", True)
VOLUMES = Resource("", "v1", "persistentvolumes", "PersistentVolume", False)
_CLASSES = Resource("storage.k8s.io", "v1", "storageclasses", "StorageClass", False)
_IS_DEFAULT = "storageclass.kubernetes.io/is-default-class"
# With this annotation, Kubernetes asks a driver for a volume.
_WANTED = "volume.kubernetes.io/storage-provisioner"
# With this one, it leaves the deletion of a volume to the driver.
_MADE_BY = "pv.kubernetes.io/provisioned-by"
# With this one, the scheduler says where the claim's first pod will run.
_NODE = "volume.kubernetes.io/selected-node"


class Disks(Protocol):
    """Where volumes are kept."""

    driver: str
    binding: str
    """The `volumeBindingMode` of their class."""

    def make(self, uid: str, node: str) -> Object:
        """For the claim with this UID. Return the part of a volume's spec that says where it is."""

    def wipe(self, volume: Object) -> None: ...


class SimulatedDisks:
    driver = "simulated.invalid"
    binding = "Immediate"

    def make(self, uid: str, node: str) -> Object:
        return {"csi": {"driver": self.driver, "volumeHandle": uid}}

    def wipe(self, volume: Object) -> None:
        """They hold nothing."""


class NodeFolders:
    driver = "folders.invalid"

    def __init__(self, on_node: Callable[..., None], workers: Sequence[str] = ()) -> None:
        self._on_node = on_node
        self._workers = workers
        self.binding = "WaitForFirstConsumer" if workers else "Immediate"

    def make(self, uid: str, node: str) -> Object:
        path = f"/var/lib/reconverge-volumes/{uid}"
        self._on_node(node, "mkdir", "-p", "-m", "777", path)
        place: Object = {"hostPath": {"path": path, "type": "Directory"}}
        if node:
            there = {"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}
            terms = [{"matchExpressions": [there]}]
            place["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        return place

    def wipe(self, volume: Object) -> None:
        for node in self._workers or [""]:
            # A container that is being killed may still write there. The rest goes with the node.
            with contextlib.suppress(HarnessError):
                self._on_node(node, "rm", "-rf", volume["spec"]["hostPath"]["path"])


def lacks_a_provisioner(observer: Observer) -> bool:
    """Whether no class is served by anybody else. A kept cluster may have our class already."""
    return all(obj["provisioner"] == NodeFolders.driver for obj in observer.objects(_CLASSES.key))


class Storage:
    def __init__(self, client: Client, observer: Observer, disks: Disks, chores: Chores) -> None:
        self._client = client
        self._observer = observer
        self._disks = disks
        self._chores = chores

    def see(self, change: Change, before: Object | None) -> None:
        """For the observer."""
        work = {CLAIMS.key: self._serve, VOLUMES.key: self._reclaim}.get(change.resource)
        if work and change.event != "DELETED":
            self._chores.later(functools.partial(work, change.object))

    def install(self) -> None:
        default = {_IS_DEFAULT: "true"}
        self._client.apply(
            _CLASSES,
            {
                "apiVersion": _CLASSES.api_version,
                "kind": _CLASSES.kind,
                "metadata": {"name": "standard", "annotations": default},
                "provisioner": self._disks.driver,
                "volumeBindingMode": self._disks.binding,
                "allowVolumeExpansion": True,
            },
        )

    def _serve(self, claim: Object) -> None:
        """Make the volume that a claim waits for, or grow the one that it has."""
        if claim["status"].get("phase") == "Bound":
            self._grow(claim)
        elif claim["metadata"].get("annotations", {}).get(_WANTED) == self._disks.driver:
            self._provide(claim)

    def _reclaim(self, volume: Object) -> None:
        is_released = volume["status"].get("phase") == "Released"
        policy = volume["spec"]["persistentVolumeReclaimPolicy"]
        if self._is_ours(volume) and is_released and policy == "Delete":
            self._remove(volume)

    def _remove(self, volume: Object) -> None:
        self._client.remove(VOLUMES, *ref_of(volume))
        self._disks.wipe(volume)

    def remove_unclaimed(self) -> None:
        """After a trial, since the next one must not find the volumes that this one retained."""
        if volumes := list(filter(self._is_ours, self._observer.objects(VOLUMES.key))):
            claims = {claim["metadata"]["uid"] for claim in self._client.objects(CLAIMS)}
            for volume in volumes:
                is_provided = _MADE_BY in volume["metadata"].get("annotations", {})
                if is_provided and volume["spec"].get("claimRef", {}).get("uid") not in claims:
                    self._remove(volume)

    def _provide(self, claim: Object) -> None:
        meta, spec = claim["metadata"], claim["spec"]
        name = f"pvc-{meta['uid']}"
        if spec.get("volumeName") or self._observer.get(VOLUMES.key, name):
            return
        class_name = spec.get("storageClassName", "")
        if not (its_class := self._client.get(_CLASSES.path(name=class_name))):
            return
        volume = {
            "apiVersion": VOLUMES.api_version,
            "kind": VOLUMES.kind,
            "metadata": {"name": name, "annotations": {_MADE_BY: self._disks.driver}},
            "spec": {
                **{key: spec[key] for key in ("accessModes", "storageClassName", "volumeMode")},
                "capacity": _size_of(claim),
                "claimRef": {key: meta[key] for key in ("namespace", "name", "uid")},
                **self._disks.make(meta["uid"], meta["annotations"].get(_NODE, "")),
                "persistentVolumeReclaimPolicy": its_class["reclaimPolicy"],
            },
        }
        self._observer.catch_up(VOLUMES, self._client.call("POST", VOLUMES.path(), volume))

    def _grow(self, claim: Object) -> None:
        volume, size = self._observer.get(VOLUMES.key, claim["spec"]["volumeName"]), _size_of(claim)
        if not volume or not self._is_ours(volume) or claim["status"].get("capacity") == size:
            return
        with absent_is_fine():
            self._client.patch(VOLUMES.path(*ref_of(volume)), {"spec": {"capacity": size}})
            self._client.patch(
                CLAIMS.path(*ref_of(claim), "status"), {"status": {"capacity": size}}
            )

    def _is_ours(self, volume: Object) -> bool:
        maker = volume["metadata"].get("annotations", {}).get(_MADE_BY)
        return self._disks.driver in (maker, volume["spec"].get("csi", {}).get("driver"))


def _size_of(claim: Object) -> Object:
    return {"storage": claim["spec"]["resources"]["requests"]["storage"]}
