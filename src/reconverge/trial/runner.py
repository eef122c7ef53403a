"""Runs trials one after another. Several runners may share one run's folder, and its baselines."""

import contextlib
import dataclasses
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import slug, unused
from reconverge.clusters.choice import ClusterChoice
from reconverge.clusters.cluster import Needs
from reconverge.environment.shared_cluster import SharedCluster
from reconverge.faults.plan import NONE
from reconverge.history import store
from reconverge.history.history import History
from reconverge.history.records import FailedBaseline, Trouble
from reconverge.judge import verdict
from reconverge.kube import protobuf
from reconverge.programs import pinned
from reconverge.results import message
from reconverge.results.folder import BUILDS
from reconverge.results.result import LeftOut, Result
from reconverge.targets import release as releases
from reconverge.trial.attempt import Attempt
from reconverge.trial.case import Case
from reconverge.trial.handle import Trial

# Two, to learn what differs from run to run when nothing goes wrong.
_BASELINES = 2
# If a trial differs only in what may be chance, more are taken. For a choice between two values,
# eight baselines agree and the trial does not once in 256 times.
_MOST_BASELINES = 8


class BrokenBaselineError(HarnessError):
    """The harness was sound, and a baseline did not pass."""


class Runner:
    """A context manager. It starts a cluster when it first needs one, and reuses it."""

    def __init__(
        self, folder: Path, clusters: ClusterChoice, *, baselines: int = _BASELINES
    ) -> None:
        self.folder = folder
        self._clusters = clusters
        self._baselines_wanted = baselines
        self._shared: SharedCluster | None = None
        self._releases: dict[tuple[Path, str], Future[releases.Release]] = {}
        self._unstartable: dict[Needs, HarnessError] = {}
        self._baselines: dict[Path, History] = {}
        self._flaws: dict[Path, Exception | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        shared, self._shared = self._shared, None
        if shared:
            shared.close()

    def run(self, case: Case, scenario: Callable[[Trial], None] = Trial.run) -> Result | LeftOut:
        attempt = self.begin(case)
        return attempt if isinstance(attempt, LeftOut) else attempt.play(scenario)

    def begin(self, case: Case) -> Attempt | LeftOut:
        """A trial whose target is ready, or one that is inconclusive already."""
        try:
            if reason := self._clusters.why_not(case.needs):
                return self._leave_out(case, reason)
            release, (baselines, doubt) = self.fetch(case), self._to_compare_with(case)
            usual = (write for each in baselines.values() for write in each.writes(after=0.0))
            if not any(write.for_workload for write in usual):
                case = dataclasses.replace(case, plan=case.plan.for_any_write())
            reason = case.plan.why_untouched(next(iter(baselines.values()))) if baselines else None
            # Only a cluster knows what `deploy` stands for, so such a plan is tried all the same.
            if reason and not (case.by_name and case.plan.names_a_resource):
                return self._leave_out(case, reason)
            shared = self._cluster_for(case)
        except Exception as error:
            return self._abandon(case, error)
        attempt = Attempt(
            case, self._new_folder(case), shared.cluster.name, baselines, self._more_baselines(case)
        )
        if doubt:
            attempt.history.add(FailedBaseline(message=doubt))
        attempt.begin(shared, release)
        return attempt

    def _to_compare_with(self, case: Case) -> tuple[dict[Path, History], str]:
        try:
            return self.baselines_for(case), ""
        except BrokenBaselineError as error:
            # Without faults, a broken contract is the target's own failure.
            if case.plan.name == NONE:
                return {}, str(error)
            raise

    def fetch_ahead(self, cases: Iterable[Case]) -> None:
        """Get programs in the background, one version at a time. A trial waits only for its own."""
        fresh = {(case.target.path, case.version): case for case in cases}
        due = [
            (case, self._releases.setdefault(key, Future()))
            for key, case in fresh.items()
            if key not in self._releases
        ]

        def work() -> None:
            for case, future in due:
                try:
                    future.set_result(self._get(case))
                except Exception as error:
                    future.set_exception(error)

        threading.Thread(target=work, name="fetch", daemon=True).start()

    def fetch(self, case: Case) -> releases.Release:
        """Every program that a trial takes. A failure is not tried again in this run."""
        self.fetch_ahead([case])
        return self._releases[case.target.path, case.version].result()

    def _get(self, case: Case) -> releases.Release:
        release, cluster = (
            releases.fetch(case.target, case.version, self.folder / BUILDS),
            self._clusters.pick(case.needs),
        )
        has_node = cluster.is_ours and (case.needs.node or cluster.runs_go_as_pods)
        release.fetch_images(cluster.architecture if has_node else None)
        cluster.fetch()
        pinned.toxiproxy()
        protobuf.decoder()
        return release

    def _leave_out(self, case: Case, reason: str) -> Attempt | LeftOut:
        if case.by_name:
            return self._abandon(case, HarnessError(f"{reason}."))
        names = {"target": case.target.name, "version": case.version, "workload": case.workload}
        return LeftOut(**names, fault=case.plan.name, reason=reason)

    def _abandon(self, case: Case, error: Exception) -> Attempt:
        attempt = Attempt(case, self._new_folder(case), self._clusters.pick(case.needs).name)
        attempt.record_error(error)
        return attempt

    def _cluster_for(self, case: Case) -> SharedCluster:
        wanted, running = self._clusters.pick(case.needs), self._shared and self._shared.cluster
        if running and not (
            running.sound and running.name == wanted.name and running.fits(case.needs)
        ):
            self.close()
        if not self._shared:
            # A cluster that did not start once would only keep every other trial waiting.
            if case.needs in self._unstartable:
                raise self._unstartable[case.needs]
            try:
                self._shared = SharedCluster(wanted, unused(self.folder / "clusters" / wanted.name))
            except HarnessError as error:
                self._unstartable[case.needs] = error
                raise
        return self._shared

    def _new_folder(self, case: Case) -> Path:
        return unused(self.folder / "trials" / f"{case.subject}-{slug(case.plan.name)}")

    def baselines_for(self, case: Case) -> dict[Path, History]:
        folders = self._baseline_folders(case)[: self._baselines_wanted]
        # Do first those that no other worker has begun, and then wait for the rest.
        for patience, folder in itertools.product((0, -1), folders):
            with contextlib.suppress(Timeout):
                self._take(case, folder, patience)
        return {folder: self._baselines[folder] for folder in folders}

    def _more_baselines(self, case: Case) -> Iterator[tuple[Path, History]]:
        """One at a time, until one cannot be had."""
        with contextlib.suppress(HarnessError, BadInputError, OSError):
            # The first baselines have shown how long after its steps the target still writes.
            first = self.baselines_for(case).values()
            late = [
                write.t - each.rest_began
                for each in first
                for write in each.writes(after=each.rest_began)
            ]
            short = dataclasses.replace(case, watch_for=2 * max(late, default=0.0))
            for folder in self._baseline_folders(case)[self._baselines_wanted :]:
                yield folder, self._take(short, folder, -1)

    def _baseline_folders(self, case: Case) -> list[Path]:
        root = self.folder / "baselines"
        root.mkdir(parents=True, exist_ok=True)
        name = slug(f"{self.fetch(case).key}-{case.version}-{case.workload}")
        return [root / f"{name}-{number + 1}" for number in range(_MOST_BASELINES)]

    def _take(self, case: Case, folder: Path, patience: float) -> History:
        if folder not in self._baselines:
            with FileLock(f"{folder}.lock", timeout=patience):
                self._baselines[folder] = self._baseline(case, folder)
            self._flaws[folder] = _flaw(self._baselines[folder], folder, case)
        if error := self._flaws[folder]:
            raise error
        return self._baselines[folder]

    def _baseline(self, case: Case, folder: Path) -> History:
        path = folder / store.FILE
        if not path.exists():
            shared = self._cluster_for(case)
            attempt = Attempt(case.without_faults(), folder, shared.cluster.name)
            attempt.begin(shared, self.fetch(case))
            attempt.play(Trial.run)
            # What a full disk kept out of the file is still known here.
            return attempt.history
        return store.read(path)


def _flaw(baseline: History, folder: Path, case: Case) -> Exception | None:
    if mistakes := [trouble for trouble in baseline.of(Trouble) if trouble.bad_input]:
        return BadInputError(mistakes[0].message)
    if not (flaw := verdict.flaw_of(baseline, case.target.bugs)):
        return None
    kind = HarnessError if baseline.of(Trouble) else BrokenBaselineError
    return kind(message.of_baseline(baseline, flaw, folder))
