"""Identities for what talks to the API server through a proxy."""

import json
from pathlib import Path

from reconverge.environment.environment import Environment
from reconverge.environment.trial_objects import TrialObjects
from reconverge.kube import kubeconfig
from reconverge.kube.resources import SERVICE_ACCOUNTS

_RBAC = "rbac.authorization.k8s.io"
_A_DAY = 86_400


def cluster_admin(objects: TrialObjects, name: str = "target") -> str:
    """A ServiceAccount in the trial's namespace that may do anything. Return its name."""
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
    binding = {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": f"{objects.namespace}-{name}"},
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": objects.namespace}],
    }
    objects.apply([account, binding])
    return name


def token_of(env: Environment, namespace: str, account: str, instance: int = 0) -> str:
    """Each replica needs its own. Before 1.30, two of one second differ only by their expiry."""
    path = SERVICE_ACCOUNTS.path(namespace, account, "token")
    granted = env.cluster.client.call(
        "POST", path, {"spec": {"expirationSeconds": _A_DAY + instance}}
    )
    token: str = granted["status"]["token"]
    env.history.secrets.learn(token)
    return token


def stand_in_for_the_user(env: Environment) -> None:
    """On a user's cluster, have steps and services use an account, and not the user's own login."""
    namespace, path = env.objects.namespace, Path(env.values["kubeconfig"])
    token = token_of(env, namespace, cluster_admin(env.objects, "steps"))
    cluster = json.loads(path.read_bytes())["clusters"][0]["cluster"]
    kubeconfig.save(kubeconfig.single(cluster, {"token": token}, namespace), path)
