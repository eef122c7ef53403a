"""Resource types, and the many names by which kubectl knows each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from reconverge.base.errors import BadInputError, unknown

Object = dict[str, Any]

_PLAIN_GROUPS = ("", "apps", "autoscaling", "batch", "extensions", "policy")
_SUFFIXED_GROUPS = (
    *("admissionregistration", "apiextensions", "apiregistration", "authentication"),
    *("authorization", "certificates", "coordination", "discovery", "events"),
    *("flowcontrol.apiserver", "internal.apiserver", "networking", "node", "rbac.authorization"),
    *("resource", "scheduling", "storage", "storagemigration"),
)


@dataclass(frozen=True)
class Resource:
    group: str
    version: str
    plural: str
    kind: str
    namespaced: bool
    verbs: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return resource_key(self.group, self.plural)

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".lstrip("/")

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        scope = f"namespaces/{namespace}" if namespace and self.namespaced else ""
        parts = ("apis" if self.group else "api", self.api_version, scope, self.plural)
        return "/" + "/".join(filter(None, (*parts, name, subresource)))


def resource_key(group: str, plural: str) -> str:
    """A name that is the same in every version: `deployments.apps`, `pods`."""
    return f"{plural}.{group}" if group else plural


def is_built_in_group(group: str) -> bool:
    """Other groups may end in `.k8s.io` too, as the Gateway API's does, and have CRDs."""
    return group in _PLAIN_GROUPS or group in {f"{name}.k8s.io" for name in _SUFFIXED_GROUPS}


def ref_of(obj: Object) -> tuple[str, str]:
    """An object's namespace and name."""
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


NAMESPACES = Resource("", "v1", "namespaces", "Namespace", namespaced=False)
NODES = Resource("", "v1", "nodes", "Node", namespaced=False)
PODS = Resource("", "v1", "pods", "Pod", namespaced=True)
SERVICE_ACCOUNTS = Resource("", "v1", "serviceaccounts", "ServiceAccount", namespaced=True)
CRDS = Resource(
    "apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition", False
)
ZONE = "topology.kubernetes.io/zone"
"""The label of a Node that names its zone."""
WEBHOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


class Resources:
    """What one cluster serves, with each group's preferred version first."""

    def __init__(self, resources: Iterable[Resource]) -> None:
        self._all = list(resources)

    @classmethod
    def from_aggregated(cls, groups: Iterable[Object]) -> Self:
        """From the items of an APIGroupDiscoveryList."""
        return cls(
            Resource(
                group=group["metadata"].get("name", ""),
                version=version["version"],
                plural=entry["resource"],
                kind=entry["responseKind"]["kind"],
                namespaced=entry["scope"] == "Namespaced",
                verbs=tuple(entry["verbs"]),
                aliases=(entry["singularResource"], *entry.get("shortNames", ())),
            )
            for group in groups
            for version in group["versions"]
            for entry in version.get("resources", ())
            if entry.get("responseKind")
        )

    @classmethod
    def from_lists(cls, lists: Iterable[Object]) -> Self:
        """From an APIResourceList for each version of each group."""
        return cls(
            Resource(
                group=found["groupVersion"].rpartition("/")[0],
                version=found["groupVersion"].rpartition("/")[2],
                plural=entry["name"],
                kind=entry["kind"],
                namespaced=entry["namespaced"],
                verbs=tuple(entry["verbs"]),
                aliases=(entry.get("singularName", ""), *entry.get("shortNames", ())),
            )
            for found in lists
            for entry in found.get("resources") or ()
            if "/" not in entry["name"]
        )

    def __iter__(self) -> Iterator[Resource]:
        """Each resource once, in its preferred version."""
        first: dict[str, Resource] = {}
        for resource in self._all:
            first.setdefault(resource.key, resource)
        return iter(first.values())

    def prefer(self, key: str, version: str) -> None:
        self._all.sort(key=lambda resource: resource.key == key and resource.version != version)

    def named(self, name: str) -> Resource:
        """Find `Deployment`, `deploy`, `deployments.apps` or `deployments.v1.apps`."""
        word, _, group = name.lower().partition(".")
        for resource in self._all:
            words = (resource.plural, resource.kind.lower(), *resource.aliases)
            groups = ("", resource.group, f"{resource.version}.{resource.group}")
            if word in words and group in groups:
                return resource
        near = unknown("resource", name, (resource.plural for resource in self))
        raise BadInputError(f"{near.partition(' Choose')[0]} Is its CRD applied under `setup`?")

    def as_in_requests(self, name: str) -> str:
        """A resource's plural, with its group if that was given. An unknown name stays as it is."""
        try:
            found = self.named(name)
        except BadInputError:
            return name
        return found.key if "." in name else found.plural

    def of(self, manifest: Object) -> Resource:
        wanted = (manifest["apiVersion"], manifest["kind"])
        for resource in self._all:
            if (resource.api_version, resource.kind) == wanted:
                return resource
        raise BadInputError(
            f"the cluster has no kind {wanted[1]} in {wanted[0]}. Apply its CRD under `setup`, "
            "or list it under the component's `skip`."
        )
