"""A trial from its first record to its result. Whatever goes wrong ends up in its history."""

import contextlib
import time
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from reconverge.base import bundled
from reconverge.base.errors import BadInputError, ExpiredError, HarnessError, explain
from reconverge.contracts.outcome import Violation
from reconverge.environment.shared_cluster import SharedCluster
from reconverge.history import store, timeline
from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import AssertionFailed, ExtraBaseline, Header, Trouble
from reconverge.judge import verdict
from reconverge.pages import timeline as pages
from reconverge.results import result
from reconverge.targets.release import Release
from reconverge.trial.case import Case
from reconverge.trial.handle import Trial
from reconverge.trial.running import RunningTrial, new_namespace
from reconverge.trial.steps import AbandonedError


class Attempt:
    def __init__(
        self,
        case: Case,
        folder: Path,
        cluster: str,
        baselines: Mapping[Path, History] | None = None,
        more_baselines: Iterable[tuple[Path, History]] = (),
    ) -> None:
        """Each of `more_baselines` is run only when it is asked for."""
        self.case = case
        self.folder = folder
        self.trial: Trial | None = None
        """Set once the target is ready."""
        self.baselines = list((baselines or {}).values())
        self.running: RunningTrial | None = None
        self.violations: Sequence[Violation] = ()
        """Those that no known bug explains."""
        self._more_baselines = iter(more_baselines)
        self._shared: SharedCluster | None = None
        self._result: result.Result | None = None
        folder.mkdir(parents=True, exist_ok=True)
        self.history = Recorder(folder / store.FILE)
        header = Header(
            target=case.target.name,
            version=case.version,
            cluster=cluster,
            workload=case.workload,
            plan=case.plan.name,
            namespace=new_namespace(),
            started=datetime.now(UTC).isoformat(timespec="milliseconds"),
            baselines=list(map(result.within_the_run, baselines or ())),
            bugs=[bug.model_dump(mode="json", exclude_defaults=True) for bug in case.target.bugs],
        )
        self.history.add(header)

    def begin(self, shared: SharedCluster, release: Release) -> None:
        self._shared = shared
        try:
            self.running = RunningTrial(shared, self.case, release, self.history, self.baselines)
            self.running.start()
        except Exception as error:
            self.record_error(error)
        except BaseException as error:
            self.conclude(error)
            raise
        else:
            self.trial = Trial(self.running)

    def play(self, scenario: Callable[[Trial], None]) -> result.Result:
        try:
            if self.trial:
                scenario(self.trial)
        except BaseException as error:
            self.conclude(error)
            if not isinstance(error, Exception):
                raise
        return self.conclude()

    def record_error(self, error: BaseException) -> None:
        """Record what stopped the trial."""
        if isinstance(error, AssertionError) and not _is_ours(error):
            self.history.add(
                AssertionFailed(message=str(error) or "an assert in the test did not hold")
            )
        elif not isinstance(error, Exception):
            self.history.note(Trouble(message="the trial was interrupted."))
        elif not isinstance(error, ExpiredError):
            if self._shared:
                self._shared.cluster.check_for_failure(error)
            if not isinstance(error, BadInputError | HarnessError | OSError):
                trace = "".join(traceback.format_exception(error))
                (self.folder / "traceback.log").write_text(self.history.secrets.scrub(trace))
            self.history.note(
                Trouble(message=explain(error), bad_input=isinstance(error, BadInputError))
            )

    def conclude(self, error: BaseException | None = None, *, again: str = "") -> result.Result:
        """Finish the workload unless `error` stopped it, clean up, and judge. Once."""
        if not self._result:
            try:
                self._finish(error)
            finally:
                self.history.finish()
                self._judge(again)
        assert self._result
        return self._result

    def _finish(self, error: BaseException | None) -> None:
        if error and not isinstance(error, AbandonedError):
            self.record_error(error)
        elif self.running and self.trial:
            try:
                if not error:
                    with contextlib.suppress(AbandonedError):
                        self.running.advance()
                self.running.wait_until_settled()
            except BaseException as late:
                self.record_error(late)
                if not isinstance(late, Exception):
                    raise

    def _judge(self, again: str) -> None:
        history, folder, began = self.history, self.folder, time.monotonic()
        try:
            with contextlib.suppress(OSError):
                if self.running:
                    self.running.close(folder)
            history.hide_late_secrets()
            cleaning = round(time.monotonic() - began, 2)
            judgement = self._with_enough_baselines()
        finally:
            history.close()
        self.violations = judgement.unexplained
        made = self._result = result.of(
            history, self.baselines, judgement, folder=folder, again=again
        )
        made.repeat = self.case.repeat
        made.families = made.families or self.case.plan.families
        if self.running:
            made.timings["clean"] = cleaning
            made.seconds = round(made.seconds + cleaning, 2)
        with contextlib.suppress(OSError):
            (folder / timeline.FILE).write_text(timeline.render(history), encoding="utf-8")
            page = result.page(made, judgement, history, self.baselines, folder)
            (folder / pages.FILE).write_text(page, encoding="utf-8")

    def _with_enough_baselines(self) -> verdict.Judgement:
        """Judge. While all that fails it could be chance, add a baseline and judge again."""
        history = self.history
        while True:
            judgement = verdict.judge(history, self.baselines, self.case.target.bugs)
            is_chance = judgement.unexplained and all(
                v.may_be_chance for v in judgement.unexplained
            )
            troubled = history.of(Trouble) or history.afterwards(Trouble)
            if not is_chance or troubled or not (more := next(self._more_baselines, None)):
                return judgement
            history.note(ExtraBaseline(folder=result.within_the_run(more[0])))
            self.baselines.append(more[1])


def _is_ours(error: BaseException) -> bool:
    """Whether the harness raised it, and not a scenario."""
    files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)[-1:]]
    package = Path(__file__).parents[1]
    return any(f.is_relative_to(package) and not f.is_relative_to(bundled.SUITES) for f in files)
