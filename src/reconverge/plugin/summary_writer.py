"""Write the run's summary. There is one SummaryWriter, in the process that the user started."""

import contextlib
import json
from typing import Any

import pytest

from reconverge.base import progress
from reconverge.base.errors import explain
from reconverge.base.files import shown
from reconverge.plugin.options import RUN_KEY, Options
from reconverge.reports import github, junit, markdown, table
from reconverge.reports.coverage import files as coverage
from reconverge.reports.results import folder, superseded
from reconverge.reports.results.result import LeftOut, Result
from reconverge.reports.results.summary import Shards, Summary

_COLOURS = {"passed": "green", "failed": "red", "known-bug": "yellow", "inconclusive": "purple"}
_STATUS = {
    "known-bug": ("xfailed", "x", ("KNOWN-BUG", {"yellow": True})),
    "inconclusive": ("error", "E", ("INCONCLUSIVE", {"purple": True})),
}


class SummaryWriter:
    def __init__(self, options: Options) -> None:
        self.summary = Summary.begun()
        self.misused = False
        """Whether the collection of the tests failed."""
        self._options = options
        self._selected: dict[str, dict[str, Any]] | None = None
        self._accounted: set[str] = set()
        self._said: dict[str, str] = {}
        self._unsaved: str | None = None
        if notice := options.clusters.check():
            progress.say(notice)
        self._stack = contextlib.ExitStack()
        if options.run_is_named:
            self._stack.enter_context(folder.taken(options.run))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[RUN_KEY] = str(self._options.run)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.misused |= report.failed
        if report.failed and not self._options.run_is_named:
            superseded.mark(None)

    def pytest_runtest_logstart(self) -> None:
        if self._selected is None:
            path = self._options.run / folder.SELECTED
            found = json.loads(path.read_text()) if path.exists() else {}
            self._selected = found.get("trials", {})
            self.summary.shards = Shards(**found["shards"]) if found.get("shards") else None
            self.summary.left_out += [LeftOut(**fields) for fields in found.get("left_out", ())]
            if self._selected and not self._options.run_is_named:
                with contextlib.suppress(OSError):
                    folder.point_latest_at(self._options.run)
            self._save()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.nodeid not in (self._selected or {}) or report.nodeid in self._accounted:
            return
        outcome = getattr(report, "reconverge", None)
        if not outcome and report.passed:
            return
        self._accounted.add(report.nodeid)
        if outcome and "verdict" in outcome:
            self._keep(Result(**outcome), report)
        elif outcome or report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "xfail"
            self.summary.left_out.append(
                LeftOut(**(outcome or self._names(report) | {"reason": reason}))
            )
        else:
            # Its worker died, or another fixture failed.
            names = self._names(report) | {"test": report.nodeid}
            result = Result.without_a_history(names, report.longreprtext)
            report.reconverge = result.model_dump()  # type: ignore[attr-defined]
            self._keep(result, report)
        self._save()

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> object:
        return _STATUS.get(getattr(report, "reconverge", {}).get("verdict", ""))

    # After xdist has ended its workers.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._selected:
            self.summary.finished = self._accounted >= self._selected.keys()
            if self.misused or (session.exitstatus and self._has_another_failure(session)):
                self.summary.flaws.append("pytest met an error or a failure that is no trial's.")
            self.summary.coverage = coverage.finish(self._options.run)
            self._save()
            (self._options.run / folder.SELECTED).unlink(missing_ok=True)
            folder.tidy(self._options.run)
            if self.summary.exit_code and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_unconfigure(self) -> None:
        self._stack.close()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._selected:
            return
        if known_bugs := table.known_bugs(self.summary):
            terminalreporter.section("known bugs")
        for title, message in known_bugs:
            terminalreporter.line(title, bold=True)
            terminalreporter.line(message)
        terminalreporter.section("reconverge")
        for line, verdict in table.lines(self.summary):
            terminalreporter.line(line, **({_COLOURS[verdict]: True} if verdict else {}))
        for command in github.annotations(self.summary):
            terminalreporter.line(command)
        github.add_to_job_summary(markdown.of([self.summary]))
        terminalreporter.line(self._unsaved or f"The run is in {shown(self._options.run)}")

    def _has_another_failure(self, session: pytest.Session) -> bool:
        is_broken = session.exitstatus == pytest.ExitCode.INTERNAL_ERROR
        return is_broken or not self.summary.exit_code

    def _names(self, report: pytest.TestReport) -> dict[str, Any]:
        return (self._selected or {})[report.nodeid]

    def _keep(self, result: Result, report: pytest.TestReport) -> None:
        self.summary.results.append(result)
        if result.verdict == "inconclusive":
            # One cause, such as a failed build, may stop many trials.
            first = self._said.setdefault(result.cause, report.nodeid)
            if first != report.nodeid:
                report.longrepr = f"inconclusive, for the same reason as {first}"

    def _save(self) -> None:
        if self._selected:
            try:
                self.summary.write(self._options.run)
                junit.write(self.summary, self._options.run)
            except OSError as error:
                self._unsaved = f"inconclusive: the run could not be saved: {explain(error)}"
                self.summary.finished = False
