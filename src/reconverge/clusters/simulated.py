"""The embedded cluster with kwok in place of a kubelet: pods become Ready, and nothing runs."""

from reconverge.base import machine
from reconverge.clusters.control_plane import Command
from reconverge.clusters.embedded import Embedded
from reconverge.kube import conditions
from reconverge.kube.resources import NODES
from reconverge.programs import pinned
from reconverge.sandbox import addresses

# Three, so that pods which must be on different nodes can be scheduled.
_NAMES = ("simulated-1", "simulated-2", "simulated-3")
# What kwok does to nodes and pods. These are its own defaults, in its module.
_STAGES = ("node/fast", "node/heartbeat-with-lease", "pod/fast")
_READY = conditions.parse("condition=Ready")


class Simulated(Embedded):
    name = "embedded+simulated-node"

    def fetch(self) -> None:
        super().fetch()
        pinned.kwok()

    def _start(self) -> None:
        super()._start()
        built = pinned.kwok()
        folders = (built.modules["sigs.k8s.io/kwok"] / "kustomize/stage" / each for each in _STAGES)
        stages = [f for d in folders for f in sorted(d.glob("*.yaml")) if f.stem != "kustomization"]
        command: Command = [
            built.bin / "kwok",
            f"--kubeconfig={self.kubeconfig}",
            "--manage-all-nodes=true",
            "--node-lease-duration-seconds=40",
            f"--cidr={addresses.PODS}",
            *(f"--config={stage}" for stage in stages),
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
