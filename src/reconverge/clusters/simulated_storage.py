"""The simulated node's stand-in for a storage driver. Its volumes hold nothing."""

from reconverge.kube.client import Client, absent_is_fine
from reconverge.kube.resources import Object, Resource, ref_of

CLAIMS = Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim", True)
VOLUMES = Resource("", "v1", "persistentvolumes", "PersistentVolume", False)
_CLASSES = Resource("storage.k8s.io", "v1", "storageclasses", "StorageClass", False)
_DRIVER = "simulated.invalid"
# With this annotation, Kubernetes asks a driver for a volume.
_WANTED = "volume.kubernetes.io/storage-provisioner"


def install(client: Client) -> None:
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    client.apply(
        _CLASSES,
        {
            "apiVersion": _CLASSES.api_version,
            "kind": _CLASSES.kind,
            "metadata": {"name": "standard", "annotations": default},
            "provisioner": _DRIVER,
            "allowVolumeExpansion": True,
        },
    )


def serve_claim(client: Client, claim: Object) -> None:
    """Make the volume that a claim waits for, or grow the one that it has."""
    meta, spec, status = claim["metadata"], claim["spec"], claim.get("status") or {}
    size = {"storage": spec["resources"]["requests"]["storage"]}
    if _WANTED not in (meta.get("annotations") or {}) or status.get("capacity") == size:
        return
    volume = {
        "apiVersion": VOLUMES.api_version,
        "kind": VOLUMES.kind,
        "metadata": {"name": f"pvc-{meta['uid']}"},
        "spec": {
            **{key: spec[key] for key in ("accessModes", "storageClassName", "volumeMode")},
            "capacity": size,
            "claimRef": {key: meta[key] for key in ("namespace", "name", "uid")},
            "csi": {"driver": _DRIVER, "volumeHandle": meta["uid"]},
        },
    }
    client.apply(VOLUMES, volume)
    if status.get("phase") == "Bound":
        with absent_is_fine():
            client.patch(CLAIMS.path(*ref_of(claim), "status"), {"status": {"capacity": size}})


def remove_if_released(client: Client, volume: Object) -> None:
    is_ours = volume["spec"].get("csi", {}).get("driver") == _DRIVER
    if is_ours and volume["status"].get("phase") == "Released":
        client.remove(VOLUMES, *ref_of(volume))
