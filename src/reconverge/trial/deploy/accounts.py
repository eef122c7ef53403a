"""Identities for what talks to the API server through a proxy."""

import json
from dataclasses import dataclass
from pathlib import Path

from reconverge.history.secrets import Secrets
from reconverge.kube import kubeconfig
from reconverge.kube.client import Client
from reconverge.kube.resources import SERVICE_ACCOUNTS
from reconverge.trial.environment.trial_objects import TrialObjects

_RBAC = "rbac.authorization.k8s.io"
_A_DAY = 86_400


@dataclass
class Accounts:
    client: Client
    objects: TrialObjects
    secrets: Secrets

    def cluster_admin(self, name: str = "target") -> str:
        """A ServiceAccount in the trial's namespace that may do anything. Return its name."""
        namespace = self.objects.namespace
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
        binding = {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": f"{namespace}-{name}"},
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        }
        self.objects.apply([account, binding])
        return name

    def token_of(self, namespace: str, account: str, instance: int = 0) -> str:
        """Each replica needs its own. Before 1.30, two of one second differ only in expiry."""
        path = SERVICE_ACCOUNTS.path(namespace, account, "token")
        granted = self.client.call("POST", path, {"spec": {"expirationSeconds": _A_DAY + instance}})
        token: str = granted["status"]["token"]
        self.secrets.learn(token)
        return token

    def admin_token(self, name: str) -> str:
        return self.token_of(self.objects.namespace, self.cluster_admin(name))

    def stand_in_for_the_user(self, path: Path) -> None:
        """On a user's cluster, put an account into this kubeconfig in place of the user's login."""
        cluster = json.loads(path.read_bytes())["clusters"][0]["cluster"]
        user = {"token": self.admin_token("steps")}
        kubeconfig.save(kubeconfig.single(cluster, user, self.objects.namespace), path)
