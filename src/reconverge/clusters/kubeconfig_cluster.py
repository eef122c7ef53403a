"""A cluster that the user owns. We label what we make there, and change nothing else."""

import contextlib
import functools
import hashlib
import socket
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from reconverge.base import progress
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import shown
from reconverge.clusters.cluster import Cluster, Needs
from reconverge.history.records import BORROWED
from reconverge.images.registry import Registry
from reconverge.kube import kubeconfig
from reconverge.kube.client import Client, RefusedError
from reconverge.kube.kubeconfig import Upstream
from reconverge.kube.resources import Object, Resource
from reconverge.programs import cache, pinned
from reconverge.sandbox.relay import Relay, dialer
from reconverge.sandbox.sandbox import Sandbox

LABEL = "reconverge/made"
_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_ANSWERS_WITHIN = 5.0


@functools.cache
def _pinned(path: Path) -> Object:
    """Read a kubeconfig once, so that `kubectl config use-context` cannot redirect a run."""
    return kubeconfig.flattened(path)


def check(path: Path) -> str:
    """Make sure that the cluster answers, and lets us work. Return its context and address."""
    config = _pinned(path)
    server = config["clusters"][0]["cluster"]
    where = f"context {config['current-context']} ({server['server']})"
    if "proxy-url" in server:
        raise BadInputError(f"{shown(path)}: proxy-url is not supported. Reach {where} directly.")
    review = {"spec": {"resourceAttributes": {"verb": "*", "group": "*", "resource": "*"}}}
    try:
        with contextlib.closing(Client(path, timeout=_ANSWERS_WITHIN)) as client:
            allowed = client.call("POST", _REVIEWS, review)["status"]["allowed"]
    except RefusedError as error:
        raise BadInputError(
            f"{shown(path)}: {where} refused its credentials ({error.status}: {error.message}). "
            "Log in again, or correct its user."
        ) from None
    except HarnessError as error:
        raise BadInputError(
            f"{shown(path)}: {where} is unreachable: {error}. Start it, or correct its server."
        ) from None
    if not allowed:
        raise BadInputError(
            f"{shown(path)}: the user of {where} is no cluster-admin. A trial installs CRDs and "
            "roles, and watches every resource. Use a context that may."
        )
    return where


def one_run_at_a_time(path: Path) -> FileLock:
    server = _pinned(path)["clusters"][0]["cluster"]["server"]
    return FileLock(cache.root() / "locks" / hashlib.sha256(server.encode()).hexdigest()[:12])


class KubeconfigCluster(Cluster):
    name = BORROWED
    outlives_the_run = True
    is_ours = False

    def __init__(self, needs: Needs, *, path: Path, address: str | None) -> None:
        super().__init__(needs)
        self.address = address or ""
        self._path = path

    def why_not(self) -> str | None:
        needs = self.needs
        if any(needs.control_plane) or needs.simulated_node:
            return "the target needs a control plane of its own making"
        if needs.images:
            return "the cluster's nodes cannot pull from the trial's registry"
        if needs.pods and not self.address:
            return "the target runs as a pod, which needs --host-address to reach the proxy"
        return None

    def fetch(self) -> None:
        pinned.registry()

    def fits(self, needs: Needs) -> bool:
        return True

    def apply(self, resource: Resource, manifest: Object) -> tuple[Object, bool]:
        labels = (manifest["metadata"].get("labels") or {}) | {LABEL: "true"}
        return super().apply(
            resource, manifest | {"metadata": manifest["metadata"] | {"labels": labels}}
        )

    def refuse_to_replace(self, resource: Resource, name: str) -> None:
        raise BadInputError(
            f"the cluster of {shown(self._path)} already has {resource.plural}/{name}, which "
            "reconverge will not replace. Uninstall it, or use another cluster. If a killed run "
            f"left it: {self._cleaning}"
        )

    def note_leftovers(self, error: Exception) -> None:
        super().note_leftovers(error)
        progress.say(f"not everything could be removed: {error}\nRun: {self._cleaning}")

    @property
    def _cleaning(self) -> str:
        return f"reconverge clean --cluster kubeconfig:{shown(self._path)}"

    def publish(self, host: str, port: int) -> Callable[[], None]:
        if not self.address:
            raise BadInputError(
                "the cluster has to reach the target's Service on this machine. Give "
                "--host-address, this machine's address on the cluster's network."
            )
        try:
            listener = socket.create_server((self.address, port))
        except OSError as error:
            raise BadInputError(
                f"--host-address: cannot listen on {self.address}: {error.strerror}. Give one of "
                "this machine's own addresses."
            ) from None
        relay = Relay(listener, dialer(self.sandbox.new_socket, host, port))
        self.sandbox.loop.run(relay.start())
        return lambda: self.sandbox.loop.run(relay.close())

    def _start(self) -> None:
        lock = one_run_at_a_time(self._path)
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            progress.say("waiting for another run to finish with this cluster")
            lock.acquire()
        self._stack.callback(lock.release)
        self.sandbox = Sandbox(self.fail, node=False, logs=self.logs, isolate=False)
        self._stack.callback(self.sandbox.close)
        self.registry = Registry(self.sandbox, self.died)
        config = _pinned(self._path)
        self.kubeconfig = kubeconfig.save(config, self.sandbox.folder / "user.kubeconfig")
        server = config["clusters"][0]["cluster"]
        self.upstream = Upstream(
            server["server"].rstrip("/"), kubeconfig.trust_of(server), server.get("tls-server-name")
        )
        self._connect(self.kubeconfig)
        self.observer.refresh()
