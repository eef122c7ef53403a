"""Runs trials one after another: it gets each one's programs, baselines and cluster."""

import contextlib
import dataclasses
import itertools
import logging
import shutil
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Self

from reconverge.base import memory, progress
from reconverge.base.errors import ExpiredError, HarnessError
from reconverge.base.files import slug, unused
from reconverge.clusters.choice import ClusterChoice
from reconverge.clusters.cluster import Needs
from reconverge.faults.plan import NONE
from reconverge.history.history import History
from reconverge.history.records import FailedBaseline, Later
from reconverge.judge.verdict import Judgement
from reconverge.kube import protobuf
from reconverge.programs import pinned
from reconverge.programs.job import FailedError
from reconverge.reports.results.folder import BUILDS
from reconverge.reports.results.result import LeftOut, Result
from reconverge.targets import release as releases
from reconverge.targets import suites
from reconverge.trial import build_logs, counters, schemas, slow_or_stuck
from reconverge.trial.baselines import USUAL, Baselines, BrokenBaselineError
from reconverge.trial.case import Case
from reconverge.trial.environment.shared_cluster import SharedCluster
from reconverge.trial.handle import Trial
from reconverge.trial.moving import Moves
from reconverge.trial.output import TrialOutput
from reconverge.trial.rounds import Rounds
from reconverge.trial.run import run_trial
from reconverge.trial.running import RunningTrial

_log = logging.getLogger(__name__)


class LeftOutError(Exception):
    """A trial of the matrix could prove nothing here, so it is not run."""

    def __init__(self, case: Case, reason: str) -> None:
        self.entry = LeftOut(**case.names, reason=reason)


class Runner:
    """A context manager. It starts a cluster when it first needs one, and reuses it."""

    def __init__(self, folder: Path, clusters: ClusterChoice, *, baselines: int = USUAL) -> None:
        self.folder = folder
        self.baselines = Baselines(folder, self._record_baseline, baselines)
        self.clusters = clusters
        self.rounds = Rounds()
        self._moves = Moves(folder, clusters)
        self._shared: SharedCluster | None = None
        self._has_stand_ins = False
        self._releases: dict[tuple[Path, str], Future[releases.Release]] = {}
        self._unstartable: dict[Needs, HarnessError] = {}

    def enter_round(self, number: int) -> None:
        """After an edit, keep the cluster and nothing that came of the target's files."""
        if number == self.rounds.current:
            return
        self.rounds.current = number
        memory.forget()
        self.baselines.forget()
        self._releases.clear()
        self._unstartable.clear()
        # A node would keep the old image under the name that it stands in for.
        if self._has_stand_ins:
            self.close()
        if self._shared:
            self._shared.objects.forget_release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        shared, self._shared = self._shared, None
        if shared:
            shared.close()

    def run(self, case: Case, scenario: Callable[[Trial], None] = Trial.run) -> Result | LeftOut:
        try:
            with self.trial(case) as (output, running):
                if running:
                    scenario(Trial(running))
        except LeftOutError as error:
            return error.entry
        return output.result

    @contextlib.contextmanager
    def trial(
        self, case: Case, again: str = ""
    ) -> Iterator[tuple[TrialOutput, RunningTrial | None]]:
        """Like `run_trial`. After the block, the output has its result. May raise LeftOutError."""
        try:
            _leave_out_if(case, self.clusters.why_not(case.needs))
            _leave_out_if(case, _why_no_upgrade(case))
            versions = [self.fetch(version) for version in (case.before_upgrade, case) if version]
            baselines, flaw = self._baselines_for(case)
            case = _fitted(self._moves.placed(case), list(baselines.values()))
            shared = self.cluster_for(case)
        except LeftOutError:
            raise
        except Exception as error:
            cluster = self.clusters.pick(case.needs).name
            output = TrialOutput(case, self._new_folder(case), cluster, again=again)
            output.end_with(error)
            output.judge_and_save()
            yield output, None
            return
        output = TrialOutput(
            case,
            self._new_folder(case),
            shared.cluster.name,
            baselines,
            more=self.baselines,
            again=again,
            release=versions[-1],
            second_trial=self._second_trial if case.tells_slow_from_stuck else None,
        )
        if flaw:
            output.history.add(FailedBaseline(message=flaw))
        self.rounds.follow(output.history)
        with run_trial(output, shared, *versions) as running:
            yield output, running

    def _second_trial(self, first: TrialOutput, judgement: Judgement) -> Later | None:
        """Tell slow from stuck. If this meets trouble, the first trial's verdict stands."""
        case, later = dataclasses.replace(first.case, hold=None), None
        miss = slow_or_stuck.first_miss(first.history, judgement, judgement.unexplained)
        if not miss or not first.has_a_clock:
            return None
        if not slow_or_stuck.can_be_repeated(case, first.steps_taken, first.history):
            return None
        try:
            versions = [self.fetch(version) for version in (case.before_upgrade, case) if version]
            shared = self.cluster_for(case)
            # A trial waits for the state of its baselines, and these may be more than at first.
            folders = (self.folder / folder for folder in first.history.baseline_folders)
            baselines = dict(zip(folders, first.baselines, strict=True))
            folder, cluster = first.folder / slow_or_stuck.FOLDER, shared.cluster.name
            second = TrialOutput(case, folder, cluster, baselines, release=versions[-1])
            self.rounds.follow(second.history)
            with run_trial(second, shared, *versions) as running:
                if running:
                    later = slow_or_stuck.tell_again(miss, case, running, first.baselines)
                    raise ExpiredError
        except (HarnessError, OSError):
            _log.exception("the second trial failed")
            return None
        return later

    def fetch_ahead(self, cases: Iterable[Case]) -> None:
        """Get programs in the background, in the trials' order. A trial waits only for its own.

        The first version is got alone, for an early verdict. Then two targets are got at a time,
        since one build leaves a core idle while it downloads and links. One target's versions take
        turns, as they would otherwise both compile the packages that they share.
        """
        cases = [version for case in cases for version in (case, case.before_upgrade) if version]
        fresh = {(case.target.path, case.version): case for case in cases}
        due = {key: case for key, case in fresh.items() if key not in self._releases}
        self._releases |= {key: Future() for key in due}
        targets = deque(dict.fromkeys(path for path, _ in due))
        left = itertools.count(len(due) - 1, -1)

        def get(key: tuple[Path, str]) -> None:
            progress.note_left(next(left), "more of the targets' versions")
            try:
                self._releases[key].set_result(self._get(due[key]))
            except Exception as error:
                self._releases[key].set_exception(error)

        def get_targets() -> None:
            with contextlib.suppress(IndexError):
                while path := targets.popleft():
                    for key in (queued for queued in list(due)[1:] if queued[0] == path):
                        get(key)

        def work() -> None:
            get(next(iter(due)))
            threading.Thread(target=get_targets, name="fetch", daemon=True).start()
            get_targets()

        if due:
            threading.Thread(target=work, name="fetch", daemon=True).start()

    def fetch(self, case: Case) -> releases.Release:
        """Get every program that a trial needs. A failure is not tried again in this run."""
        self.fetch_ahead([case])
        future = self._releases[case.target.path, case.version]
        # Python can miss a signal that comes just as an endless wait begins.
        while not wait([future], timeout=1).done:
            pass
        return future.result()

    def _get(self, case: Case) -> releases.Release:
        try:
            release = releases.fetch(case.target, case.version, self.folder / BUILDS)
            suites.fetch(release)
        except FailedError as error:
            raise build_logs.kept(error, case.target, self.folder) from None
        cluster = self.clusters.pick(case.needs)
        has_node = cluster.is_ours and (case.needs.node or cluster.runs_go_as_pods)
        manifests = release.fetch_images(
            cluster.architecture if has_node else None, case.needs.release
        )
        cluster.fetch()
        pinned.toxiproxy()
        if case.target.spec.images:
            pinned.registry()
        protobuf.decoder()
        return counters.with_their_readers(release).identified(manifests)

    def _baselines_for(self, case: Case) -> tuple[dict[Path, History], str]:
        """The baselines; or, for the plan `none`, no baselines and the reason why they failed."""
        try:
            return self.baselines.of(case), ""
        except BrokenBaselineError as error:
            # That trial still runs, because with no fault a violation is the target's own failure.
            if case.plan.name == NONE:
                return {}, str(error)
            if case.plan.last_step and not case.by_name:
                reason = f"the workload does not work if it stops at step {case.plan.last_step}"
                raise LeftOutError(case, reason) from None
            raise

    def _record_baseline(self, case: Case, folder: Path) -> History:
        release, case = self.fetch(case), self._moves.placed(case)
        shared = self.cluster_for(case)
        history, objects = self._run_baseline(case, folder, shared, release), shared.objects
        if self._moves.is_due(case, history):
            shutil.rmtree(folder)
            return self._record_baseline(case, folder)
        # Only now is it known that the target deletes an owner, whose objects may have lingered.
        is_late = not case.without_faults().deletes_objects and objects.needs_garbage_collector(
            history
        )
        if is_late and shared.cluster.is_reusable and objects.refresh_garbage_collector():
            shutil.rmtree(folder)
            history = self._run_baseline(case, folder, shared, release)
        return history

    def _run_baseline(
        self, case: Case, folder: Path, shared: SharedCluster, release: releases.Release
    ) -> History:
        output = TrialOutput(case.without_faults(), folder, shared.cluster.name, release=release)
        self.rounds.follow(output.history)
        with run_trial(output, shared, release) as running:
            if running:
                running.run_steps()
                schemas.save(output.history, running.objects, shared.cluster.observer, folder)
        return output.history

    def cluster_for(self, case: Case) -> SharedCluster:
        case = self._moves.placed(case)
        wanted, now = self.clusters.pick(case.needs), self._shared and self._shared.cluster
        if now and not (now.is_reusable and now.name == wanted.name and now.fits(case.needs)):
            self.close()
        if not self._shared:
            # If a cluster failed to start once, another try would only keep each trial waiting.
            if case.needs in self._unstartable:
                raise self._unstartable[case.needs]
            try:
                self._shared = SharedCluster(wanted, unused(self.folder / "clusters" / wanted.name))
            except HarnessError as error:
                self._unstartable[case.needs] = error
                raise
            self._has_stand_ins = bool(case.needs.stand_ins)
        return self._shared

    def _new_folder(self, case: Case) -> Path:
        return unused(self.folder / "trials" / f"{case.subject}-{slug(case.plan.name)}")


def _fitted(case: Case, baselines: list[History]) -> Case:
    """Fit the plan to what the baselines show, or leave the trial out if it can touch nothing."""
    if not any(
        write.for_workload for baseline in baselines for write in baseline.writes(after=0.0)
    ):
        case = dataclasses.replace(case, plan=case.plan.for_any_write())
    # Only a cluster knows what a short name such as `deploy` stands for, so such a plan is tried.
    if baselines and not (case.by_name and case.plan.names_a_resource):
        reason = case.plan.why_untouched(baselines[0])
        if reason and case.needs.simulated_node and "registry" in case.plan.families:
            reason += ", since a simulated node pulls no image"
        _leave_out_if(case, reason)
    return case


def _why_no_upgrade(case: Case) -> str | None:
    lacks = "upgrade" in case.plan.families and not case.before_upgrade
    return "it needs a version with `upgrades_from`" if lacks else None


def _leave_out_if(case: Case, reason: str | None) -> None:
    """A trial that was asked for by name is not left out quietly: it is inconclusive."""
    if reason:
        raise HarnessError(f"{reason}.") if case.by_name else LeftOutError(case, reason)
