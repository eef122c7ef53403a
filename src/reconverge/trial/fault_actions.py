"""What faults do to the cluster and to the target, rather than to a request."""

from collections.abc import Sequence

from reconverge.base.errors import HarnessError
from reconverge.deploy import leader_locks
from reconverge.deploy.component import RunningComponent
from reconverge.environment.environment import Environment
from reconverge.faults.fault import PodState
from reconverge.history.records import Change, Lifecycle
from reconverge.kube.resources import Object

_REPORTED = 30.0


class ClusterActions:
    def __init__(self, env: Environment, components: Sequence[RunningComponent]) -> None:
        self._components = components
        self._killed: dict[str, float] = {}
        self._env = env

    def delete(self, change: Change) -> None:
        self._env.objects.delete(f"{change.resource}/{change.identity[2]}", change.identity[1])

    def patch(self, change: Change, changes: Object) -> None:
        resource, namespace, name = change.identity
        self._env.objects.patch(f"{resource}/{name}", namespace, changes)

    def set_pod(self, pod: Object, state: PodState) -> bool:
        pods = self._env.cluster.simulated_pods
        return pods is not None and pods.report(pod, state)

    def kill(self, component: str) -> None:
        running = next((each for each in self._components if each.name == component), None)
        if not running:
            raise HarnessError(f"there is no component {component} to kill.")
        held = leader_locks.held_by(self._env, component)
        self._killed[component] = self._env.history.now()
        running.kill()
        # Release its leader locks now, because a kubelet reports a pod's exit late.
        leader_locks.release(self._env, held)

    def kill_all(self) -> None:
        for component in self._components:
            self.kill(component.name)

    def exit_deadline(self) -> float:
        """Until when to wait for the exit of what was killed. A kubelet reports it late."""
        exits = {e.component: e.t for e in self._env.history.of(Lifecycle) if e.event == "exited"}
        unseen = {name: t + _REPORTED for name, t in self._killed.items() if exits.get(name, 0) < t}
        if late := [name for name, limit in unseen.items() if limit <= self._env.history.now()]:
            raise HarnessError(f"{late[0]} was killed, but was not seen to end.")
        return max(unseen.values(), default=0.0)
