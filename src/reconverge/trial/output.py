"""What a trial leaves in its folder: its history while it runs, and its result at the end."""

import contextlib
import logging
import traceback
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from reconverge.base import bundled, debug_log, git, progress
from reconverge.base.errors import BadInputError, ExpiredError, HarnessError, explain
from reconverge.base.files import shown
from reconverge.clusters.cluster import Cluster
from reconverge.history import secrets, store, timeline
from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import (
    AssertionFailed,
    ExtraBaseline,
    Header,
    Later,
    Record,
    Trouble,
)
from reconverge.judge import verdict
from reconverge.reports import bug_report
from reconverge.reports.pages import timeline as pages
from reconverge.reports.results import result as results
from reconverge.targets import users_things
from reconverge.targets.release import Release
from reconverge.trial import controls
from reconverge.trial.baselines import Baselines
from reconverge.trial.case import Case
from reconverge.trial.environment.trial_objects import new_namespace
from reconverge.trial.live import LiveProgress
from reconverge.workload.steps import AnyStep

_log = logging.getLogger(__name__)


class TrialOutput:
    result: results.Result
    """Set by `judge_and_save`."""
    judgement: verdict.Judgement
    """Set by `judge_and_save`."""

    def __init__(
        self,
        case: Case,
        folder: Path,
        cluster: str,
        baselines: Mapping[Path, History] | None = None,
        *,
        more: Baselines | None = None,
        again: str = "",
        release: Release | None = None,
        second_trial: "Callable[[TrialOutput, verdict.Judgement], Later | None] | None" = None,
    ) -> None:
        """`more` runs further baselines when they are needed. `again` repeats the trial."""
        self.case = case
        self.folder = folder
        self.baselines = list((baselines or {}).values())
        self.steps_taken: list[AnyStep] = []
        self.blocks_run = 0
        """How much of the target's code has run, if that is measured."""
        self.has_a_clock = False
        """Whether the target's clock can be moved on."""
        self.later: Later | None = None
        """What the look ahead after the end has shown of a missed deadline."""
        self._second_trial = second_trial
        self._more = more
        self._again = again
        self._release = release
        folder.mkdir(parents=True, exist_ok=True)
        self.history = Recorder(folder / store.FILE, users_things.secrets_of(case.target))
        header = Header(
            target=case.target.name,
            version=case.version,
            cluster=cluster,
            workload=case.workload,
            plan=case.plan.name,
            namespace=new_namespace(),
            started=datetime.now(UTC).isoformat(timespec="milliseconds"),
            baselines=list(map(results.within_the_run, baselines or ())),
            bugs=[bug.model_dump(mode="json", exclude_defaults=True) for bug in case.target.bugs],
            code=release.code if release else "",
            source=release.source if release else "",
            digest_key=secrets.key_fingerprint(),
            patience=case.patience,
        )
        self._stack = contextlib.ExitStack()
        self._stack.enter_context(debug_log.into(folder, self.history.secrets.scrub))
        _log.info("trial %r on %s, in the namespace %s", case, cluster, header.namespace)
        self.history.listen_later(_log_record, *timeline.MARKED)
        if progress.is_watched():
            self.history.listen(LiveProgress(is_baseline=folder.parent.name == "baselines"))
        self.history.add(header)

    def every_baseline(self) -> list[History]:
        """With the extra ones, if they have all been run. Otherwise none."""
        return self._more.every(self.case) if self._more else []

    @contextlib.contextmanager
    def catching_errors(self, cluster: Cluster) -> Iterator[None]:
        """Record an error and end the history. Only an interrupt is raised again."""
        try:
            yield
        except Exception as error:
            cluster.check_for_failure(error)
            self.end_with(error)
        except BaseException:
            self.end_with(HarnessError("the trial was interrupted."))
            raise

    def end_with(self, error: Exception) -> None:
        history = self.history
        if isinstance(error, AssertionError) and not _is_ours(error):
            history.add(AssertionFailed(message=str(error) or "an assert in the test did not hold"))
        elif not isinstance(error, ExpiredError):
            _log.error("the trial ends with an error", exc_info=error)
            mistake = isinstance(error, BadInputError)
            history.note(Trouble(message=self._explain(error), bad_input=mistake))
        history.finish()

    def judge_and_save(self) -> None:
        """Raises HarnessError, with one line, if a bug of ours keeps it from a result."""
        with self._stack:
            try:
                self._judge_and_save()
            except Exception as error:
                _log.exception("the trial could not be judged")
                raise HarnessError(self._explain(error)) from None

    def _explain(self, error: Exception) -> str:
        if isinstance(error, BadInputError | HarnessError | OSError):
            return explain(error)
        return debug_log.unexpected(error, shown(self.folder / debug_log.FILE))

    def _judge_and_save(self) -> None:
        history, folder = self.history, self.folder
        history.hide_late_secrets()
        cleaned = history.now()
        try:
            judgement = self._judge()
            if self._second_trial and not self.later:
                self.later = self._second_trial(self, judgement)
            if self.later:
                self.later.leaves_a_doubt |= len(self.steps_taken) < len(self.case.steps)
                history.note(self.later)
        finally:
            history.close()
        made = results.of(history, self.baselines, judgement, folder=folder, again=self._again)
        made.repeat, made.parameters = self.case.repeat, self.case.parameters
        target = self.case.target
        made.target_given_as, made.plan_given_as = target.given_as, self.case.plan.given_as
        made.target_file = _within_its_checkout(target.path)
        made.families = list(dict.fromkeys([*self.case.plan.families, *made.families]))
        made.timings["clean"] = round(max(0.0, cleaned - made.seconds), 2)
        made.seconds = round(cleaned, 2)
        self.result, self.judgement = made, judgement
        outcomes = ", ".join(f"{contract.name} {contract.outcome}" for contract in made.contracts)
        _log.info("%s: %s", made.verdict, outcomes)
        with contextlib.suppress(OSError):
            (folder / timeline.FILE).write_text(
                timeline.render(history.with_its_look_ahead()), encoding="utf-8"
            )
            page = results.page(made, judgement, history, self.baselines, folder)
            (folder / pages.FILE).write_text(page, encoding="utf-8")
            if judgement.violations:
                (folder / bug_report.FILE).write_text(self._draft(), encoding="utf-8")

    def _draft(self) -> str:
        target, own = self.case.target, self._release and self._release.own
        checkout, commit = target.source or target.folder, ""
        if not checkout.is_relative_to(bundled.FIXTURES):
            commit = git.ask(checkout, "describe", "--always", "--tags").strip()
            if commit and git.ask(checkout, "status", "--porcelain", "--untracked-files=no"):
                commit += " with changes"
        sources = [own.folder, *own.go_modules.values()] if own else []
        return bug_report.of(
            self.result, self.judgement, self.history, self.folder, commit=commit, sources=sources
        )

    def _judge(self) -> verdict.Judgement:
        """Judge the trial. While each unexplained violation may be chance, add a baseline."""
        history, case = self.history, self.case
        is_troubled = history.of(Trouble) or history.afterwards(Trouble)
        more = None if is_troubled or not self.baselines else self._more
        has_own_work = more and not history.did_the_work_of(self.baselines[0])
        if (
            more
            and has_own_work
            and (control := controls.case_for(case, history, self.steps_taken))
        ):
            for folder, baseline in more.controls(control).items():
                self._add_baseline(folder, baseline)
                case = control
        extras = more.extra(case) if more else iter(())
        while True:
            judgement = verdict.judge(history, self.baselines, case.target.bugs)
            failing = judgement.unexplained
            is_chance = failing and all(violation.may_be_chance for violation in failing)
            if not is_chance or not (extra := next(extras, None)):
                return judgement
            self._add_baseline(*extra)

    def _add_baseline(self, folder: Path, baseline: History) -> None:
        self.history.note(ExtraBaseline(folder=results.within_the_run(folder)))
        self.baselines.append(baseline)


def _within_its_checkout(path: Path) -> str:
    """Empty if it is bundled, or in no git checkout."""
    if path.is_relative_to(bundled.FIXTURES):
        return ""
    prefix = git.ask(path.parent, "rev-parse", "--show-prefix")
    return prefix and prefix.removesuffix("\n") + path.name


def _log_record(record: Record) -> None:
    """Phases, steps, fault switches, starts and exits."""
    if mark := timeline.mark(record):
        _log.info("%s: %s", *mark)


def _is_ours(error: BaseException) -> bool:
    """Whether the harness raised it, and not a scenario."""
    files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)[-1:]]
    package = Path(__file__).parents[1]
    return any(f.is_relative_to(package) and not f.is_relative_to(bundled.SUITES) for f in files)
