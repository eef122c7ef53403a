"""The command lines of the embedded control plane."""

import secrets
from pathlib import Path

from reconverge.clusters import egress
from reconverge.clusters.cluster import SCHEDULER, Needs
from reconverge.kube.certificates import Authority
from reconverge.kube.kubeconfig import write_kubeconfig, write_private
from reconverge.programs import kubernetes, pinned
from reconverge.sandbox import addresses
from reconverge.sandbox.sandbox import Sandbox

Command = list[str | Path]

_NAMES = ("kubernetes", "kubernetes.default", "kubernetes.default.svc", addresses.API_SERVICE)
# All controllers share one client here, so the default rate limit would slow the trials.
_UNTHROTTLED = ["--kube-api-qps=500", "--kube-api-burst=500"]


class ControlPlane:
    """Keys, addresses and flags. The files live in the sandbox's folder, which is private."""

    def __init__(self, sandbox: Sandbox, needs: Needs) -> None:
        self.release = needs.release
        self._bin = kubernetes.install(needs.release)
        self.authority = Authority()
        self.port = sandbox.free_port()
        self._sandbox = sandbox
        self._needs = needs
        self.feature_gates = dict(needs.feature_gates)
        self._gates = [f"--feature-gates={name}={is_on}" for name, is_on in needs.feature_gates]
        folder = sandbox.folder
        self.ca = write_private(folder / "ca.crt", self.authority.pem)
        self.keys = self.authority.issue(folder / "server", "127.0.0.1", sandbox.address, *_NAMES)
        self._signer = self.authority.issue(folder / "service-accounts", "service-accounts")
        self._token = secrets.token_urlsafe()
        self._users = write_private(
            folder / "users.csv", f"{self._token},admin,1,system:masters".encode()
        )
        self.kubeconfig = self.write_kubeconfig("inside", self.port)

    def write_kubeconfig(self, name: str, port: int) -> Path:
        return write_kubeconfig(
            self._sandbox.folder / f"{name}.kubeconfig",
            server=f"https://127.0.0.1:{port}",
            ca=self.authority.pem,
            user={"token": self._token},
        )

    def etcd(self) -> Command:
        # etcd names a Unix socket like a host and port, in its working folder.
        client, peer = "unix://etcd:2379", "unix://etcd:2380"
        return [
            pinned.etcd(),
            "--data-dir=etcd",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--heartbeat-interval=100",
            "--election-timeout=500",
            "--unsafe-no-fsync",
            "--log-level=warn",
        ]

    def api_server(self) -> Command:
        isolated = self._sandbox.isolated
        egress_flags = []
        if not isolated:
            egress_flags.append(f"--egress-selector-config-file={egress.start(self._sandbox)}")
        return [
            self._bin / "kube-apiserver",
            "--etcd-servers=unix://etcd:2379",
            f"--bind-address={'0.0.0.0' if isolated else '127.0.0.1'}",
            f"--advertise-address={self._sandbox.address}",
            f"--endpoint-reconciler-type={'lease' if isolated else 'none'}",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.keys.certificate}",
            f"--tls-private-key-file={self.keys.key}",
            f"--token-auth-file={self._users}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self._signer.certificate}",
            f"--service-account-signing-key-file={self._signer.key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-cluster-ip-range={addresses.SERVICES}",
            f"--kubelet-client-certificate={self.keys.certificate}",
            f"--kubelet-client-key={self.keys.key}",
            "--kubelet-preferred-address-types=InternalIP",
            "--allow-privileged",
            # It calls a webhook at its endpoint, so webhooks work without a node.
            "--enable-aggregator-routing",
            *egress_flags,
            *self._gates,
            *(f"--runtime-config={api}=true" for api in self._needs.apis),
            *self._as_front_proxy(),
            # A new node would keep its not-ready taint until the next 5 s check.
            "--disable-admission-plugins=TaintNodesByCondition",
        ]

    def controller_manager(self) -> Command:
        off = (f"-{name}" for name in self._needs.without if name != SCHEDULER)
        controllers = ",".join(["*", *off])
        return [
            self._bin / "kube-controller-manager",
            *self._as_sole_client(),
            f"--controllers={controllers}",
            f"--service-account-private-key-file={self._signer.key}",
            f"--root-ca-file={self.ca}",
            f"--flex-volume-plugin-dir={self._sandbox.folder / 'flex'}",
        ]

    def scheduler(self) -> Command:
        return [self._bin / "kube-scheduler", *self._as_sole_client()]

    def _as_front_proxy(self) -> list[str]:
        """With these it tells an extension API server who it is, and who is calling."""
        folder, authority = self._sandbox.folder, Authority()
        keys = authority.issue(folder / "front-proxy", "front-proxy")
        ca = write_private(folder / "front-ca.crt", authority.pem)
        # No client has a certificate, but an extension server logs errors if this CA is missing.
        unused = write_private(folder / "client-ca.crt", Authority().pem)
        return [
            f"--client-ca-file={unused}",
            f"--requestheader-client-ca-file={ca}",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            f"--proxy-client-cert-file={keys.certificate}",
            f"--proxy-client-key-file={keys.key}",
        ]

    def _as_sole_client(self) -> list[str]:
        return [
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            *_UNTHROTTLED,
            *self._gates,
        ]
