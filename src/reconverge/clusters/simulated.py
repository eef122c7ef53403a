"""The embedded cluster with kwok in place of a kubelet: pods become Ready, and nothing runs."""

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from reconverge.base import machine, yaml_loader
from reconverge.base.errors import explain
from reconverge.clusters import simulated_storage as storage
from reconverge.clusters.control_plane import Command
from reconverge.clusters.embedded import Embedded
from reconverge.clusters.simulated_pods import ACCEPTED, SimulatedPods
from reconverge.history.records import SIMULATED, Change
from reconverge.kube import conditions
from reconverge.kube.resources import NODES, PODS, Object
from reconverge.programs import pinned
from reconverge.sandbox import addresses

# Three, so that pods which must be on different nodes can be scheduled.
_NAMES = ("simulated-1", "simulated-2", "simulated-3")
# What kwok does to nodes and pods. These are its own defaults, in its module.
_STAGES = ("node/fast", "node/heartbeat-with-lease", "pod/fast")
_READY = conditions.parse("condition=Ready")


class Simulated(Embedded):
    name = SIMULATED

    def fetch(self) -> None:
        super().fetch()
        pinned.kwok()

    def _start(self) -> None:
        super()._start()
        self.simulated_pods = SimulatedPods(self.client, self.observer)
        self._worker = ThreadPoolExecutor(1, "simulated node")
        self._stack.callback(self._worker.shutdown, cancel_futures=True)
        self._stack.enter_context(self.observer.listening(self._see))
        storage.install(self.client)
        command: Command = [
            pinned.kwok().bin / "kwok",
            f"--kubeconfig={self.kubeconfig}",
            "--manage-all-nodes=true",
            "--node-lease-duration-seconds=40",
            f"--cidr={addresses.PODS}",
            f"--config={self._write_stages()}",
        ]
        # With a HOME of its own, it reads no configuration of the user's.
        home = {"HOME": str(self.sandbox.folder)}
        kwok = self.sandbox.spawn("kwok", command, env=home, on_exit=self.died)
        for name in _NAMES:
            known = {"hostname": name, "os": "linux", "arch": machine.architecture()}
            labels = {f"kubernetes.io/{key}": value for key, value in known.items()}
            meta = {"name": name, "labels": labels}
            self.apply(NODES, {"apiVersion": "v1", "kind": "Node", "metadata": meta})
        kwok.wait_until(
            lambda: sum(map(_READY, self.observer.objects(NODES.key))) == len(_NAMES), "Ready"
        )

    def _write_stages(self) -> Path:
        path = self.sandbox.folder / "stages.yaml"
        path.write_text(yaml.safe_dump_all(_stages()), encoding="utf-8")
        return path

    def _see(self, change: Change, before: Object | None) -> None:
        assert self.simulated_pods
        obj = change.object
        if change.event == "DELETED":
            return
        if change.resource == PODS.key and _node_of(obj) and not _node_of(before):
            self._in_turn(functools.partial(self.simulated_pods.accept, obj))
        elif change.resource == storage.CLAIMS.key:
            self._in_turn(functools.partial(storage.serve_claim, self.client, obj))
        elif change.resource == storage.VOLUMES.key:
            self._in_turn(functools.partial(storage.remove_if_released, self.client, obj))

    def _in_turn(self, work: Callable[[], None]) -> None:
        """Do it on another thread, since the observer's must not block."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self.suspect(f"the simulated node failed: {explain(error)}")

        self._worker.submit(guarded)


def _node_of(pod: Object | None) -> str:
    return str(pod["spec"].get("nodeName", "")) if pod else ""


def _stages() -> Iterator[Object]:
    for name in _STAGES:
        folder = pinned.kwok().modules["sigs.k8s.io/kwok"] / "kustomize/stage" / name
        for path in sorted(set(folder.glob("*.yaml")) - {folder / "kustomization.yaml"}):
            stage = yaml_loader.load_first(path, path.read_bytes())
            if stage["metadata"]["name"] == "pod-ready":
                stage["spec"]["selector"]["matchExpressions"].append(ACCEPTED)
            yield stage
