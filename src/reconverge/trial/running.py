"""Take one trial from a clean cluster to a finished history, and back to a clean cluster."""

import contextlib
import json
import secrets
import shutil
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from reconverge.base import documents
from reconverge.base.errors import BadInputError, HarnessError, unknown
from reconverge.contracts import catalogue
from reconverge.deploy import images
from reconverge.deploy.launcher import Launcher
from reconverge.environment.change_recorder import ChangeRecorder
from reconverge.environment.environment import Environment
from reconverge.environment.fault_path import FaultPath
from reconverge.environment.shared_cluster import SharedCluster
from reconverge.environment.trial_objects import PREFIX, TrialObjects
from reconverge.faults.armed import ArmedFault
from reconverge.faults.fault import Fault
from reconverge.faults.injector import Injector
from reconverge.history import logs
from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import ContractAdded, Panic, Phase, Waiver
from reconverge.kube.expectation import Awaited, Expectation
from reconverge.kube.kubeconfig import in_namespace
from reconverge.targets.placeholders import fill
from reconverge.targets.release import Release
from reconverge.targets.steps import AnyStep, Delete
from reconverge.trial import listening
from reconverge.trial.case import Case
from reconverge.trial.fault_actions import ClusterActions
from reconverge.trial.starvation import StarvationMonitor
from reconverge.trial.steps import StepRunner, healed_by, unhealed


def new_namespace() -> str:
    return PREFIX + secrets.token_hex(4)


class RunningTrial:
    """Call `start`, then the steps, then `rest`; and `close` whatever happens."""

    def __init__(
        self,
        shared: SharedCluster,
        case: Case,
        release: Release,
        history: Recorder,
        baselines: Sequence[History],
    ) -> None:
        cluster, namespace = shared.cluster, history.header.namespace
        self._shared = shared
        self._case = case
        self._history = history
        self._baselines = baselines
        self._own_logs: dict[str, str] = {}
        self._loop = cluster.sandbox.loop
        self._stack = contextlib.ExitStack()
        self._done = 0
        objects, scratch = TrialObjects(shared, namespace), shared.scratch(namespace)
        components = case.target.spec.components.values()
        pods = any(release.is_pod(each, go_too=cluster.runs_go_as_pods) for each in components)
        self._path = FaultPath(shared, history, objects, pods=pods)
        values = {
            "namespace": namespace,
            "kubeconfig": str(in_namespace(cluster.kubeconfig, namespace, scratch / "kubeconfig")),
            "registry": self._path.registry,
            "port": str(cluster.sandbox.free_port()),
            **release.values,
        }
        for credential in json.loads(cluster.kubeconfig.read_bytes())["users"][0]["user"].values():
            history.secrets.learn(str(credential))
        self.env = Environment(cluster, release, history, objects, values, scratch)
        self._logs = logs.LogFolder(scratch)
        self._changes = ChangeRecorder(cluster.observer, history, objects.touched)
        self._actions = ClusterActions(self.env)
        self._injector = Injector(history, shared.toxiproxy, self._actions, self._resolve)
        self._steps = StepRunner(
            self.env,
            self._changes,
            self._count_webhook_refusal,
            self._path.webhook_called_since,
            has_baseline=bool(baselines),
        )

    def start(self) -> None:
        shared, env, stack = self._shared, self.env, self._stack
        stack.callback(StarvationMonitor(self._history).stop)
        shared.cluster.on_failure = self._history.trouble
        stack.callback(setattr, shared.cluster, "on_failure", lambda _: None)
        if shared.cluster.failure:
            raise HarnessError(shared.cluster.failure)
        launcher = Launcher(env, self._path)
        self._actions.components = launcher.components
        shared.objects.switch_release(env.release.key)
        stack.callback(env.objects.clear)
        env.objects.adapt = launcher.adapt
        env.objects.open()
        images.push_declared(env)
        stack.callback(self._path.close)
        self._path.open(self._injector, env.release.key)
        env.objects.await_account()
        spec = self._case.target.spec
        stack.callback(self._steps.end_commands)
        for step in (*spec.versions[self._case.version].setup, *spec.setup):
            self._steps.set_up(step)
        launcher.install()
        env.objects.end_set_up()
        if any(isinstance(step, Delete) for step in spec.workloads[self._case.workload]):
            shared.objects.refresh_garbage_collector()

        stack.callback(self._changes.stop)
        self._changes.start()
        stack.callback(lambda: self._loop.run(self._injector.close()))
        for fault in self._case.plan.faults:
            self.arm(fault)
        contracts = self._case.contracts
        for name, reason in contracts.dropped.items():
            self._history.add(Waiver(contract=name, reason=reason))
        # The default contracts name no object, so they can judge the target's start too.
        for name, settings in contracts.chosen:
            if catalogue.KINDS[name].by_default:
                self.add_contract(name, settings)
        self._history.add(Phase(name="start"))
        # The logs of pods come with times of their own.
        stack.callback(lambda: self._own_logs.update(launcher.save_logs()))
        stack.callback(self._logs.stop)
        stack.callback(launcher.stop)
        launcher.start(self._baselines)
        shared.objects.follow_crds()
        for name, settings in contracts.chosen:
            if not catalogue.KINDS[name].by_default:
                self.add_contract(name, settings)

    def add_contract(self, name: str, settings: dict[str, Any]) -> None:
        if name not in catalogue.KINDS:
            raise BadInputError(unknown("contract", name, catalogue.KINDS))
        contract = documents.build(catalogue.KINDS[name], fill(settings, self.env.values), name)
        resolved = contract.resolved(self._resolve).model_dump(mode="json", by_alias=True)
        self._history.add(ContractAdded(contract=name, settings=resolved))

    def arm(self, fault: Fault) -> ArmedFault:
        resolved = fault.with_resources(self.env.cluster.observer.resources.as_in_requests)
        return self._loop.run(self._injector.arm(resolved))

    def heal(self, fault: ArmedFault) -> None:
        self._loop.run(fault.turn_off())

    def advance(self, count: int | None = None) -> None:
        """Do the workload's next steps, or all that are left."""
        steps = self._case.target.workload(self._case.workload)
        for step in steps[self._done :][:count]:
            self._done += 1
            self.perform(step)

    def perform(self, step: AnyStep) -> None:
        self._shared.objects.follow_crds()
        if self._history.began("work") is None:
            self._history.add(Phase(name="work"))
        self._loop.run(self._injector.reach_step(max(self._done, 1)))
        self._steps.perform(step)

    def wait_for_healing(self) -> None:
        self._loop.run(self._injector.reach_the_end())
        self._history.wait(lambda: healed_by(self._history))

    def restart(self) -> None:
        for component in self._actions.components:
            self._actions.kill(component.name)

    def wait_until_settled(self) -> None:
        """Let the faults heal, and record for as long as any contract has a use for it.

        Then see whether the target still listens.
        """
        history = self._history
        self.wait_for_healing()
        history.add(Phase(name="rest"))
        contracts = catalogue.in_force(history)
        watches = [contract.record_until(history, self._baselines) for contract in contracts]

        def until() -> float:
            if self._shared.cluster.suspected:
                return history.now() + 1
            # A fault may fire for the first time this late.
            if history.healed() is None:
                if healed_by(history) <= history.now():
                    raise unhealed(history)
                return healed_by(history)
            return max([self._actions.exit_deadline(), *(watch() for watch in watches)])

        history.finish_when(until)
        self._loop.run(self._injector.close())
        listening.probe(self.env, self._baselines)

    def close(self, folder: Path) -> None:
        """Stop the target, keep its logs in `folder`, and clean the cluster for the next trial."""
        try:
            self._stack.close()
        except (HarnessError, OSError) as error:
            self._shared.cluster.note_leftovers(error)
            (self.env.scratch / "clean-up.log").write_text(f"{error}\n")
        finally:
            self._keep_logs(folder)

    def _keep_logs(self, folder: Path) -> None:
        self._logs.stop()
        self._logs.save(folder, self._history.secrets)
        zero = datetime.fromisoformat(self._history.header.started)
        for log, component in self._own_logs.items():
            for moment, line in self._logs.panics(log):
                happened = (moment - zero).total_seconds()
                self._history.note(Panic(component=component, happened=happened, message=line))
        shutil.rmtree(self.env.scratch, ignore_errors=True)

    def _resolve(self, awaited: Awaited) -> Expectation:
        expectation = self.env.resolve(awaited)
        self._changes.include(expectation)
        return expectation

    def _count_webhook_refusal(self) -> None:
        self._loop.asyncio.call_soon_threadsafe(self._injector.passed, "webhook", 0)
