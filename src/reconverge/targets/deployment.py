"""What a component's manifests say about its pod."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from reconverge.base.errors import BadInputError
from reconverge.kube.resources import WEBHOOK_KINDS, Object

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
_HTTPS = 443


@dataclass(frozen=True)
class Deployment:
    manifest: Object
    others: list[Object]
    """The objects that came with it."""
    namespace: str

    @property
    def pod(self) -> Object:
        spec: Object = self.manifest["spec"]["template"]["spec"]
        return spec

    @property
    def container(self) -> Object:
        first: Object = self.pod["containers"][0]
        return first

    @property
    def images(self) -> list[str]:
        every = (*self.pod["containers"], *(self.pod.get("initContainers") or ()))
        return [container.get("image", "") for container in every]

    @property
    def account(self) -> str:
        return str(self.pod.get("serviceAccountName", "default"))

    def is_behind(self, service: Object) -> bool:
        labels = self.manifest["spec"]["template"].get("metadata", {}).get("labels", {})
        selector = service.get("spec", {}).get("selector") if service["kind"] == "Service" else None
        return bool(selector and selector.items() <= labels.items())

    def port(self, port: int | str) -> int:
        named = {p.get("name"): p["containerPort"] for p in self.container.get("ports") or ()}
        return int(named.get(port, port))

    def env(self, *, pod: str, address: str, overrides: Mapping[str, str]) -> dict[str, str]:
        fields = {
            "metadata.name": pod,
            "metadata.namespace": self.namespace,
            "spec.serviceAccountName": self.account,
            "status.podIP": address,
        }
        env: dict[str, str] = {}
        for entry in self.container.get("env") or ():
            name, source = entry["name"], entry.get("valueFrom")
            field = (source or {}).get("fieldRef", {}).get("fieldPath")
            if source and field not in fields and name not in overrides:
                raise BadInputError(
                    f"{self.manifest['kind']} {self.manifest['metadata']['name']}: a process "
                    f"cannot be given {name} from {next(iter(source))}. "
                    "Set it under the component's `env`."
                )
            env[name] = overrides.get(name, fields.get(field, _expand(entry.get("value", ""), env)))
        return env | dict(overrides)

    def args(self, env: Mapping[str, str]) -> list[str]:
        return [_expand(argument, env) for argument in self.container.get("args") or ()]


def _expand(text: str, env: Mapping[str, str]) -> str:
    return re.sub(r"\$\((\w+)\)", lambda found: env.get(found[1], found[0]), str(text))


def split(objects: list[Object], namespace: str) -> list[Deployment]:
    """The workloads among some objects. The other objects go with the first."""
    others = [obj for obj in objects if obj["kind"] not in WORKLOADS]
    return [
        Deployment(obj, [] if number else others, obj["metadata"].get("namespace") or namespace)
        for number, obj in enumerate(obj for obj in objects if obj["kind"] in WORKLOADS)
    ]


def webhook_ports(objects: Iterable[Object]) -> Iterator[tuple[str, str, int]]:
    """The namespace, name and port of each Service that the API server is told to call."""
    for obj in objects:
        hooks = obj.get("webhooks") or () if obj["kind"] in WEBHOOK_KINDS else ()
        if obj["kind"] == "CustomResourceDefinition":
            hooks = [obj["spec"].get("conversion", {}).get("webhook", {})]
        for hook in hooks:
            if service := hook.get("clientConfig", {}).get("service"):
                yield service["namespace"], service["name"], service.get("port", _HTTPS)
