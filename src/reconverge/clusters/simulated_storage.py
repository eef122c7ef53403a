"""The simulated node's stand-in for a storage driver. Its volumes hold nothing."""

from reconverge.clusters.observer import Observer
from reconverge.kube.client import Client, absent_is_fine
from reconverge.kube.resources import Object, Resource, ref_of

CLAIMS = Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim", True)
VOLUMES = Resource("", "v1", "persistentvolumes", "PersistentVolume", False)
_CLASSES = Resource("storage.k8s.io", "v1", "storageclasses", "StorageClass", False)
_DRIVER = "simulated.invalid"
# With this annotation, Kubernetes asks a driver for a volume.
_WANTED = "volume.kubernetes.io/storage-provisioner"
# With this one, it leaves the deletion of a volume to the driver.
_MADE_BY = "pv.kubernetes.io/provisioned-by"


class SimulatedStorage:
    def __init__(self, client: Client, observer: Observer) -> None:
        self._client = client
        self._observer = observer

    def install(self) -> None:
        default = {"storageclass.kubernetes.io/is-default-class": "true"}
        self._client.apply(
            _CLASSES,
            {
                "apiVersion": _CLASSES.api_version,
                "kind": _CLASSES.kind,
                "metadata": {"name": "standard", "annotations": default},
                "provisioner": _DRIVER,
                "allowVolumeExpansion": True,
            },
        )

    def serve(self, claim: Object) -> None:
        """Make the volume that a claim waits for, or grow the one that it has."""
        if claim["status"].get("phase") == "Bound":
            self._grow(claim)
        elif claim["metadata"].get("annotations", {}).get(_WANTED) == _DRIVER:
            self._provide(claim)

    def reclaim(self, volume: Object) -> None:
        is_released = volume["status"].get("phase") == "Released"
        policy = volume["spec"]["persistentVolumeReclaimPolicy"]
        if _is_ours(volume) and is_released and policy == "Delete":
            self._client.remove(VOLUMES, *ref_of(volume))

    def remove_unclaimed(self) -> None:
        """After a trial, since the next one must not find the volumes that this one retained."""
        if volumes := list(filter(_is_ours, self._observer.objects(VOLUMES.key))):
            claims = {claim["metadata"]["uid"] for claim in self._client.objects(CLAIMS)}
            for volume in volumes:
                is_provided = _MADE_BY in volume["metadata"].get("annotations", {})
                if is_provided and volume["spec"].get("claimRef", {}).get("uid") not in claims:
                    self._client.remove(VOLUMES, *ref_of(volume))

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
            "metadata": {"name": name, "annotations": {_MADE_BY: _DRIVER}},
            "spec": {
                **{key: spec[key] for key in ("accessModes", "storageClassName", "volumeMode")},
                "capacity": _size_of(claim),
                "claimRef": {key: meta[key] for key in ("namespace", "name", "uid")},
                "csi": {"driver": _DRIVER, "volumeHandle": meta["uid"]},
                "persistentVolumeReclaimPolicy": its_class["reclaimPolicy"],
            },
        }
        self._observer.catch_up(VOLUMES, self._client.call("POST", VOLUMES.path(), volume))

    def _grow(self, claim: Object) -> None:
        volume, size = self._observer.get(VOLUMES.key, claim["spec"]["volumeName"]), _size_of(claim)
        if not volume or not _is_ours(volume) or claim["status"].get("capacity") == size:
            return
        with absent_is_fine():
            self._client.patch(VOLUMES.path(*ref_of(volume)), {"spec": {"capacity": size}})
            self._client.patch(
                CLAIMS.path(*ref_of(claim), "status"), {"status": {"capacity": size}}
            )


def _size_of(claim: Object) -> Object:
    return {"storage": claim["spec"]["resources"]["requests"]["storage"]}


def _is_ours(volume: Object) -> bool:
    return bool(volume["spec"].get("csi", {}).get("driver") == _DRIVER)
