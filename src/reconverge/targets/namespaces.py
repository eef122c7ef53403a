"""Fill in the namespaces that an install leaves to whoever applies it."""

from collections.abc import Iterable

from reconverge.kube.resources import Object
from reconverge.targets.deployment import WORKLOADS

_BINDINGS = ("RoleBinding", "ClusterRoleBinding")


def implied_by(objects: list[Object]) -> str:
    """If the workloads name no namespace, the one in which their account is given its roles."""
    workloads = [obj for obj in objects if obj["kind"] in WORKLOADS]
    if any(obj["metadata"].get("namespace") for obj in workloads):
        return ""
    pods = (((obj.get("spec") or {}).get("template") or {}).get("spec") or {} for obj in workloads)
    accounts = {pod.get("serviceAccountName", "default") for pod in pods}
    subjects = (subject for obj in objects for subject in _accounts_bound_by(obj))
    named = {subject.get("namespace") for subject in subjects if subject.get("name") in accounts}
    return str(named.pop() or "") if len(named) == 1 else ""


def of_workloads(objects: Iterable[Object]) -> str:
    """The first that a workload names."""
    named = (obj["metadata"].get("namespace") for obj in objects if obj["kind"] in WORKLOADS)
    return next(filter(None, named), "")


def within(namespace: str, obj: Object) -> Object:
    """With that namespace, if it names none. The API server ignores a cluster-scoped object's."""
    if not namespace or obj["metadata"].get("namespace"):
        return obj
    return obj | {"metadata": obj["metadata"] | {"namespace": namespace}}


def with_subjects_in(namespace: str, obj: Object) -> Object:
    """In a RoleBinding, an account with no namespace is that of the binding's own already."""
    homeless = [subject for subject in _accounts_bound_by(obj) if not subject.get("namespace")]
    if obj["kind"] != "ClusterRoleBinding" or not homeless:
        return obj
    subjects = [
        subject | {"namespace": namespace} if subject in homeless else subject
        for subject in obj["subjects"]
    ]
    return obj | {"subjects": subjects}


def _accounts_bound_by(obj: Object) -> list[Object]:
    subjects = obj.get("subjects") or () if obj["kind"] in _BINDINGS else ()
    return [subject for subject in subjects if subject.get("kind") == "ServiceAccount"]
