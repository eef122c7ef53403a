"""What a component's manifests say about its pod."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from reconverge.base.errors import BadInputError, unknown
from reconverge.kube import pods
from reconverge.kube.conditions import values_at
from reconverge.kube.resources import WEBHOOK_KINDS, Object

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
_HTTPS = 443
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
# In a `command`, what follows one of these is a program or a script, and not the target's flags.
_INITS = ("tini", "dumb-init", "catatonit")
_INTERPRETERS = ("sh", "bash", "env", "python", "python3", "java", "node", "dotnet")
# The volumes in which OLM mounts a certificate, each with its folder and the stem of its files.
_UNDER_OLM = {
    "webhook-cert": ("/tmp/k8s-webhook-server/serving-certs", "tls"),
    "apiservice-cert": ("/apiserver.local.config/certificates", "apiserver"),
}

Read = Callable[[str, str], dict[str, bytes]]
"""The data of a Secret or ConfigMap, from the key that refers to it and its name."""


@dataclass(frozen=True)
class Deployment:
    manifest: Object
    others: list[Object]
    """The objects that came with it."""
    namespace: str

    def __post_init__(self) -> None:
        if not values_at(".spec.template.spec.containers[0].name", self.manifest):
            raise BadInputError(f"{self._title}: spec.template.spec has no containers. Add one.")

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"].get("name"))

    @property
    def _title(self) -> str:
        return f"{self.manifest['kind']} {self.name}"

    def with_main_container(self, name: str) -> "Deployment":
        """With that container first; for no name, the one that kubectl would take."""
        names = [container.get("name") for container in self.pod["containers"]]
        if name and name not in names:
            raise BadInputError(f"{self._title}: {unknown('container', name, names)}")
        name = name or (self.pod_metadata.get("annotations") or {}).get(_DEFAULT_CONTAINER, "")
        if name not in names[1:]:
            return self
        moved = replace(self, manifest=copy.deepcopy(self.manifest))
        moved.pod["containers"].sort(key=lambda container: container.get("name") != name)
        return moved

    @property
    def mounted_secrets(self) -> set[str]:
        paths = (".volumes[*].secret.secretName", ".volumes[*].projected.sources[*].secret.name")
        return {name for path in paths for name in values_at(path, self.pod)}

    def with_certificates(self, secrets: Iterable[str]) -> "Deployment":
        """If its pod does not mount one of them, with the volumes that OLM would have added."""
        secret = next((name for name in secrets if name not in self.mounted_secrets), "")
        if not secret:
            return self
        changed = replace(self, manifest=copy.deepcopy(self.manifest))
        volumes = changed.pod["volumes"] = changed.pod.get("volumes") or []
        mounts = changed.container["volumeMounts"] = changed.container.get("volumeMounts") or []
        for name, (folder, stem) in _UNDER_OLM.items():
            items = [{"key": f"tls.{end}", "path": f"{stem}.{end}"} for end in ("crt", "key")]
            volumes[:] = [volume for volume in volumes if volume["name"] != name]
            mounts[:] = [m for m in mounts if m["name"] != name and m["mountPath"] != folder]
            volumes.append({"name": name, "secret": {"secretName": secret, "items": items}})
            mounts.append({"name": name, "mountPath": folder})
        return changed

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

    @property
    def pod_metadata(self) -> Object:
        return self.manifest["spec"]["template"].get("metadata") or {}

    def is_behind(self, service: Object) -> bool:
        labels = self.pod_metadata.get("labels") or {}
        selector = service.get("spec", {}).get("selector") if service["kind"] == "Service" else None
        return bool(selector and selector.items() <= labels.items())

    @property
    def _named_ports(self) -> dict[str, int]:
        ports = self.container.get("ports") or ()
        return {port["name"]: port["containerPort"] for port in ports if port.get("name")}

    def has_port(self, port: int | str) -> bool:
        """A Service may name a port of a sidecar's, or one that no container has."""
        return port in self._named_ports or str(port).isdecimal()

    def port(self, port: int | str) -> int:
        if not self.has_port(port):
            raise BadInputError(f"{self._title}: {unknown('port', str(port), self._named_ports)}")
        return int(self._named_ports.get(str(port), port))

    def env(self, *, pod: Object, overrides: Mapping[str, str], read: Read) -> dict[str, str]:
        env: dict[str, str] = {}
        for source in self.container.get("envFrom") or ():
            for kind in {"secretRef", "configMapRef"} & set(source):
                found = read(kind, source[kind]["name"]).items()
                env |= {source.get("prefix", "") + key: value.decode() for key, value in found}
        for entry in self.container.get("env") or ():
            name = str(entry["name"])
            kind, source = next(iter((entry.get("valueFrom") or {"": {}}).items()))
            if name in overrides or not kind:
                # A chart renders a value that is not set as null.
                value = "" if entry.get("value") is None else entry["value"]
                env[name] = overrides.get(name, _expand(value, env))
            elif kind == "fieldRef":
                env[name] = pods.downward(pod, source["fieldPath"])
            elif "key" in source and source["key"] in (data := read(kind, source["name"])):
                env[name] = data[source["key"]].decode()
            # A process has no resource limits, so variables that refer to them are not set.
            elif not source.get("optional") and kind != "resourceFieldRef":
                raise BadInputError(
                    f"{self._title}: {name} cannot be had from its {kind}. "
                    "Set it under the component's `env`."
                )
        return env | dict(overrides)

    @property
    def arguments(self) -> list[str]:
        """What follows the program, in the container's `command` and then in its `args`."""
        command, args = (list(self.container.get(key) or ()) for key in ("command", "args"))
        launcher = str(command[0]).rpartition("/")[2] if command else ""
        if launcher in _INITS:
            words = [*command, *args]
            return words[words.index("--") + 2 :] if "--" in words else words[2:]
        return args if launcher in _INTERPRETERS else [*command[1:], *args]

    def args(self, env: Mapping[str, str]) -> list[str]:
        return [_expand(argument, env) for argument in self.arguments]


def _expand(text: str, env: Mapping[str, str]) -> str:
    return re.sub(r"\$\((\w+)\)", lambda found: env.get(found[1], found[0]), str(text))


def split(
    objects: list[Object], namespace: str, workload: str = "", container: str = ""
) -> list[Deployment]:
    """The workloads among some objects, or the one named. The other objects go with the first."""
    others = [obj for obj in objects if obj["kind"] not in WORKLOADS]
    running = [obj for obj in objects if obj["kind"] in WORKLOADS]
    names = [obj["metadata"].get("name") for obj in running]
    if workload and workload not in names:
        raise BadInputError(unknown("workload", workload, names))
    chosen = (obj for obj, name in zip(running, names, strict=True) if workload in ("", name))
    return [
        Deployment(
            obj, [] if number else others, obj["metadata"].get("namespace") or namespace
        ).with_main_container(container)
        for number, obj in enumerate(chosen)
    ]


def webhook_ports(objects: Iterable[Object]) -> Iterator[tuple[str, str, int]]:
    """The namespace, name and port of each Service that the API server is told to call."""
    for obj in objects:
        for config in client_configs(obj):
            yield service_of(config)


def client_configs(obj: Object) -> list[Object]:
    """How the API server is to call a Service, for each webhook, and for an APIService."""
    if obj["kind"] == "APIService":
        return [obj["spec"]] if obj["spec"].get("service") else []
    hooks = obj.get("webhooks") or () if obj["kind"] in WEBHOOK_KINDS else ()
    if obj["kind"] == "CustomResourceDefinition":
        hooks = [obj["spec"].get("conversion", {}).get("webhook", {})]
    return [hook["clientConfig"] for hook in hooks if "service" in hook.get("clientConfig", {})]


def leads_to_a_workload(obj: Object) -> bool:
    """Whether it is a Service, or has the API server call one."""
    return obj["kind"] == "Service" or bool(client_configs(obj))


def service_of(config: Object) -> tuple[str, str, int]:
    service = config["service"]
    return service["namespace"], service["name"], service.get("port", _HTTPS)
