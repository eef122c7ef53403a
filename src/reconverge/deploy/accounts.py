"""An identity for a component whose manifests name none."""

from reconverge.environment.trial_objects import TrialObjects

_NAME = "target"
_RBAC = "rbac.authorization.k8s.io"


def cluster_admin(objects: TrialObjects) -> str:
    """A ServiceAccount in the trial's namespace that may do anything. Return its name."""
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": _NAME}}
    binding = {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": objects.namespace},
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": _NAME, "namespace": objects.namespace}],
    }
    objects.apply([account, binding])
    return _NAME
