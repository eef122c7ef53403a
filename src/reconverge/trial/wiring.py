"""Make the parts of one trial, and hand each part the others that it works with.

Only `run_trial` sees the whole. No part is given the `Wiring`.
"""

import contextlib
import logging
import shutil
from collections.abc import Iterator

from reconverge.base.errors import HarnessError
from reconverge.faults.injector import Injector
from reconverge.history.logs import LogFolder
from reconverge.targets.release import Release
from reconverge.trial.commands import Commands
from reconverge.trial.cutting import WaitCutter
from reconverge.trial.data import DataClient
from reconverge.trial.deploy.accounts import Accounts
from reconverge.trial.deploy.charts import Charts
from reconverge.trial.deploy.component_maker import ComponentMaker
from reconverge.trial.deploy.hooks import Hooks
from reconverge.trial.deploy.images import Images
from reconverge.trial.deploy.launcher import Launcher
from reconverge.trial.deploy.leader_locks import LeaderLocks
from reconverge.trial.deploy.outside import OutsideServices
from reconverge.trial.environment.change_recorder import ChangeRecorder
from reconverge.trial.environment.expectations import Expectations
from reconverge.trial.environment.fault_path import FaultPath
from reconverge.trial.environment.panics import note_panics
from reconverge.trial.environment.pod_path import PodPath
from reconverge.trial.environment.shared_cluster import SharedCluster
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace
from reconverge.trial.epilogue import Epilogue
from reconverge.trial.fault_actions import ClusterActions
from reconverge.trial.listening import ListeningProbe
from reconverge.trial.output import TrialOutput
from reconverge.trial.real_pods import RealPods
from reconverge.trial.running import RunningTrial
from reconverge.trial.skipping import Skipper
from reconverge.trial.steps import StepRunner
from reconverge.trial.surroundings.credentials import TargetCredentials
from reconverge.trial.surroundings.neighbours import OtherPeople
from reconverge.trial.undoing import Undoing

_log = logging.getLogger(__name__)


class Wiring:
    def __init__(
        self, output: TrialOutput, shared: SharedCluster, release: Release, newer: Release | None
    ) -> None:
        self._output, self._shared = output, shared
        history, baselines, attach = output.history, output.baselines, output.case.attach
        cluster, namespace, spec = shared.cluster, history.header.namespace, release.target.spec
        observer, components = cluster.observer, spec.components.values()
        pods = any(release.is_pod(part, go_too=cluster.runs_go_as_pods) for part in components)
        on_host = attach or any(part.network == "host" for part in components)

        # What the trial runs in.
        self.objects = objects = TrialObjects(shared, namespace)
        self.changes = changes = ChangeRecorder(observer, history, objects.touched)
        to_pods = PodPath(shared, history, has_real_pods=output.case.has_real_pods)
        self.path = path = FaultPath(
            shared, history, objects, spec.services, to_pods, pods=pods, on_host=on_host
        )
        self.workspace = workspace = Workspace(shared, release, path, namespace)
        workspace.declare_to(history.secrets)
        self.logs = logs = LogFolder(workspace.scratch)
        expectations = Expectations(observer, changes, workspace)

        # The target, and the services that it calls.
        self.accounts = accounts = Accounts(
            cluster.client, objects, history.secrets, output.case.deletes_a_namespace
        )
        self.images = images = Images(cluster, workspace)
        locks = LeaderLocks(history, observer, cluster.client)
        maker = ComponentMaker(
            history, cluster, workspace, objects, path, logs, accounts, images, locks, attach
        )
        hooks = Hooks(history, cluster, workspace, objects, images)
        charts = Charts(history, shared, workspace, objects, hooks)
        self.launcher = launcher = Launcher(
            history,
            cluster,
            workspace,
            objects,
            path,
            expectations,
            maker,
            charts,
            shared.authority,
        )
        self.services = OutsideServices(history, cluster, workspace, objects, path, images)

        skipper = Skipper(history, launcher.clocks, workspace.counters)
        # A kubelet, outside services and the controllers of a user's cluster keep real time.
        may_cut = cluster.is_ours and not (output.case.needs.node or spec.services or on_host)
        cutter = WaitCutter(history, baselines, skipper if may_cut else None)

        # The workload and the faults.
        self.commands = commands = Commands(cluster.sandbox, workspace, path, accounts)
        self.steps = steps = StepRunner(
            history,
            cluster,
            workspace,
            objects,
            path,
            expectations,
            commands,
            launcher.adapt,
            baselines,
            cutter,
            attach,
        )
        undoing = Undoing(history, observer, workspace, objects, steps)
        self.data = DataClient(history, cluster, workspace, to_pods, objects.touched)
        self.real_pods = RealPods(history, cluster, to_pods, self.data)
        self.neighbours = OtherPeople(shared, objects, path)
        actions = ClusterActions(
            history,
            cluster,
            workspace,
            objects,
            changes,
            launcher,
            steps,
            undoing,
            newer,
            baselines,
            skipper,
            TargetCredentials(shared, objects, launcher, path.bearers),
            self.neighbours,
            self.real_pods,
        )
        self.injector = Injector(
            history, shared.toxiproxy, actions, expectations.resolve_and_record
        )
        self.epilogue = Epilogue(output, skipper, ListeningProbe(history, objects, workspace))
        self.trial = RunningTrial(
            output,
            shared,
            workspace,
            objects,
            expectations,
            injector=self.injector,
            steps=steps,
            actions=actions,
            skipper=skipper,
            cutter=cutter,
        )

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """On leaving, save the logs. A failed clean-up only retires the cluster."""
        cluster = self._shared.cluster
        with contextlib.ExitStack() as undo:
            undo.callback(shutil.rmtree, self.workspace.scratch, ignore_errors=True)
            undo.callback(self._save_logs)
            undo.enter_context(cluster.reporting_failure_to(self._output.history.trouble))
            try:
                yield
            except (HarnessError, OSError) as error:
                _log.exception("the clean-up failed, so the cluster is not used again")
                cluster.note_leftovers(error)

    def _save_logs(self) -> None:
        history = self._output.history
        self.logs.stop()
        self._shared.secrets.learn_from(history.secrets)
        with contextlib.suppress(OSError):
            self.logs.save(self._output.folder, history.secrets)
            note_panics(self.logs, history)
