"""One whole trial, from a clean cluster to a saved result, and back to a clean cluster."""

import contextlib
from collections.abc import Iterator

from filelock import FileLock

from reconverge.deploy import accounts, images
from reconverge.deploy.launcher import Launcher
from reconverge.deploy.outside import OutsideServices
from reconverge.environment.environment import Environment
from reconverge.environment.shared_cluster import SharedCluster
from reconverge.faults.injector import Injector
from reconverge.targets.release import Release
from reconverge.trial import hold, listening
from reconverge.trial.fault_actions import ClusterActions
from reconverge.trial.output import TrialOutput
from reconverge.trial.running import RunningTrial
from reconverge.trial.starvation import StarvationMonitor
from reconverge.trial.steps import AbandonedError, StepRunner


@contextlib.contextmanager
def run_trial(
    output: TrialOutput, shared: SharedCluster, release: Release, newer: Release | None = None
) -> Iterator[RunningTrial | None]:
    """Yield the trial once its target is ready, or None if it could not be started.

    An upgrade goes from `release` to `newer`. The caller's block is the scenario. An error, there
    or here, becomes a record in the history and ends it. `undo` runs in reverse order, so the
    verdict, registered first, comes last.
    """
    case, history, baselines = output.case, output.history, output.baselines
    env = running = None
    with contextlib.ExitStack() as undo:
        undo.callback(output.judge_and_save)
        with output.catching_errors(shared.cluster):
            if case.target.spec.shares_the_machine:
                undo.enter_context(FileLock(release.output.with_name("machine.lock")))

            # Make the namespace, the target's images, the fault path and the outside services.
            env = Environment(shared, release, history, attach=case.attach)
            undo.enter_context(env.opened(output.folder))
            undo.enter_context(StarvationMonitor(history).running())
            launcher = Launcher(env)
            undo.enter_context(env.objects.namespace_for(release.key))
            if not shared.cluster.is_ours:
                accounts.stand_in_for_the_user(env)
            images.push_declared(env)
            steps = StepRunner(env, launcher.adapt, baselines)
            actions = ClusterActions(env, launcher, steps, newer, baselines)
            injector = Injector(history, shared.toxiproxy, actions, env.resolve_and_record)
            undo.enter_context(env.path.opened(injector, release.key))
            services = OutsideServices(env)
            undo.enter_context(services.running())

            # Run the set-up steps, and install what comes with the target's components.
            undo.callback(steps.end_commands)
            steps.set_up()
            launcher.install()
            deletes_owners = any(map(shared.objects.needs_garbage_collector, baselines))
            env.objects.end_set_up(deletes_objects=case.deletes_objects or deletes_owners)

            # Record from here on: arm the plan, start the target, and wait until it is ready.
            undo.enter_context(env.changes.recording())
            env.changes.record_backdrop(env.ports, cluster_is_ours=shared.cluster.is_ours)
            undo.enter_context(services.recording())
            trial = RunningTrial(output, env, injector, steps, actions)
            undo.callback(trial.disarm)
            trial.arm_plan()
            trial.add_default_contracts()
            undo.callback(launcher.stop_and_fetch_logs)
            launcher.start(baselines)
            trial.add_other_contracts()
            running = trial

        with output.catching_errors(shared.cluster):
            with contextlib.suppress(AbandonedError):
                yield running
                if running:
                    running.run_steps()
            if running:
                running.record_until_settled()
                running.disarm()
                listening.probe(running.env, baselines)
        if env:
            hold.if_broken(output, env)
