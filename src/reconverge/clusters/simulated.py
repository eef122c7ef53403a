"""The embedded cluster with kwok in place of a kubelet: pods become Ready, and nothing runs."""

import contextlib
import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reconverge.base.errors import explain
from reconverge.clusters import simulated_nodes
from reconverge.clusters import simulated_storage as storage
from reconverge.clusters.control_plane import Command
from reconverge.clusters.embedded import Embedded
from reconverge.clusters.simulated_outages import SimulatedOutages
from reconverge.clusters.simulated_pods import SimulatedPods
from reconverge.history.records import SIMULATED, Change
from reconverge.kube import conditions
from reconverge.kube.client import RefusedError
from reconverge.kube.pods import node_of
from reconverge.kube.resources import NAMESPACES, NODES, PODS, Object
from reconverge.programs import pinned

_STAGES = Path(__file__).with_name("simulated_stages.yaml")
_READY = conditions.parse("condition=Ready")
_AFTER_A_REFUSAL = 1.0


class Simulated(Embedded):
    name = SIMULATED

    def fetch(self) -> None:
        super().fetch()
        pinned.kwok()

    def tidy_up(self) -> None:
        pods = self.simulated_pods
        assert pods
        assert self.simulated_outages
        self.simulated_outages.undo_all()
        self._storage.remove_unclaimed()
        # A pod of the set-up may be kept for the next trial, and must then be as new.
        inhabited = {pod["metadata"]["namespace"] for pod in self.observer.objects(PODS.key)}
        for name in inhabited & pods.disturbed:
            namespace = self.client.get(NAMESPACES.path(name=name))
            if namespace and "deletionTimestamp" not in namespace["metadata"]:
                self.dirty = True
        pods.disturbed.clear()

    def _start(self) -> None:
        super()._start()
        minor_release = int(self.release.split(".")[1])
        self.simulated_pods = SimulatedPods(self.client, self.observer, minor_release, self._later)
        self.simulated_outages = SimulatedOutages(self.client, self.observer, self.simulated_pods)
        self._storage = storage.SimulatedStorage(self.client, self.observer)
        self._worker = ThreadPoolExecutor(1, "simulated node")
        self._stack.callback(self._worker.shutdown, cancel_futures=True)
        self._stack.enter_context(self.observer.listening(self._see))
        self._storage.install()
        stages = self.sandbox.folder / "stages.yaml"
        stages.write_text(_STAGES.read_text().replace("MINOR_RELEASE", str(minor_release)))
        command: Command = [
            pinned.kwok().bin / "kwok",
            f"--kubeconfig={self.kubeconfig}",
            "--manage-all-nodes=true",
            "--node-lease-duration-seconds=40",
            f"--config={stages}",
        ]
        # With a HOME of its own, it reads no configuration of the user's.
        home = {"HOME": str(self.sandbox.folder)}
        kwok = self.sandbox.spawn("kwok", command, env=home, on_exit=self.died)
        nodes = simulated_nodes.manifests(self.release)
        for node in nodes:
            self.client.call("POST", NODES.path(), node)
        kwok.wait_until(
            lambda: sum(map(_READY, self.observer.objects(NODES.key))) == len(nodes), "Ready"
        )

    def _see(self, change: Change, before: Object | None) -> None:
        pods, obj = self.simulated_pods, change.object
        assert pods
        if change.resource == PODS.key and node_of(obj):
            work = pods.forget if change.event == "DELETED" else pods.attend
            self._later(functools.partial(work, obj))
        elif change.event == "DELETED":
            return
        elif change.resource == NODES.key and not before:
            pods.attend_all_on(obj["metadata"]["name"])
        elif change.resource == NODES.key and self.simulated_outages:
            self._later(functools.partial(self.simulated_outages.report_again, obj))
        elif change.resource == storage.CLAIMS.key:
            self._later(functools.partial(self._storage.serve, obj))
        elif change.resource == storage.VOLUMES.key:
            self._later(functools.partial(self._storage.reclaim, obj))

    def _later(self, work: Callable[[], None], delay: float = 0.0) -> None:
        """Do it on another thread, since the observer's must not block."""
        if delay:
            timer = threading.Timer(delay, self._later, [work])
            timer.daemon = True
            timer.start()
            return
        # A timer may outlast the cluster.
        with contextlib.suppress(RuntimeError):
            self._worker.submit(self._guarded, work)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            # A target's webhook may be down, or may guard its pods. A kubelet then asks again.
            if isinstance(error, RefusedError) and "webhook" in error.message:
                self._later(work, _AFTER_A_REFUSAL)
            else:
                self.suspect(f"the simulated node failed: {explain(error)}")
