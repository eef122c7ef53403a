"""What `reconverge check` prints: a line for each trial, and after the table each failure."""

from collections.abc import Generator

import pytest

from reconverge.base import progress
from reconverge.faults.plan import NONE
from reconverge.plugin.summary_writer import SummaryWriter

_XDIST_STATUS = "terminaldistreporter"


class CheckOutput:
    def __init__(self, config: pytest.Config, writer: SummaryWriter) -> None:
        self._writer = writer
        self._told = 0
        if config.pluginmanager.has_plugin(_XDIST_STATUS):
            config.pluginmanager.unregister(name=_XDIST_STATUS)

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, tuple[str, str, object], object]:
        category, _, _ = yield
        return category, "", ""

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            progress.say(report.longreprtext)

    def pytest_runtest_logreport(self) -> None:
        summary = self._writer.summary
        count = f"{len(summary.results) + len(summary.left_out)}/{self._writer.selected}"
        for result in summary.results[self._told :]:
            if not result.never_began:
                progress.say(f"[{count}] {result.verdict}: {result.workload} under {result.fault}")
        self._told = len(summary.results)

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        results = self._writer.summary.results
        causes = {(r.version, r.workload) for r in results if r.broken and r.fault == NONE}
        for result in sorted(results, key=lambda r: (r.verdict, r.workload, r.fault)):
            # One cause, such as a failed build, may stop many trials.
            keys = {(result.version, result.workload), ("", result.message.partition("\n")[0])}
            if result.never_began and keys & causes:
                continue
            causes |= keys if result.never_began else set()
            if result.verdict in ("failed", "inconclusive"):
                terminalreporter.section(f"{result.workload} under {result.fault}", "_", red=True)
                terminalreporter.line(result.message)
