"""Point a pod at the API proxy, with no change to its programs.

In-cluster configuration is two variables and one folder. The pod keeps its own ServiceAccount
and token, and only the CA in that folder is ours.
"""

import copy
import json
from collections.abc import Iterator

from reconverge.history.records import label_of
from reconverge.kube import kubeconfig, pods
from reconverge.kube.resources import Object

LABEL = pods.OF_A_COMPONENT
ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
KUBECONFIG = f"{ACCOUNT_FOLDER}/kubeconfig"
_VOLUME = "reconverge-api"


def plain_deployment(name: str, account: str) -> Object:
    """A Deployment for a component that comes without manifests."""
    labels = {"app": name}
    pod = {"serviceAccountName": account, "containers": [{"name": name}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }


def as_one_replica(workload: Object, instance: int) -> None:
    """Each replica gets a workload of its own, so that it keeps its number over a restart."""
    workload["metadata"]["name"] = label_of((workload["metadata"]["name"], instance))
    if workload["kind"] != "DaemonSet":
        workload["spec"]["replicas"] = 1
    # They all run on one node.
    workload["spec"]["template"]["spec"].pop("affinity", None)


def keep_off_the_workers(workload: Object) -> None:
    """The loss of a node then takes only pods of the workload."""
    pod, role = workload["spec"]["template"]["spec"], "node-role.kubernetes.io/control-plane"
    pod.pop("affinity", None)
    pod["nodeSelector"] = {role: ""}
    pod["tolerations"] = [*(pod.get("tolerations") or ()), {"key": role, "operator": "Exists"}]


def containers(workload: Object) -> Iterator[Object]:
    pod = workload["spec"]["template"]["spec"]
    yield from pod["containers"]
    yield from pod.get("initContainers") or ()


def set_env(container: Object, env: dict[str, str]) -> None:
    kept = [entry for entry in container.get("env") or () if entry["name"] not in env]
    container["env"] = [{"name": name, "value": value} for name, value in env.items()] + kept


def behind_proxy(
    workload: Object, *, component: str, namespace: str, host: str, port: int, ca: bytes
) -> list[Object]:
    """Return a ConfigMap with our CA, and the workload changed to mount it and use the proxy."""
    workload = copy.deepcopy(workload)
    template, name = workload["spec"]["template"], f"{_VOLUME}-{component}"
    meta = template["metadata"] = template.get("metadata") or {}
    meta["labels"] = (meta.get("labels") or {}) | {LABEL: component}
    own_namespace = {"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}
    sources = [
        {"serviceAccountToken": {"path": "token"}},
        {"configMap": {"name": name}},
        {"downwardAPI": {"items": [own_namespace]}},
    ]
    volume = {"name": _VOLUME, "projected": {"sources": sources}}
    template["spec"]["volumes"] = [*(template["spec"].get("volumes") or ()), volume]
    for container in containers(workload):
        set_env(container, {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": str(port)})
        mounts = [
            m for m in container.get("volumeMounts") or () if m["mountPath"] != ACCOUNT_FOLDER
        ]
        container["volumeMounts"] = [
            *mounts,
            {"name": _VOLUME, "mountPath": ACCOUNT_FOLDER, "readOnly": True},
        ]
    config = kubeconfig.single(
        {"server": f"https://{host}:{port}", "certificate-authority": f"{ACCOUNT_FOLDER}/ca.crt"},
        {"tokenFile": f"{ACCOUNT_FOLDER}/token"},
        namespace,
    )
    files = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": namespace},
        "data": {"ca.crt": ca.decode(), "kubeconfig": json.dumps(config)},
    }
    return [files, workload]
