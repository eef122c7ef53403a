"""What an operator's manifests show that it needs from a cluster."""

import re
from collections.abc import Iterator
from typing import Any

from reconverge.kube.resources import WEBHOOK_KINDS, Object, is_built_in_group
from reconverge.scaffold import controller
from reconverge.scaffold.installs import NO_NAMESPACE, is_built_in, is_crd
from reconverge.targets import deployment
from reconverge.targets.deployment import Deployment

_MAKE_PODS = {
    "pods",
    "deployments",
    "replicasets",
    "statefulsets",
    "daemonsets",
    "jobs",
    "cronjobs",
}


def makes_pods(objects: list[Object]) -> bool:
    return any(
        {*_MAKE_PODS, "*"} & set(rule.get("resources") or ())
        and {"", "apps", "batch", "*"} & set(rule.get("apiGroups") or ())
        for rule in _rules(obj for obj in objects if obj["kind"].endswith("Role"))
    )


def watched(objects: list[Object]) -> set[str]:
    """The resources that its RBAC lets it watch by name, in groups that a CRD may have."""
    return {
        f"{resource}.{group}"
        for rule in _rules(obj for obj in objects if obj["kind"].endswith("Role"))
        if {"watch", "*"} & set(rule.get("verbs") or ())
        for group in rule.get("apiGroups") or ()
        for resource in rule.get("resources") or ()
        if "." in group and not is_built_in_group(group) and resource.isalnum()
    }


def only_namespace(workload: Deployment, objects: list[Object]) -> str:
    """The namespace that it is limited to by its environment or its RBAC, if it is not ours."""
    home = workload.namespace.replace(NO_NAMESPACE, "")
    for variable in controller.container_of(workload).get("env") or ():
        if re.fullmatch(r"WATCH_NAMESPACES?", variable["name"]):
            named = str(variable.get("value") or "").partition(",")[0].replace(NO_NAMESPACE, "")
            return home if "valueFrom" in variable else named
    bound = {o["roleRef"]["name"] for o in objects if o["kind"] == "ClusterRoleBinding"}
    roles = (o for o in objects if o["kind"] == "ClusterRole" and o["metadata"]["name"] in bound)
    groups = {group for rule in _rules(roles) for group in rule.get("apiGroups") or ()}
    own = {obj["spec"]["group"] for obj in objects if is_crd(obj)} or groups
    return "" if "cluster-admin" in bound or groups & {*own, "*"} else home


def stand_ins(
    workload: Deployment, running: list[Deployment], objects: list[Object], guesses: dict[str, str]
) -> dict[str, Any]:
    """Keys that do without other operators that the manifests expect, such as cert-manager."""
    keys = dict[str, Any]()
    own = {obj["spec"]["names"]["kind"] for obj in objects if is_crd(obj)}
    skip = {obj["kind"] for obj in objects if not is_built_in(obj)} - own
    hooked = {name for _, name, _ in deployment.webhook_ports(objects)}
    services = [o for o in objects if o["kind"] == "Service" and o["metadata"]["name"] in hooked]
    # A webhook whose server does not run would refuse every write.
    if not all(any(server.is_behind(service) for server in running) for service in services):
        skip |= {obj["kind"] for obj in objects} & set(WEBHOOK_KINDS)
    if skip:
        keys["skip"] = sorted(skip)
        guesses["skip"] = "it can start without these"
    if any(map(workload.is_behind, services)):
        # With no Secret to serve from, it expects OLM's, unless it may make its own known.
        expects_olm = not workload.mounted_secrets and not _may_write_webhooks(objects)
        if expects_olm or _awaited_secrets(workload, objects):
            keys["certificate"] = certificate_for(workload, objects)
            guesses["certificate"] = "the Secret that its webhooks serve from"
    return keys


def certificate_for(workload: Deployment, objects: list[Object]) -> str | list[str]:
    """Each mounted Secret that cert-manager would have made, or else the likeliest."""
    awaited = _awaited_secrets(workload, objects)
    specs = (obj.get("spec") or {} for obj in objects if obj["kind"] == "Certificate")
    asked_for = {spec.get("secretName") for spec in specs}
    if len(issued := sorted(awaited & asked_for)) > 1:
        return issued
    return min(awaited, key=lambda name: ("webhook" not in name, name), default="webhook-tls")


def _awaited_secrets(workload: Deployment, objects: list[Object]) -> set[str]:
    given = {obj["metadata"]["name"] for obj in objects if obj["kind"] == "Secret"}
    return workload.mounted_secrets - given


def _may_write_webhooks(objects: list[Object]) -> bool:
    rules = _rules(obj for obj in objects if obj["kind"].endswith("Role"))
    return any("webhookconfigurations" in str(rule.get("resources")) for rule in rules)


def may_watch(objects: list[Object], plural: str) -> bool:
    """True also if there is no RBAC to tell."""
    rules = list(_rules(obj for obj in objects if obj["kind"].endswith("Role")))
    return not rules or any({plural, "*"} & set(rule.get("resources") or ()) for rule in rules)


def _rules(roles: Iterator[Object]) -> Iterator[Object]:
    return (rule for role in roles for rule in role.get("rules") or ())
