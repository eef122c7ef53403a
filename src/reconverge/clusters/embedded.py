"""Real Kubernetes as plain processes, with a real node where we are root on Linux."""

import ssl

from reconverge.clusters import node
from reconverge.clusters.cluster import Cluster, Needs, Upstream
from reconverge.clusters.control_plane import Command, ControlPlane
from reconverge.kube import conditions
from reconverge.kube.resources import NODES, SERVICE_ACCOUNTS
from reconverge.tools import programs
from reconverge.tools.registry import Registry
from reconverge.tools.sandbox.box import Process, Sandbox, why_no_node

_READY = conditions.parse("condition=Ready")


class Embedded(Cluster):
    name = "embedded"
    _node: node.Node | None = None

    @classmethod
    def why_not(cls, needs: Needs) -> str | None:
        reason = why_no_node() if needs.node else None
        return f"the target runs pods, and {reason}" if reason else None

    @classmethod
    def fetch(cls, needs: Needs) -> None:
        programs.kubernetes(needs.kubernetes)
        programs.etcd()
        programs.registry()
        if needs.node:
            node.fetch()

    def trust_registry(self, address: str) -> None:
        if self._node:
            self._node.trust_registry(address)

    def _start(self) -> None:
        self.fetch(self.needs)
        self.sandbox = Sandbox(node=self.needs.node, logs=self.logs)
        self._stack.callback(self.sandbox.close)
        plane = ControlPlane(self.sandbox, self.needs)
        self.kubeconfig = plane.kubeconfig
        tls = ssl.create_default_context(cafile=plane.ca)
        self.upstream = Upstream(f"https://127.0.0.1:{plane.port}", tls)

        etcd = self._spawn("etcd", plane.etcd())
        # An API server that finds no etcd waits a second before it tries again.
        etcd.wait_until((self.sandbox.folder / "etcd:2379").exists, "listening")
        api_server = self._spawn("kube-apiserver", plane.api_server())
        self.registry = Registry(self.sandbox, self.died)
        if self.needs.node:
            self._node = node.Node(self.sandbox, plane, self.registry)
            self._spawn("containerd", self._node.containerd())
            self._node.push_pause()
        self._connect(plane.write_kubeconfig("outside", self.sandbox.forward(plane.port)))
        api_server.wait_until(self.client.healthy, "ready")

        last = self._spawn("kube-controller-manager", plane.controller_manager())
        self._spawn("kube-scheduler", plane.scheduler())
        if self._node:
            kubelet = self._spawn("kubelet", self._node.kubelet())
            self._spawn("kube-proxy", self._node.kube_proxy())
        self.observer.refresh()
        if self._node:
            kubelet.wait_until(lambda: any(map(_READY, self.observer.objects(NODES.key))), "Ready")
        last.wait_until(self._controllers_run, "working")

    def _controllers_run(self) -> bool:
        return not self.makes_accounts or bool(
            self.observer.get(SERVICE_ACCOUNTS.key, "default", "default")
        )

    def _spawn(self, name: str, command: Command) -> Process:
        env = self._node.env if self._node else None
        return self.sandbox.spawn(name, command, env=env, on_exit=self.died)
