"""What faults do to the cluster and to the target, rather than to a request."""

import contextlib
from collections.abc import Sequence

from reconverge.base.errors import HarnessError
from reconverge.history.records import WRITES, Change, Lifecycle, Reply, Request
from reconverge.kube.client import RefusedError
from reconverge.kube.resources import Object, Resource
from reconverge.trial.launch.component import Running
from reconverge.trial.scene import Scene

_REPORTED = 30.0
_LEASES = "leases.coordination.k8s.io"


class Meddling:
    def __init__(self, scene: Scene) -> None:
        self.components: Sequence[Running] = ()
        self._killed: dict[str, float] = {}
        self._scene = scene
        self._observer = scene.cluster.observer

    def delete(self, victim: Change) -> None:
        self._scene.ledger.delete(f"{victim.resource}/{victim.identity[2]}", victim.identity[1])

    def patch(self, victim: Change, changes: Object) -> None:
        resource, namespace, name = victim.identity
        self._scene.ledger.patch(f"{resource}/{name}", namespace, changes)

    def kill(self, component: str) -> None:
        running = next((each for each in self.components if each.name == component), None)
        if not running:
            raise HarnessError(f"there is no component {component} to kill.")
        held = self._leases_of(component)
        self._killed[component] = self._scene.history.now()
        running.kill()
        # Its successor would wait a minute for these to run out. That would test only the clock.
        leases = self._observer.resources.named(_LEASES)
        for lease in held:
            self._release(leases, lease)

    def seen_dead_by(self) -> float:
        """Until when to wait for the exit of what was killed. A kubelet reports it late."""
        exits = {e.component: e.t for e in self._scene.history.of(Lifecycle) if e.event == "exited"}
        unseen = (t + _REPORTED for name, t in self._killed.items() if exits.get(name, 0.0) < t)
        return max(unseen, default=0.0)

    def _leases_of(self, component: str) -> list[Object]:
        history = self._scene.history
        stored = {reply.id for reply in history.of(Reply) if reply.stored in (200, 201)}
        writes = (r for r in history.of(Request) if r.verb in WRITES and r.id in stored)
        mine = {write.identity for write in writes if write.component == component}
        found = (
            self._observer.get(key, name, namespace)
            for key, namespace, name in mine
            if key == _LEASES
        )
        return [lease for lease in found if lease and lease["spec"].get("holderIdentity")]

    def _release(self, leases: Resource, lease: Object) -> None:
        meta, holder = lease["metadata"], "/spec/holderIdentity"
        patch = [
            {"op": "test", "path": holder, "value": lease["spec"]["holderIdentity"]},
            {"op": "replace", "path": holder, "value": ""},
        ]
        # It is refused if the successor holds it already.
        with contextlib.suppress(RefusedError):
            self._scene.cluster.client.patch(leases.path(meta["namespace"], meta["name"]), patch)
