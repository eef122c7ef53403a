"""What faults do to the cluster and to the target, rather than to a request."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from reconverge.base.errors import ExpiredError, HarnessError
from reconverge.clusters.cluster import Cluster
from reconverge.faults.given import FaultRun, PodState
from reconverge.faults.node_controls import NodeControls
from reconverge.faults.pod_controls import PodControls
from reconverge.faults.surroundings import Credentials, Neighbours
from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import Change, Deed, Lifecycle, Replica, Signal, Skip, label_of
from reconverge.kube.resources import Object
from reconverge.targets.release import Release
from reconverge.trial.deploy.component import RunningComponent
from reconverge.trial.deploy.launcher import Launcher
from reconverge.trial.environment.change_recorder import ChangeRecorder
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace
from reconverge.trial.skipping import Skipper
from reconverge.trial.steps import StepRunner
from reconverge.trial.surroundings.lives import WorkloadLives
from reconverge.trial.tampering import Tampering
from reconverge.trial.undoing import Undoing
from reconverge.workload.steps import AnyStep

_REPORTED = 30.0


@dataclass
class ClusterActions:
    history: Recorder
    cluster: Cluster
    workspace: Workspace
    objects: TrialObjects
    changes: ChangeRecorder
    launcher: Launcher
    steps: StepRunner
    undoing: Undoing
    newer: Release | None
    """The release that an upgrade goes to."""
    baselines: Sequence[History]
    skipper: Skipper
    credentials: Credentials
    neighbours: Neighbours
    real_pods: PodControls

    @property
    def lives(self) -> WorkloadLives:
        return WorkloadLives(self.history, self.undoing, self.launcher, self.kill_all)

    def skip(self, seconds: float) -> None:
        began = self.history.now()
        if self.skipper.skip(seconds, attempts=1):
            self.history.add(Skip(since=began, seconds=seconds))

    def delete(self, change: Change) -> None:
        self.objects.delete(f"{change.resource}/{change.identity[2]}", change.identity[1])

    def patch(self, change: Change, changes: Object) -> None:
        resource, namespace, name = change.identity
        self.objects.patch(f"{resource}/{name}", namespace, changes)

    def do(self, step: AnyStep) -> None:
        self.steps.run_for_a_fault(step)

    def edit_and_revert(self, subject: str, changes: Object) -> None:
        self.undoing.edit_and_revert(subject, changes)

    def recreate(self, subject: str, *, orphan: bool) -> None:
        self.undoing.recreate(subject, orphan=orphan)

    def tamper(self, subject: str, changes: Object | None, quiet: float, run: FaultRun) -> None:
        def record_hit(uid: str) -> None:
            async def on_the_loop() -> None:
                run.record_hit(uid=uid)

            self.cluster.sandbox.loop.run(on_the_loop())

        tampering = Tampering(self.history, self.objects, self.launcher, subject, changes, quiet)
        tampering.carry_out(record_hit, self.kill_all)

    def set_pod(self, pod: Object, state: PodState) -> bool:
        pods = self.cluster.simulated_pods
        if pods is None or not pods.report(pod, state):
            return False
        self.history.add(Deed(text=f"pods/{pod['metadata']['name']}: {state}"))
        return True

    @property
    def nodes(self) -> NodeControls:
        assert self.cluster.simulated_outages
        return self.cluster.simulated_outages

    def signal(self, replica: Replica, signal: Signal) -> None:
        running = self._running(replica)
        running.is_frozen = signal == "SIGSTOP"
        with contextlib.ExitStack() as afterwards:
            if signal == "SIGKILL":
                # This is not left to its exit, because a kubelet reports a pod's exit late.
                afterwards.enter_context(running.freeing_its_locks())
            self.history.add(running.event(signal))
            running.send(signal)

    def await_exit(self, replica: Replica) -> None:
        history, grace = self.history, self._running(replica).grace_period
        history.wait(lambda: (sent := self._dying("SIGTERM").get(replica)) and sent + grace)
        if replica in self._dying("SIGTERM"):
            self.signal(replica, "SIGKILL")

    def kill_all(self) -> None:
        for component in self.launcher.components:
            self.signal(component.replica, "SIGKILL")

    def stop_old_version(self) -> None:
        for component in self.launcher.components:
            component.retire()

    def start_new_version(self) -> None:
        assert self.newer
        self.workspace.switch_to(self.newer)
        self.steps.set_up_again()
        # A version that does not start is on record, and the steps go on to their own deadlines.
        with contextlib.suppress(ExpiredError):
            self.launcher.read_release()
            self.launcher.install()
            self.changes.catch_up()
            self.launcher.start_all(self.baselines)

    def exit_deadline(self) -> float:
        """Until when to wait for the exit of what was killed. A kubelet reports it late."""
        unseen = {replica: sent + _REPORTED for replica, sent in self._dying("SIGKILL").items()}
        if late := [replica for replica, limit in unseen.items() if limit <= self.history.now()]:
            raise HarnessError(f"{label_of(late[0])} was killed, but was not seen to end.")
        return max(unseen.values(), default=0.0)

    def _dying(self, signal: Signal) -> dict[Replica, float]:
        """When it was sent, to each replica that has not ended since."""
        events = self.history.of(Lifecycle)
        last = {e.replica: e for e in events if e.event in (signal, "exited", "replaced")}
        return {replica: event.t for replica, event in last.items() if event.event == signal}

    def _running(self, replica: Replica) -> RunningComponent:
        for component in self.launcher.components:
            if component.replica == replica:
                return component
        raise HarnessError(f"there is no component {label_of(replica)} to send a signal to.")
