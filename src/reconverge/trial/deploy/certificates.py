"""Serving certificates for webhooks, in place of whatever issues them in production."""

import base64
import copy
from collections.abc import Iterator, Sequence
from pathlib import Path

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.kube.certificates import Authority
from reconverge.kube.resources import Object
from reconverge.targets.deployment import client_configs, service_of
from reconverge.trial.deploy.component import RunningComponent
from reconverge.trial.environment.workspace import Workspace


def hosts_of(namespace: str, service: str) -> list[str]:
    return [f"{service}.{namespace}.svc{end}" for end in ("", ".cluster.local")]


def secret_data(authority: Authority, scratch: Path, hosts: Sequence[str]) -> dict[str, str]:
    """That of a TLS Secret with a new certificate."""
    pair = authority.issue(scratch / "serving", *hosts)
    files = {
        "tls.crt": pair.certificate.read_bytes(),
        "tls.key": pair.key.read_bytes(),
        "ca.crt": authority.pem,
    }
    return {key: base64.b64encode(value).decode() for key, value in files.items()}


class Certificates:
    """Makes the TLS Secret of each component that has a `certificate`."""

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
        for component in components:
            if (deployed := component.deployment) and component.spec.certificate:
                names = (obj["metadata"]["name"] for obj in objects if deployed.is_behind(obj))
                secret = deployed.namespace, component.spec.certificate
                known = self._services.setdefault(secret, [])
                if component.instance == 0:
                    known.extend(names)

    def secrets(self) -> Iterator[Object]:
        for (namespace, name), services in self._services.items():
            if not services:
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
                "data": secret_data(self._authority, self._workspace.scratch, hosts),
            }

    def trusted_by(self, manifest: Object) -> Object:
        """Return a manifest with our CA in each webhook that calls a Service that we certify."""
        ours = {(ns, name) for (ns, _), names in self._services.items() for name in names}
        if ours and client_configs(manifest):
            manifest = copy.deepcopy(manifest)
            for config in client_configs(manifest):
                if service_of(config)[:2] in ours and not config.get("insecureSkipTLSVerify"):
                    config["caBundle"] = base64.b64encode(self._authority.pem).decode()
        return manifest
