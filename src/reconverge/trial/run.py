"""One whole trial, from a clean cluster to a saved result, and back to a clean cluster."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from reconverge.base.errors import ExpiredError
from reconverge.targets.release import Release
from reconverge.trial import counters, hold
from reconverge.trial.environment.shared_cluster import SharedCluster
from reconverge.trial.epilogue import Epilogue
from reconverge.trial.output import TrialOutput
from reconverge.trial.running import RunningTrial
from reconverge.trial.starvation import StarvationMonitor
from reconverge.trial.steps import AbandonedError
from reconverge.trial.wiring import Wiring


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
    parts = running = None
    with contextlib.ExitStack() as undo:
        undo.callback(output.judge_and_save)
        with output.catching_errors(shared.cluster):
            if case.target.spec.shares_the_machine:
                undo.enter_context(FileLock(release.output.with_name("machine.lock")))

            # Make the namespace, the target's images, the fault path and the outside services.
            parts = Wiring(output, shared, release, newer)
            undo.enter_context(parts.opened())
            undo.enter_context(StarvationMonitor(history).running())
            parts.launcher.read_release()
            undo.enter_context(parts.objects.namespace_for(release.key))
            if not shared.cluster.is_ours:
                parts.accounts.stand_in_for_the_user(parts.workspace.kubeconfig)
            parts.images.push_declared()
            undo.enter_context(
                parts.path.opened(parts.injector, release.key, parts.images.stand_in)
            )
            undo.enter_context(parts.services.running())

            # Run the set-up steps, and install what comes with the target's components.
            undo.callback(parts.commands.end)
            parts.steps.set_up()
            parts.launcher.install()
            deletes_owners = any(map(shared.objects.needs_garbage_collector, baselines))
            parts.objects.end_set_up(deletes_objects=case.deletes_objects or deletes_owners)

            # Record from here on: arm the plan, start the target, and wait until it is ready.
            undo.enter_context(parts.changes.recording())
            parts.objects.bystanders.watch(history)
            parts.changes.record_backdrop(parts.workspace.ports, shared.cluster)
            undo.enter_context(parts.services.recording())
            undo.callback(parts.neighbours.bring_crds_back)
            undo.callback(parts.real_pods.undo_all)
            undo.callback(parts.trial.disarm)
            parts.trial.arm_plan()
            parts.trial.add_default_contracts()
            # After an upgrade, a line may be of either version.
            if not newer:
                undo.callback(_keep_counters, output, parts.workspace.counters, release)
            undo.callback(parts.launcher.stop_and_fetch_logs, parts.logs)
            parts.launcher.start(baselines)
            output.has_a_clock = bool(parts.launcher.clocks())
            parts.trial.add_other_contracts()
            undo.enter_context(parts.data.running())
            running = parts.trial

        with output.catching_errors(shared.cluster):
            if parts and running:
                with _to_the_end(running, parts.epilogue):
                    yield running
            else:
                yield None
        if parts:
            hold.if_broken(output, shared.cluster, parts.workspace, parts.logs)


def _keep_counters(output: TrialOutput, folder: Path, release: Release) -> None:
    output.blocks_run = counters.keep(folder, output.history, release)


@contextlib.contextmanager
def _to_the_end(running: RunningTrial, epilogue: Epilogue) -> Iterator[None]:
    """After the scenario, run the steps that it has left, and end the history."""
    try:
        with contextlib.suppress(AbandonedError):
            yield
            running.run_steps()
            running.run_further_steps()
    except ExpiredError:
        if not running.history.has_ended:
            running.history.finish()
            running.disarm()
            epilogue.after_a_wait_ran_out()
        raise
    running.record_until_settled()
    running.disarm()
    epilogue.after_the_last_step()
