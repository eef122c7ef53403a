"""Identities for what talks to the API server through a proxy."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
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
    outlives_the_namespace: bool = False
    """Whether a fault will delete the trial's namespace, with any account in it."""
    _issued: Iterator[int] = field(default_factory=itertools.count, init=False)

    def for_a_bare_process(self) -> tuple[str, str]:
        """The namespace and name of the account of a process that has no manifests."""
        if self.outlives_the_namespace:
            return "default", self.cluster_admin(self.objects.namespace, "default")
        return self.objects.namespace, self.cluster_admin()

    def cluster_admin(self, name: str = "target", namespace: str = "") -> str:
        """A ServiceAccount that may do anything, by default in the trial's namespace."""
        namespace = namespace or self.objects.namespace
        meta = {"name": name, "namespace": namespace}
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": meta}
        binding = {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": f"{namespace}-{name}"},
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        }
        self.objects.apply([account, binding])
        return name

    def token_of(self, namespace: str, account: str) -> str:
        """Each is unlike any other. Before 1.30, two of one second differ only in expiry."""
        path = SERVICE_ACCOUNTS.path(namespace, account, "token")
        spec = {"expirationSeconds": _A_DAY + next(self._issued)}
        granted = self.client.call("POST", path, {"spec": spec})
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
