"""Choose how each replica of a target runs: as a process, as a pod, or started by the user."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from reconverge.clusters.cluster import Cluster
from reconverge.history.logs import LogFolder
from reconverge.history.recorder import Recorder
from reconverge.history.records import label_of
from reconverge.kube.resources import Object
from reconverge.trial.deploy.accounts import Accounts
from reconverge.trial.deploy.attached import Attached
from reconverge.trial.deploy.component import ReplicaSpec, RunningComponent
from reconverge.trial.deploy.images import Images
from reconverge.trial.deploy.leader_locks import LeaderLocks
from reconverge.trial.deploy.pod import AsPod
from reconverge.trial.deploy.process import AsProcess
from reconverge.trial.deploy.volumes import Volumes
from reconverge.trial.environment.fault_path import FaultPath
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace


@dataclass
class ComponentMaker:
    history: Recorder
    cluster: Cluster
    workspace: Workspace
    objects: TrialObjects
    path: FaultPath
    logs: LogFolder
    accounts: Accounts
    images: Images
    locks: LeaderLocks
    attach: bool
    """Whether the user starts the first component."""

    def components(self, objects: Mapping[str, list[Object]]) -> Iterator[RunningComponent]:
        """Each replica of the release that the workspace has. None is started yet."""
        parts = self.workspace.release.parts(objects, self.workspace.namespace)
        for number, (name, spec, deployed) in enumerate(parts):
            for instance in range(spec.replicas):
                log = self.logs.of_component(name, f"{label_of((name, instance))}.log")
                replica = ReplicaSpec((name, instance), spec, deployed, log)
                yield self._make(replica, is_the_users=self.attach and number == instance == 0)

    def _make(self, replica: ReplicaSpec, *, is_the_users: bool) -> RunningComponent:
        shared = (replica, self.history, self.workspace, self.locks)
        is_pod = self.workspace.release.is_pod(replica.spec, go_too=self.cluster.runs_go_as_pods)
        if is_pod and not is_the_users:
            return AsPod(
                *shared,
                cluster=self.cluster,
                objects=self.objects,
                path=self.path,
                accounts=self.accounts,
                images=self.images,
            )
        kind = Attached if is_the_users else AsProcess
        volumes = Volumes(self.history, self.cluster.observer, self.workspace.scratch)
        return kind(*shared, path=self.path, accounts=self.accounts, volumes=volumes)
