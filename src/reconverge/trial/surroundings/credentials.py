"""Replace the target's tokens as a kubelet does, and its certificates as cert-manager does."""

import base64
import copy
from collections.abc import Iterator
from dataclasses import dataclass, field

from reconverge.kube.certificates import Authority
from reconverge.kube.resources import Object, Resource, ref_of
from reconverge.targets.deployment import client_configs, service_of
from reconverge.trial.deploy.certificates import hosts_of
from reconverge.trial.deploy.launcher import Launcher
from reconverge.trial.deploy.process import AsProcess
from reconverge.trial.environment.bearers import Bearers
from reconverge.trial.environment.shared_cluster import SharedCluster
from reconverge.trial.environment.trial_objects import TrialObjects

_CALLERS = ("WebhookConfiguration", "CustomResourceDefinition", "APIService")


@dataclass
class TargetCredentials:
    shared: SharedCluster
    objects: TrialObjects
    launcher: Launcher
    bearers: Bearers
    _renewed: Authority | None = field(default=None, init=False)

    @property
    def are_in_pods(self) -> bool:
        return any(component.is_pod for component in self.launcher.components)

    def offer_new_tokens(self) -> None:
        for component in self.launcher.components:
            if isinstance(component, AsProcess):
                component.issue_tokens()

    def revoke_old_token_files(self) -> None:
        self.bearers.revoke_old_files()

    def offer_new_certificates(self) -> bool:
        """Both CAs are trusted for now."""
        old, cluster = self.shared.authority.pem, self.shared.cluster
        services = {service_of(c)[:2] for *_, configs in self._trusting(old) for c in configs}
        secrets = [
            secret
            for secret in cluster.observer.objects("secrets")
            if (secret.get("data") or {}).get("ca.crt") == _encoded(old)
            and secret.get("type") == "kubernetes.io/tls"
        ]
        if not services or not secrets:
            return False
        # CRDs and webhook configurations may be shared with later trials.
        cluster.dirty = True
        self._renewed = new = Authority()
        self._replace_bundle(old, old + new.pem)
        hosts = [host for namespace, name in sorted(services) for host in hosts_of(namespace, name)]
        for namespace, name in map(ref_of, secrets):
            data = self.launcher.certificates.data((namespace, name), new, hosts)
            self.objects.patch(f"secrets/{name}", namespace, {"data": data})
        return True

    def distrust_old_certificates(self) -> None:
        assert self._renewed
        self._replace_bundle(self.shared.authority.pem + self._renewed.pem, self._renewed.pem)

    def _trusting(self, bundle: bytes) -> Iterator[tuple[Resource, Object, list[Object]]]:
        """A copy of each object that has this bundle, and those of its parts that hold it."""
        observer = self.shared.cluster.observer
        for resource in observer.resources:
            if resource.kind.endswith(_CALLERS):
                for stored in observer.objects(resource.key):
                    obj = copy.deepcopy(stored) | {"kind": resource.kind}
                    ours = [c for c in client_configs(obj) if c.get("caBundle") == _encoded(bundle)]
                    if ours:
                        yield resource, obj, ours

    def _replace_bundle(self, old: bytes, new: bytes) -> None:
        for resource, obj, configs in list(self._trusting(old)):
            for config in configs:
                config["caBundle"] = _encoded(new)
            patch: Object = {key: obj[key] for key in ("webhooks", "spec") if key in obj}
            self.objects.patch(f"{resource.key}/{obj['metadata']['name']}", "", patch)


def _encoded(pem: bytes) -> str:
    return base64.b64encode(pem).decode()
