"""What faults do to the cluster and to the target, rather than to a request."""

from collections.abc import Sequence

from reconverge.base.errors import HarnessError
from reconverge.deploy import leader_locks
from reconverge.deploy.component import Running
from reconverge.environment.environment import Scene
from reconverge.history.records import Change, Lifecycle
from reconverge.kube.resources import Object

_REPORTED = 30.0


class Meddling:
    def __init__(self, scene: Scene) -> None:
        self.components: Sequence[Running] = ()
        self._killed: dict[str, float] = {}
        self._scene = scene

    def delete(self, victim: Change) -> None:
        self._scene.ledger.delete(f"{victim.resource}/{victim.identity[2]}", victim.identity[1])

    def patch(self, victim: Change, changes: Object) -> None:
        resource, namespace, name = victim.identity
        self._scene.ledger.patch(f"{resource}/{name}", namespace, changes)

    def kill(self, component: str) -> None:
        running = next((each for each in self.components if each.name == component), None)
        if not running:
            raise HarnessError(f"there is no component {component} to kill.")
        held = leader_locks.held_by(self._scene, component)
        self._killed[component] = self._scene.history.now()
        running.kill()
        # A kubelet would report the exit too late for this.
        leader_locks.release(self._scene, held)

    def seen_dead_by(self) -> float:
        """Until when to wait for the exit of what was killed. A kubelet reports it late."""
        exits = {e.component: e.t for e in self._scene.history.of(Lifecycle) if e.event == "exited"}
        unseen = {name: t + _REPORTED for name, t in self._killed.items() if exits.get(name, 0) < t}
        if late := [name for name, limit in unseen.items() if limit <= self._scene.history.now()]:
            raise HarnessError(f"{late[0]} was killed, but was not seen to end.")
        return max(unseen.values(), default=0.0)
