"""Real Kubernetes as plain processes, with a real node where we are root on Linux."""

import contextlib
import socket
import ssl
import sys
from collections.abc import Callable

from reconverge.clusters import hosts, node
from reconverge.clusters.cluster import SCHEDULER, Cluster
from reconverge.clusters.control_plane import Command, ControlPlane
from reconverge.clusters.storage import NodeFolders
from reconverge.images.registry import Registry
from reconverge.kube import conditions
from reconverge.kube.client import Client
from reconverge.kube.kubeconfig import Upstream
from reconverge.kube.resources import NODES, SERVICE_ACCOUNTS
from reconverge.programs import kubernetes, pinned, system
from reconverge.sandbox import addresses
from reconverge.sandbox.abilities import why_no_namespaces
from reconverge.sandbox.relay import dialer
from reconverge.sandbox.sandbox import Process, Sandbox

_READY = conditions.parse("condition=Ready")
# Make the Go programs collect garbage less often, because cores run short before memory does.
_LESS_COLLECTING = {"GOGC": "300"}
# These two do most of a trial's work, in pieces that cost less than waking a second thread.
_ON_ONE_CORE = ("etcd", "kube-apiserver")


class Embedded(Cluster):
    name = "embedded"
    address = addresses.HOST
    _node: node.Node | None = None
    _api_server: Process | None = None
    _plane: ControlPlane
    _manager: Process

    def why_not(self) -> str | None:
        if self.needs.workers:
            return "the target asks for `cluster.workers`, and the embedded cluster has one node"
        if self.needs.outside:
            return "a pod with `network: host` has no way out of the embedded node"
        if self.needs.manifests and sys.platform != "linux":
            return "a process can be given its pod's files only on Linux, as in any container"
        if self._takes_proot and (reason := system.PROOT.why_not()):
            return f"without namespaces {reason}, to give a process its pod's files"
        reason = node.why_not() if self.needs.node else None
        return f"the target runs pods, and {reason}" if reason else None

    @property
    def _takes_proot(self) -> bool:
        return self.needs.manifests and bool(why_no_namespaces())

    def fetch(self) -> None:
        kubernetes.install(self.needs.release)
        pinned.etcd()
        if self._takes_proot:
            system.PROOT.install()
        if self.needs.node:
            node.fetch(self.needs.release)

    def publish(self, host: str, port: int) -> Callable[[], None]:
        return lambda: None

    def trust_registry(self, address: str, *, for_every_image: bool = False) -> None:
        if self._node:
            self._node.trust_registry(address, hosts.EVERY_REGISTRY if for_every_image else address)

    async def dial_pod(self, host: str, port: int) -> socket.socket:
        return await dialer(self.sandbox.new_socket, host, port)()

    def on_node(self, node: str, *argv: str) -> None:
        assert self._node
        self.sandbox.run(argv, self._node.env)

    def restart_controllers(self) -> None:
        self._manager.stop()
        if self.makes_accounts:
            self.client.remove(SERVICE_ACCOUNTS, "default", "default")
            self.observer.wait(lambda: not self._controllers_run(), "the old controllers to stop")
        self._manager = self._spawn("kube-controller-manager", self._plane.controller_manager())
        self._manager.wait_until(self._controllers_run, "working")

    def died(self, process: Process) -> None:
        super().died(process)
        # Without etcd the API server would hold our requests until they time out, so kill it too.
        if process.name == "etcd" and self._api_server:
            with contextlib.suppress(ConnectionError):
                self._api_server.kill()

    def _start(self) -> None:
        self.sandbox = Sandbox(self.fail, node=self.needs.node, logs=self.logs)
        self._stack.callback(self.sandbox.close)
        plane = ControlPlane(self.sandbox, self.needs)
        self.kubeconfig = plane.kubeconfig
        tls = ssl.create_default_context(cafile=plane.ca)
        self.upstream = Upstream(f"https://127.0.0.1:{plane.port}", tls)

        etcd = self._spawn("etcd", plane.etcd())
        # An API server that finds no etcd waits a second before it tries again.
        etcd.wait_until((self.sandbox.folder / "etcd:2379").exists, "listening")
        self._api_server = api_server = self._spawn("kube-apiserver", plane.api_server())
        self.registry = Registry(self.sandbox, self.died)
        if self.needs.node:
            self._node = node.Node(self.sandbox, plane, self.registry)
            self._spawn("containerd", self._node.containerd())
            self._node.push_pause()
        self._connect(
            plane.write_kubeconfig("outside", self.sandbox.forward(plane.port)),
            Client(plane.kubeconfig, new_socket=self.sandbox.new_socket),
        )
        api_server.wait_until(self.client.healthy, "ready")

        self._plane = plane
        self._manager = self._spawn("kube-controller-manager", plane.controller_manager())
        if SCHEDULER not in self.needs.without:
            self._spawn("kube-scheduler", plane.scheduler())
        if self._node:
            kubelet = self._spawn("kubelet", self._node.kubelet())
            self._spawn("kube-proxy", self._node.kube_proxy())
        self.observer.refresh()
        if self._node:
            self.serve_names()
            self._serve_volumes(NodeFolders(self.on_node))
            kubelet.wait_until(lambda: any(map(_READY, self.observer.objects(NODES.key))), "Ready")
        self._manager.wait_until(self._controllers_run, "working")

    def _controllers_run(self) -> bool:
        return not self.makes_accounts or bool(
            self.observer.get(SERVICE_ACCOUNTS.key, "default", "default")
        )

    def _spawn(self, name: str, command: Command) -> Process:
        env = _LESS_COLLECTING | (self._node.env if self._node else {})
        if name in _ON_ONE_CORE:
            env["GOMAXPROCS"] = "1"
        return self.sandbox.spawn(name, command, env=env, on_exit=self.died)
