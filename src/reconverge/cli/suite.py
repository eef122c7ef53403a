"""`reconverge suite`: the bundled suites, through pytest, with our exit codes."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

import pytest

from reconverge.base import bundled, progress
from reconverge.programs import cache_size

# Ignore the pytest settings of the current folder: they are not meant for the bundled suites.
_ALONE = (
    f"--config-file={os.devnull}",
    f"--rootdir={bundled.ROOT}",
    f"--confcutdir={bundled.ROOT}",
    "--import-mode=importlib",
    "--strict-markers",
    "-pno:cacheprovider",
    # It collects garbage ten times at the end, which takes each worker a second.
    "-pno:unraisableexception",
    "-preconverge.plugin",
    "--no-header",
    "-rN",
)
# Nor are these. One such as `-k` could drop a plan that was asked for.
_SETTINGS = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD")


class _SessionCapture:
    config: pytest.Config | None = None
    is_interrupted = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.config = session.config

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest stops itself with a subclass, and has a reason to give then.
        self.is_interrupted = excinfo.type is KeyboardInterrupt
        reporter = self.config and self.config.pluginmanager.get_plugin("terminalreporter")
        if self.is_interrupted and reporter:
            # It would print a banner, and the line of ours or of Python's that was running.
            reporter._report_keyboardinterrupt = lambda: None


def _names_tests(word: str) -> bool:
    path = Path(word.partition("::")[0])
    return path.suffix == ".py" or (path.exists() and path.resolve().is_relative_to(bundled.SUITES))


def run(given: argparse.Namespace) -> int:
    status = _through_pytest(given.pytest)
    if not {"--fetch-only", "--collect-only", "--co"} & set(given.pytest):
        cache_size.keep_within_limit()
    return status


def _through_pytest(arguments: Sequence[str]) -> int:
    paths = [] if any(map(_names_tests, arguments)) else [str(bundled.SUITES)]
    capture = _SessionCapture()
    for name in _SETTINGS:
        os.environ.pop(name, None)
    status = pytest.main([*_ALONE, *paths, *arguments], plugins=[capture])

    from reconverge.plugin import SUMMARY_WRITER  # noqa: PLC0415 (pytest has to import it first)

    writer = capture.config.stash.get(SUMMARY_WRITER, None) if capture.config else None
    if capture.is_interrupted:
        progress.say_interrupted()
        return (writer and writer.summary.exit_code) or 3
    if not writer:
        return 2 if status else 0
    if writer.misused or status == pytest.ExitCode.USAGE_ERROR:
        return 2
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        print("inconclusive: the selection holds no trial. Widen -m, -k or the other options.")
    return writer.summary.exit_code or (3 if status else 0)
