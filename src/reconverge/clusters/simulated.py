"""The embedded cluster with kwok in place of a kubelet: pods become Ready, and nothing runs."""

import functools
from pathlib import Path

from reconverge.clusters import simulated_nodes
from reconverge.clusters.chores import Chores
from reconverge.clusters.control_plane import Command
from reconverge.clusters.embedded import Embedded
from reconverge.clusters.simulated_outages import SimulatedOutages
from reconverge.clusters.simulated_pods import SimulatedPods
from reconverge.clusters.storage import SimulatedDisks
from reconverge.history.records import SIMULATED, Change
from reconverge.kube import conditions
from reconverge.kube.pods import node_of
from reconverge.kube.resources import NAMESPACES, NODES, PODS, Object
from reconverge.programs import pinned
from reconverge.sandbox.abilities import why_no_namespaces

_STAGES = Path(__file__).with_name("simulated_stages.yaml")
_READY = conditions.parse("condition=Ready")


class Simulated(Embedded):
    name = SIMULATED

    def fetch(self) -> None:
        super().fetch()
        pinned.kwok()
        if not why_no_namespaces():
            pinned.coredns()

    def tidy_up(self) -> None:
        pods = self.simulated_pods
        assert pods
        assert self.simulated_outages
        self.simulated_outages.undo_all()
        super().tidy_up()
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
        chores = Chores("the simulated node", self.suspect)
        self._stack.callback(chores.close)
        self._later = chores.later
        self.simulated_pods = SimulatedPods(self.client, self.observer, minor_release, self._later)
        self.simulated_outages = SimulatedOutages(self.client, self.observer, self.simulated_pods)
        self._serve_volumes(SimulatedDisks())
        self._stack.enter_context(self.observer.listening(self._see))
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
