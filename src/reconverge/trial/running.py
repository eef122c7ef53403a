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
from reconverge.environment.change_recorder import Camera
from reconverge.environment.environment import Scene
from reconverge.environment.fault_path import FaultPath
from reconverge.environment.shared_cluster import Stage
from reconverge.environment.trial_objects import PREFIX, Ledger
from reconverge.faults.armed import Live
from reconverge.faults.fault import Fault
from reconverge.faults.injector import Injector
from reconverge.history import logs
from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import Panic, Phase, Promise, Waiver
from reconverge.kube.expectation import Awaited, Expectation
from reconverge.kube.kubeconfig import in_namespace
from reconverge.targets.placeholders import fill
from reconverge.targets.release import Release
from reconverge.targets.steps import AnyStep, Delete
from reconverge.trial import listening
from reconverge.trial.case import Case
from reconverge.trial.fault_actions import Meddling
from reconverge.trial.starvation import Pulse
from reconverge.trial.steps import Performer, healed_by, unhealed


def new_namespace() -> str:
    return PREFIX + secrets.token_hex(4)


class Conductor:
    """Call `start`, then the steps, then `rest`; and `close` whatever happens."""

    def __init__(
        self,
        stage: Stage,
        case: Case,
        release: Release,
        history: Recorder,
        baselines: Sequence[History],
    ) -> None:
        cluster, namespace = stage.cluster, history.header.namespace
        self._stage = stage
        self._case = case
        self._history = history
        self._baselines = baselines
        self._own_logs: dict[str, str] = {}
        self._loop = cluster.sandbox.loop
        self._stack = contextlib.ExitStack()
        self._done = 0
        ledger, scratch = Ledger(stage, namespace), stage.scratch(namespace)
        components = case.target.spec.components.values()
        pods = any(release.is_pod(each, go_too=cluster.runs_go_as_pods) for each in components)
        self._path = FaultPath(stage, history, ledger, pods=pods)
        values = {
            "namespace": namespace,
            "kubeconfig": str(in_namespace(cluster.kubeconfig, namespace, scratch / "kubeconfig")),
            "registry": self._path.registry,
            "port": str(cluster.sandbox.free_port()),
            **release.values,
        }
        for credential in json.loads(cluster.kubeconfig.read_bytes())["users"][0]["user"].values():
            history.secrets.learn(str(credential))
        self.scene = Scene(cluster, release, history, ledger, values, scratch)
        self._logs = logs.LogFolder(scratch)
        self._camera = Camera(cluster.observer, history, ledger.touched)
        self._meddling = Meddling(self.scene)
        self._injector = Injector(history, stage.toxiproxy, self._meddling, self._resolve)
        self._performer = Performer(
            self.scene,
            self._camera,
            self._count_webhook_refusal,
            self._path.webhook_called_since,
            has_baseline=bool(baselines),
        )

    def start(self) -> None:
        stage, scene, stack = self._stage, self.scene, self._stack
        stack.callback(Pulse(self._history).stop)
        stage.cluster.on_failure = self._history.trouble
        stack.callback(setattr, stage.cluster, "on_failure", lambda _: None)
        if stage.cluster.failure:
            raise HarnessError(stage.cluster.failure)
        launcher = Launcher(scene, self._path)
        self._meddling.components = launcher.components
        stage.scenery.set_for(scene.release.key)
        stack.callback(scene.ledger.clear)
        scene.ledger.adapt = launcher.adapt
        scene.ledger.open()
        images.push_declared(scene)
        stack.callback(self._path.close)
        self._path.open(self._injector, scene.release.key)
        scene.ledger.await_account()
        spec = self._case.target.spec
        stack.callback(self._performer.end_commands)
        for step in (*spec.versions[self._case.version].setup, *spec.setup):
            self._performer.set_up(step)
        launcher.install()
        scene.ledger.end_the_set_up()
        if any(isinstance(step, Delete) for step in spec.workloads[self._case.workload]):
            stage.scenery.tell_the_collector()

        stack.callback(self._camera.stop)
        self._camera.start()
        stack.callback(lambda: self._loop.run(self._injector.close()))
        for fault in self._case.plan.faults:
            self.arm(fault)
        contracts = self._case.contracts
        for name, reason in contracts.dropped.items():
            self._history.add(Waiver(contract=name, reason=reason))
        # The default contracts name no object, so they can judge the target's start too.
        for name, settings in contracts.chosen:
            if catalogue.KINDS[name].by_default:
                self.promise(name, settings)
        self._history.add(Phase(name="start"))
        # The logs of pods come with times of their own.
        stack.callback(lambda: self._own_logs.update(launcher.save_logs()))
        stack.callback(self._logs.stop)
        stack.callback(launcher.stop)
        launcher.start(self._baselines)
        stage.scenery.follow_crds()
        for name, settings in contracts.chosen:
            if not catalogue.KINDS[name].by_default:
                self.promise(name, settings)

    def promise(self, name: str, settings: dict[str, Any]) -> None:
        if name not in catalogue.KINDS:
            raise BadInputError(unknown("contract", name, catalogue.KINDS))
        contract = documents.build(catalogue.KINDS[name], fill(settings, self.scene.values), name)
        resolved = contract.resolved(self._resolve).model_dump(mode="json", by_alias=True)
        self._history.add(Promise(contract=name, settings=resolved))

    def arm(self, fault: Fault) -> Live:
        resolved = fault.with_resources(self.scene.cluster.observer.resources.as_in_requests)
        return self._loop.run(self._injector.arm(resolved))

    def heal(self, fault: Live) -> None:
        self._loop.run(fault.turn_off())

    def advance(self, count: int | None = None) -> None:
        """Do the workload's next steps, or all that are left."""
        steps = self._case.target.workload(self._case.workload)
        for step in steps[self._done :][:count]:
            self._done += 1
            self.perform(step)

    def perform(self, step: AnyStep) -> None:
        self._stage.scenery.follow_crds()
        if self._history.began("work") is None:
            self._history.add(Phase(name="work"))
        self._loop.run(self._injector.reach_step(max(self._done, 1)))
        self._performer.perform(step)

    def let_the_faults_heal(self) -> None:
        self._loop.run(self._injector.reach_the_end())
        self._history.wait(lambda: healed_by(self._history))

    def restart(self) -> None:
        for component in self._meddling.components:
            self._meddling.kill(component.name)

    def rest(self) -> None:
        """Let the faults heal, and record for as long as any contract has a use for it.

        Then see whether the target still listens.
        """
        history = self._history
        self.let_the_faults_heal()
        history.add(Phase(name="rest"))
        contracts = catalogue.in_force(history)
        watches = [contract.record_until(history, self._baselines) for contract in contracts]

        def until() -> float:
            if self._stage.cluster.suspected:
                return history.now() + 1
            # A fault may fire for the first time this late.
            if history.healed() is None:
                if healed_by(history) <= history.now():
                    raise unhealed(history)
                return healed_by(history)
            return max([self._meddling.seen_dead_by(), *(watch() for watch in watches)])

        history.finish_when(until)
        self._loop.run(self._injector.close())
        listening.probe(self.scene, self._baselines)

    def close(self, folder: Path) -> None:
        """Stop the target, keep its logs in `folder`, and clean the cluster for the next trial."""
        try:
            self._stack.close()
        except (HarnessError, OSError) as error:
            self._stage.cluster.left_behind(error)
            (self.scene.scratch / "clean-up.log").write_text(f"{error}\n")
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
        shutil.rmtree(self.scene.scratch, ignore_errors=True)

    def _resolve(self, awaited: Awaited) -> Expectation:
        expectation = self.scene.resolve(awaited)
        self._camera.focus(expectation)
        return expectation

    def _count_webhook_refusal(self) -> None:
        self._loop.asyncio.call_soon_threadsafe(self._injector.passed, "webhook", 0)
