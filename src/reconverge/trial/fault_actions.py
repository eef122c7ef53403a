"""What faults do to the cluster and to the target, rather than to a request."""

import contextlib
from collections.abc import Sequence

from reconverge.base.errors import ExpiredError, HarnessError
from reconverge.deploy import leader_locks
from reconverge.deploy.component import RunningComponent
from reconverge.deploy.launcher import Launcher
from reconverge.environment.environment import Environment
from reconverge.faults.fault import FaultRun, PodState
from reconverge.history.history import History
from reconverge.history.records import Change, Lifecycle, Replica, Signal, label_of
from reconverge.kube.resources import Object
from reconverge.targets.release import Release
from reconverge.trial.steps import StepRunner
from reconverge.trial.tampering import Tampering
from reconverge.trial.undoing import Undoing
from reconverge.workload.steps import AnyStep

_REPORTED = 30.0


class ClusterActions:
    def __init__(
        self,
        env: Environment,
        launcher: Launcher,
        steps: StepRunner,
        newer: Release | None,
        baselines: Sequence[History],
    ) -> None:
        self._env = env
        self._launcher = launcher
        self._steps = steps
        self._newer = newer
        self._baselines = baselines

    def delete(self, change: Change) -> None:
        self._env.objects.delete(f"{change.resource}/{change.identity[2]}", change.identity[1])

    def patch(self, change: Change, changes: Object) -> None:
        resource, namespace, name = change.identity
        self._env.objects.patch(f"{resource}/{name}", namespace, changes)

    def do(self, step: AnyStep) -> None:
        self._steps.run_for_a_fault(step)

    def edit_and_revert(self, subject: str, changes: Object) -> None:
        Undoing(self._env, self._steps).edit_and_revert(subject, changes)

    def recreate(self, subject: str) -> None:
        Undoing(self._env, self._steps).recreate(subject)

    def tamper(self, subject: str, changes: Object | None, quiet: float, run: FaultRun) -> None:
        def record_hit(uid: str) -> None:
            async def on_the_loop() -> None:
                run.record_hit(uid=uid)

            self._env.cluster.sandbox.loop.run(on_the_loop())

        tampering = Tampering(self._env, self._launcher, subject, changes, quiet)
        tampering.carry_out(record_hit, self.kill_all)

    def set_pod(self, pod: Object, state: PodState) -> bool:
        pods = self._env.cluster.simulated_pods
        return pods is not None and pods.report(pod, state)

    def signal(self, replica: Replica, signal: Signal) -> None:
        running = self._running(replica)
        held = running.held_locks() if signal == "SIGKILL" else []
        running.is_frozen = signal == "SIGSTOP"
        self._env.history.add(running.event(signal))
        running.send(signal)
        # Release its leader locks now, because a kubelet reports a pod's exit late.
        leader_locks.release(self._env, held)

    def await_exit(self, replica: Replica) -> None:
        history, grace = self._env.history, self._running(replica).grace_period
        history.wait(lambda: (sent := self._dying("SIGTERM").get(replica)) and sent + grace)
        if replica in self._dying("SIGTERM"):
            self.signal(replica, "SIGKILL")

    def kill_all(self) -> None:
        for component in self._launcher.components:
            self.signal(component.replica, "SIGKILL")

    def stop_old_version(self) -> None:
        self._launcher.stop_for_upgrade()

    def start_new_version(self) -> None:
        assert self._newer
        self._env.switch_to(self._newer)
        self._steps.set_up_again()
        # A version that does not start is on record, and the steps go on to their own deadlines.
        with contextlib.suppress(ExpiredError):
            self._launcher.upgrade(self._baselines)

    def exit_deadline(self) -> float:
        """Until when to wait for the exit of what was killed. A kubelet reports it late."""
        unseen = {replica: sent + _REPORTED for replica, sent in self._dying("SIGKILL").items()}
        if late := [each for each, limit in unseen.items() if limit <= self._env.history.now()]:
            raise HarnessError(f"{label_of(late[0])} was killed, but was not seen to end.")
        return max(unseen.values(), default=0.0)

    def _dying(self, signal: Signal) -> dict[Replica, float]:
        """When it was sent, to each replica that has not ended since."""
        events = self._env.history.of(Lifecycle)
        last = {e.replica: e for e in events if e.event in (signal, "exited", "replaced")}
        return {replica: event.t for replica, event in last.items() if event.event == signal}

    def _running(self, replica: Replica) -> RunningComponent:
        for each in self._launcher.components:
            if each.replica == replica:
                return each
        raise HarnessError(f"there is no component {label_of(replica)} to send a signal to.")
