"""What faults do to the cluster and to the target, rather than to a request."""

import contextlib
from collections.abc import Sequence

from reconverge.base.errors import HarnessError
from reconverge.history.records import Change, Lifecycle, Request
from reconverge.kube.client import RefusedError
from reconverge.kube.resources import Object, Resource
from reconverge.trial.launch.component import Running
from reconverge.trial.scene import Scene

_RESTART = 60.0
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

    def back_by(self) -> float:
        """Until when to wait for what was killed to be seen running again."""
        starts = {
            e.component: e.t for e in self._scene.history.of(Lifecycle) if e.event == "started"
        }
        away = (t for component, t in self._killed.items() if starts.get(component, 0.0) < t)
        return max(away, default=-_RESTART) + _RESTART

    def _leases_of(self, component: str) -> list[Object]:
        requests = self._scene.history.of(Request)
        mine = {r.identity for r in requests if r.component == component and r.verb != "get"}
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
