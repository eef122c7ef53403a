"""Set-up objects that a trial left just as it made them, kept for the release's next trial."""

from reconverge.clusters.cluster import Cluster
from reconverge.history.records import Identity
from reconverge.kube.resources import Object, Resource, ref_of

# These kinds set off no work, so the next trial can reuse an unchanged one.
_PASSIVE = {
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "ServiceAccount",
    "ConfigMap",
}


class ReusableObjects:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._kept: dict[Identity, tuple[Resource, Object, Object]] = {}

    def keep(self, resource: Resource, manifest: Object, stored: Object) -> bool:
        """Take over an object that was `stored` from a manifest, if it can serve again."""
        fit = (
            self._cluster.is_ours
            and resource.kind in _PASSIVE
            and self._is_unchanged(resource, stored)
        )
        if fit:
            self._kept[resource.key, *ref_of(stored)] = resource, manifest, stored
        return fit

    def take(self, resource: Resource, manifest: Object) -> Object | None:
        """Return the kept object if it is what a manifest would make. Otherwise remove it."""
        meta = manifest["metadata"]
        kept = self._kept.pop((resource.key, meta.get("namespace", ""), meta.get("name", "")), None)
        if not kept:
            return None
        _, before, stored = kept
        if before == manifest and self._is_unchanged(resource, stored):
            return stored
        self._remove(resource, stored)
        return None

    def discard(self) -> None:
        """Remove those that nobody has taken."""
        while self._kept:
            resource, _, stored = self._kept.popitem()[1]
            self._remove(resource, stored)

    def _is_unchanged(self, resource: Resource, stored: Object) -> bool:
        now = self._now(resource, stored)
        return bool(now and _identity_and_content(now) == _identity_and_content(stored))

    def _now(self, resource: Resource, stored: Object) -> Object | None:
        namespace, name = ref_of(stored)
        return self._cluster.observer.get(resource.key, name, namespace)

    def _remove(self, resource: Resource, stored: Object) -> None:
        self._cluster.client.remove(resource, *ref_of(stored))
        self._cluster.observer.wait(
            lambda: not self._now(resource, stored),
            f"the removal of {resource.plural}/{stored['metadata']['name']}",
        )


def _identity_and_content(obj: Object) -> object:
    """What shows that an object changed. Kubernetes rewrites an aggregate role's rules itself."""
    if "aggregationRule" not in obj:
        return obj["metadata"]["resourceVersion"]
    return obj["aggregationRule"], obj["metadata"] | {"resourceVersion": "", "managedFields": ""}
