"""Work to give an operator: a sample of each of its kinds, and what to wait for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reconverge.kube.resources import Object
from reconverge.scaffold.projects import Project, is_crd
from reconverge.scaffold.tree import Tree

_SOURCES = (".go", ".py", ".rs", ".java", ".ts", ".js")
_GOOD_CONDITIONS = ("Ready", "Available", "Reconciled", "Synced", "Succeeded")


@dataclass(frozen=True)
class Sample:
    apply: dict[str, Any]
    """The step that makes it."""
    reference: str
    where: dict[str, str]
    condition: str
    made_up: bool


def find(tree: Tree, project: Project, namespace: str) -> list[Sample]:
    """`namespace` is the operator's own, if its manifests name one."""
    crds = [obj for obj in project.objects if is_crd(obj)]
    if found := [sample for crd in crds for sample in _of(crd, tree, project, namespace)]:
        return found
    kind, plural = {"apiVersion": "v1", "kind": "ConfigMap"}, "configmaps"
    for spec in (crd["spec"] for crd in crds[:1]):
        version = f"{spec['group']}/{spec['versions'][-1]['name']}"
        kind, plural = (
            {"apiVersion": version, "kind": spec["names"]["kind"]},
            spec["names"]["plural"],
        )
    obj = kind | {"metadata": {"name": "sample"}}
    return [Sample({"apply": obj}, f"{plural}/sample", {}, _condition(tree, project), made_up=True)]


def _of(crd: Object, tree: Tree, project: Project, namespace: str) -> Iterator[Sample]:
    spec = crd["spec"]
    names = spec["names"]
    candidates = (
        (path, obj)
        for path, objects in tree.manifests.items()
        for obj in objects
        if (obj["apiVersion"].partition("/")[0], obj["kind"]) == (spec["group"], names["kind"])
        and "name" in obj["metadata"]
    )
    # Prefer a samples folder: a manifest elsewhere may be an example of an invalid one.
    ranked = sorted(candidates, key=lambda c: not re.search("sample|example", tree.name(c[0])))
    for path, obj in ranked[:1]:
        step: dict[str, Any] = {"apply": tree.name(path)}
        if path in project.installed_from or any(map(is_crd, tree.manifests[path])):
            step["only"] = [obj["kind"]]
        home = obj["metadata"].get("namespace")
        if namespace and not home and not _may_watch_everywhere(project, spec["group"]):
            home = namespace
            step = {"apply": obj | {"metadata": obj["metadata"] | {"namespace": home}}}
        where = {"namespace": home} if home and spec["scope"] == "Namespaced" else {}
        reference = f"{names['plural']}/{obj['metadata']['name']}"
        yield Sample(step, reference, where, _condition(tree, project), made_up=False)


def _may_watch_everywhere(project: Project, group: str) -> bool:
    bound = {o["roleRef"]["name"] for o in project.objects if o["kind"] == "ClusterRoleBinding"}
    roles = (
        o for o in project.objects if o["kind"] == "ClusterRole" and o["metadata"]["name"] in bound
    )
    groups = {
        g for role in roles for rule in role.get("rules") or () for g in rule.get("apiGroups") or ()
    }
    return "cluster-admin" in bound or bool(groups & {group, "*"})


def _condition(tree: Tree, project: Project) -> str:
    code = "\n".join(re.sub(r"(?m)^\s*(//|#).*", "", text) for _, text in tree.sources(*_SOURCES))
    named = (kind for kind in _GOOD_CONDITIONS if re.search(f"[\"']{kind}[\"']", code))
    kind = next(named, None) if "ondition" in code else None
    return f"condition={kind}" if kind else project.sign_of_done
