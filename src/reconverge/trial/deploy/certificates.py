"""Serving certificates for webhooks, in place of whatever issues them in production."""

import base64
import copy
from collections.abc import Iterator, Sequence

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.kube.certificates import Authority
from reconverge.kube.resources import Object
from reconverge.targets.deployment import client_configs, service_of
from reconverge.trial.deploy import keystores
from reconverge.trial.deploy.component import RunningComponent
from reconverge.trial.environment.workspace import Workspace


def hosts_of(namespace: str, service: str) -> list[str]:
    return [f"{service}.{namespace}.svc{end}" for end in ("", ".cluster.local")]


class Certificates:
    """Makes the TLS Secrets of each component that has a `certificate`."""

    def __init__(
        self,
        workspace: Workspace,
        components: Sequence[RunningComponent],
        objects: Sequence[Object],
        authority: Authority,
    ) -> None:
        self._workspace = workspace
        self._authority = authority
        self._services: dict[tuple[str, str], list[str]] = {}
        """The names of the Services that each Secret is for, by its namespace and name."""
        self._keystores: dict[tuple[str, str], keystores.Keystores] = {}
        self._has_webhooks = any(map(client_configs, objects))
        for component in components:
            if not (deployed := component.deployment):
                continue
            for name in component.spec.certificate:
                names = (obj["metadata"]["name"] for obj in objects if deployed.is_behind(obj))
                secret = deployed.namespace, name
                known = self._services.setdefault(secret, [])
                wanted = keystores.wanted_by(deployed, name, objects)
                if wanted.names:
                    self._keystores[secret] = wanted
                if component.instance == 0:
                    known.extend(names)

    def secrets(self) -> Iterator[Object]:
        for (namespace, name), services in self._services.items():
            if not services and self._has_webhooks:
                raise BadInputError(
                    f"{shown(self._workspace.release.target.path)}: certificate: no Service in "
                    f"the manifests selects the pod that {name} is for. Add one, or remove the key."
                )
            hosts = [host for service in services for host in hosts_of(namespace, service)]
            yield {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": name, "namespace": namespace},
                "type": "kubernetes.io/tls",
                "data": self.data((namespace, name), self._authority, hosts or ["localhost"]),
            }

    def data(
        self, secret: tuple[str, str], authority: Authority, hosts: Sequence[str]
    ) -> dict[str, str]:
        """That of a TLS Secret with a new certificate. `secret` is its namespace and name."""
        pair = authority.issue(self._workspace.scratch / "serving", *hosts)
        parts = pair.certificate.read_bytes(), pair.key.read_bytes(), authority.pem
        files = dict(zip(("tls.crt", "tls.key", "ca.crt"), parts, strict=True))
        if secret in self._keystores:
            files.update(self._keystores[secret].files(*parts))
        return {key: base64.b64encode(value).decode() for key, value in files.items()}

    def trusted_by(self, manifest: Object) -> Object:
        """Return a manifest with our CA in each webhook that calls a Service that we certify."""
        ours = {(ns, name) for (ns, _), names in self._services.items() for name in names}
        if ours and client_configs(manifest):
            manifest = copy.deepcopy(manifest)
            for config in client_configs(manifest):
                if service_of(config)[:2] in ours and not config.get("insecureSkipTLSVerify"):
                    config["caBundle"] = base64.b64encode(self._authority.pem).decode()
        return manifest
