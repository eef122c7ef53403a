"""The real kind, on Docker or Podman. A tunnel joins each node to the sandbox."""

import contextlib
import json
import os
import socket
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from reconverge.base import progress, settings
from reconverge.base.errors import HarnessError
from reconverge.clusters import hosts, kind_nodes, kind_records, storage
from reconverge.clusters.cluster import SCHEDULER, Cluster, Needs
from reconverge.images import engine, pull
from reconverge.images.registry import Registry
from reconverge.kube import conditions, kubeconfig
from reconverge.kube.kubeconfig import Upstream
from reconverge.kube.resources import NODES, Object
from reconverge.programs import cache, pinned
from reconverge.sandbox import addresses
from reconverge.sandbox.abilities import why_no_namespaces
from reconverge.sandbox.relay import dialer
from reconverge.sandbox.sandbox import Sandbox
from reconverge.sandbox.tunnel import Tunnel

_READY = conditions.parse("condition=Ready")
_HOSTS = "/etc/containerd/certs.d"
_NODE_PATIENCE = 180.0
# By default it is 50 s. A kubelet reports every 10 s.
_SILENCE_OF_A_LOST_NODE = "25s"
# The memory that a kind node takes, with a target on it.
_MEMORY = 2 * 2**30
# About how many inotify instances a node takes, of those that its user may have.
_INOTIFY = 40
# The node images that were published with our release of kind. The first is its default.
_IMAGES = {
    "1.37.0": "a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5",
    "1.36.4": "099e049362a1526b2db71494e1947aae99bd16290d7c895f2b7ea312e3cbfaed",
    "1.35.8": "07b2536e30b803ed61d1677a79df6115f798ce64c80f9e22f6ed45afd09323c0",
    "1.34.11": "44e222ee2132dab25ff87301682f89eb82c7880ea3a1bf543bfe9708fd08d67d",
    # kind publishes no newer images of these. They are those of its v0.30.
    "1.34.0": "7416a61b42b1662ca6ca89f02028ac133a309a2a30ba309614e8ec94d976dc5a",
    "1.33.4": "25a6018e48dfcaee478f4a59af81157a437f15e6e140bf103f85a2e7cd0cbbf2",
    "1.32.8": "abd489f042d2b644e2d033f5c2d900bc707798d075e8186cb65e3f1367a9d5a1",
    "1.31.12": "0f5cc49c5e73c0c2bb6e2df56e7df189240d83cf94edfa30946482eb08ec57d2",
}


def capacity() -> int:
    """How many clusters the engine's machine can hold at once."""
    found = engine.find()
    by_inotify = (inotify_instances() or found.cpus * _INOTIFY) // _INOTIFY
    return max(1, min(found.cpus, found.memory // _MEMORY, by_inotify))


def inotify_instances() -> int | None:
    limit = Path("/proc/sys/fs/inotify/max_user_instances")
    return int(limit.read_text()) if limit.exists() else None


def why_none() -> str | None:
    """Why kind cannot run here at all."""
    remote = urlsplit(os.environ.get("DOCKER_HOST", "")).hostname
    if remote and remote not in ("localhost", "127.0.0.1"):
        return (
            f"DOCKER_HOST is {remote}, and kind would listen on its loopback. Run reconverge there."
        )
    return engine.why_none()


def _image_of(release: str | None) -> str | None:
    fitting = (image for image in _IMAGES if not release or f"{image}.".startswith(f"{release}."))
    return next((f"kindest/node:v{number}@sha256:{_IMAGES[number]}" for number in fitting), None)


@contextlib.contextmanager
def _network_lock() -> Iterator[None]:
    """Start one kind cluster at a time on Podman, where two would race to make the network."""
    name = os.environ.get(f"KIND_EXPERIMENTAL_{engine.find().name.upper()}_NETWORK", "kind")
    with FileLock(cache.root() / "locks" / "kind-network"):
        if name not in engine.find().run("network", "ls", "--format={{.Name}}").split():
            yield
            return
    yield


class Kind(Cluster):
    name = "kind"
    address = addresses.HOST
    runs_go_as_pods = True

    def __init__(self, needs: Needs, *, image: str | None, keep: bool) -> None:
        super().__init__(needs)
        self._named_image = image
        self._asked_for = needs.kubernetes or settings.kubernetes()
        self._image = image or _image_of(self._asked_for) or ""
        # A later run may build other images under the same names.
        self.outlives_the_run = keep and not needs.stand_ins
        self._trusted: list[str] = []
        self._tunnels: list[Tunnel] = []

    @property
    def architecture(self) -> str:
        return engine.find().architecture

    def why_not(self) -> str | None:
        if self.needs.simulated_node or SCHEDULER in self.needs.without:
            return "only the embedded cluster can have a simulated node, or no scheduler"
        release, image = self._asked_for, self._named_image
        if release and image and f"v{release}" not in image:
            return f"the target needs Kubernetes {release}, and --kind-image names another image"
        if not self._image:
            known = ", ".join(_IMAGES)
            return f"kind has images of Kubernetes {known}. For {release}, give --kind-image"
        return why_none()

    def fetch(self) -> None:
        pinned.kind()
        pinned.registry()
        pinned.tunnel(self.architecture)
        if self.needs.node and not self.needs.pods and not why_no_namespaces():
            pinned.coredns()

    def fits(self, needs: Needs) -> bool:
        ours = self.needs
        return (needs.control_plane, needs.stand_ins) == (ours.control_plane, ours.stand_ins)

    def trust_registry(self, address: str, *, for_every_image: bool = False) -> None:
        folder = f"{_HOSTS}/{hosts.EVERY_REGISTRY if for_every_image else address}"
        settings_file = hosts.plain_http(address).encode()
        for node in self._nodes:
            kind_nodes.run(node, "mkdir", "-p", folder)
            kind_nodes.run(node, "dd", f"of={folder}/{hosts.FILE}", given=settings_file)
        self._trusted.append(folder)

    def publish(self, host: str, port: int) -> Callable[[], None]:
        loop = self.sandbox.loop
        for tunnel in self._tunnels:
            loop.run(tunnel.listen(port, dialer(self.sandbox.new_socket, host, port)))

        def withdraw() -> None:
            for tunnel in self._tunnels:
                loop.run(tunnel.unlisten(port))

        return withdraw

    async def dial_pod(self, host: str, port: int) -> socket.socket:
        return await self._tunnels[0].dial(host, port)

    def on_node(self, node: str, *argv: str) -> None:
        kind_nodes.run(node or self._nodes[0], *argv)

    def lose_node(self, node: str, undo: contextlib.ExitStack) -> None:
        # The control plane may still count it as lost when the next trial begins.
        self.dirty = True
        kind_nodes.lose(node, undo)

    def _start(self) -> None:
        self.sandbox = Sandbox(self.fail, node=False, logs=self.logs)
        self._stack.callback(self.sandbox.close)
        self.registry = Registry(self.sandbox, self.died)
        reused = not self.needs.stand_ins and self._adopt()
        if not reused:
            self._record = kind_records.KindRecord.new(engine.find().name)
        self._stack.callback(self._let_go)
        if not reused:
            with _network_lock():
                self._create()
        config = kubeconfig.flattened(self._record.kubeconfig)
        server = config["clusters"][0]["cluster"]
        port = self.sandbox.forward_out(urlsplit(server["server"]).port or 0)
        server["server"] = f"https://127.0.0.1:{port}"
        self.kubeconfig = kubeconfig.save(config, self.sandbox.folder / "inside.kubeconfig")
        self.upstream = Upstream(server["server"], kubeconfig.trust_of(server))
        self._connect(self._record.kubeconfig)
        for node in self._nodes:
            self._dig_tunnel(node)
        self.observer.refresh()
        # Beside workers, the control plane keeps its taint.
        wanted = self.needs.workers or 1
        # kind's own --wait reports success when it runs out.
        self.observer.wait(
            lambda: sum(map(_usable, self.observer.objects(NODES.key))) >= wanted,
            "the kind nodes",
            _NODE_PATIENCE,
        )
        self.publish("127.0.0.1", self.registry.port)
        self.trust_registry(self.own_images)
        # kind's own node image brings a provisioner. Another image may not.
        if storage.lacks_a_provisioner(self.observer):
            self._serve_volumes(storage.NodeFolders(self.on_node, self._nodes[1:]))

    def _adopt(self) -> bool:
        for record in kind_records.idle():
            if record.kept_for == self._purpose:
                self._record = record
                record.keep_for(None)
                try:
                    for node in self._nodes:
                        kind_nodes.run(node, "true")
                except HarnessError:
                    record.delete()
                else:
                    progress.say(f"reusing the kind cluster {record.name}")
                    self.outlives_the_run = True
                    return True
            record.release()
        return False

    @property
    def _purpose(self) -> str:
        return json.dumps([engine.find().name, self._image, *self.needs.control_plane[1:]])

    def _create(self) -> None:
        controllers = [
            "*",
            "bootstrapsigner",
            "tokencleaner",
            *(f"-{c}" for c in self.needs.without),
        ]
        # No leader election: one node has no standby, and a starved leader would restart.
        alone = {"leader-elect": "false"}
        flags = alone | {"controllers": ",".join(controllers)}
        if self.needs.workers:
            flags["node-monitor-grace-period"] = _SILENCE_OF_A_LOST_NODE
        control_plane = {
            "kind": "ClusterConfiguration",
            "controllerManager": {"extraArgs": flags},
            "scheduler": {"extraArgs": alone},
        }
        # From 1.35 on, a kubelet refuses cgroup v1 unless it is told otherwise.
        kubelet = {"kind": "KubeletConfiguration", "failCgroupV1": False}
        config = {
            "kind": "Cluster",
            "apiVersion": "kind.x-k8s.io/v1alpha4",
            "nodes": [{"role": "control-plane"}, *[{"role": "worker"}] * self.needs.workers],
            "featureGates": dict(self.needs.feature_gates),
            "runtimeConfig": dict.fromkeys(self.needs.apis, "true"),
            "kubeadmConfigPatches": [json.dumps(control_plane), json.dumps(kubelet)],
            "containerdConfigPatches": [
                f'[plugins."io.containerd.grpc.v1.cri".registry]\nconfig_path = "{_HOSTS}"\n'
            ],
        }
        progress.say(f"creating the kind cluster {self._record.name}")
        if not engine.find().image_id(self._image):
            pull.check_allowed(self._image)
        log = self.logs / "kind.log"
        try:
            self._record.kind(
                "create",
                "cluster",
                "--config=-",
                f"--image={self._image}",
                log=log,
                given=json.dumps(config),
            )
        except HarnessError as error:
            if "failed to pull image" not in log.read_text(errors="replace"):
                raise
            raise HarnessError(
                f"{error}\nName a node image that can be pulled with --kind-image."
            ) from None

    def _dig_tunnel(self, node: str) -> None:
        tunnel = kind_nodes.prepare_tunnel(node, self.logs / "tunnel.log", self.fail)
        self.sandbox.loop.run(tunnel.start())
        self._stack.callback(lambda: self.sandbox.loop.run(tunnel.close()))
        self._tunnels.append(tunnel)

    def _let_go(self) -> None:
        try:
            if self.outlives_the_run and self.is_reusable:
                for node in self._nodes:
                    kind_nodes.run(node, "rm", "-rf", *self._trusted)
                self._record.keep_for(self._purpose)
                progress.say(
                    f"kept the kind cluster {self._record.name}: {self._record.kubeconfig}"
                )
            else:
                self._record.delete()
        finally:
            self._record.release()

    @property
    def _nodes(self) -> list[str]:
        return kind_nodes.names(self._record.name, self.needs.workers)


def _usable(node: Object) -> bool:
    return _READY(node) and not node["spec"].get("taints")
