"""Run each test that uses `trial` as a trial. There is one Worker in each pytest process."""

import contextlib
import dataclasses
import functools
import json
import os
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import allure_commons
import pytest
from allure_pytest.listener import AllureListener

from reconverge.base import bundled, children, progress
from reconverge.base.errors import BadInputError, HarnessError, explain
from reconverge.base.files import shown, write_whole
from reconverge.base.printable import plain
from reconverge.plugin import debugging
from reconverge.plugin.options import Options
from reconverge.plugin.selection import DESELECTED, SHARDS, case_of
from reconverge.reports import allure
from reconverge.reports.results import folder
from reconverge.reports.results.result import LeftOut, Result
from reconverge.trial import rerun
from reconverge.trial.case import Case
from reconverge.trial.handle import Trial
from reconverge.trial.output import TrialOutput
from reconverge.trial.runner import LeftOutError, Runner

_OPEN = pytest.StashKey[tuple[TrialOutput, contextlib.ExitStack]]()
"""A test's trial, and the stack whose closing finishes and judges it."""
_OUTCOME = pytest.StashKey[Result | LeftOut]()


class InconclusiveError(Exception):
    """Makes pytest report an inconclusive trial as an error."""


class Worker:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config = config
        self._options = options
        self._runner = Runner(options.run, options.clusters)
        self._is_fetching = False
        config.add_cleanup(self._runner.close)
        # Nothing is being captured at this moment, so this stays the user's terminal.
        terminal = os.fdopen(os.dup(2), "w")
        progress.show_on(terminal)
        config.add_cleanup(terminal.close)
        config.add_cleanup(lambda: progress.show_on(None))
        if hasattr(config, "workerinput"):
            children.end_with_our_parent()
        if debugging.is_interactive(config):
            debugging.listen_to_the_keyboard(config)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        cases = {item.nodeid: case for item in session.items if (case := case_of(item))}
        if not cases or self._options.dry:
            return
        names = {
            test: {
                "target": case.target.name,
                "version": case.version,
                "cluster": self._options.clusters.pick(case.needs).name,
                "workload": case.workload,
                "fault": case.plan.name,
                "families": case.plan.families,
                "repeat": case.repeat,
            }
            for test, case in cases.items()
        }
        clusters, shards = self._options.clusters, self._config.stash.get(SHARDS, None)
        if getattr(self._config, "workerinput", {}).get("workerid", "gw0") == "gw0":
            needs = [case.needs for case in self._runnable(session)]
            for notice in (*clusters.notices(needs), *self._options.idle_flags()):
                progress.say(notice)
        left_out = [left_out.model_dump() for left_out in self._config.stash.get(DESELECTED, [])]
        try:
            self._options.run.mkdir(parents=True, exist_ok=True)
            write_whole(
                self._options.run / folder.SELECTED,
                json.dumps(
                    {
                        "trials": names,
                        "shards": shards and shards.model_dump(),
                        "left_out": left_out,
                    }
                ),
            )
            self._start_allure()
        except OSError as error:
            pytest.exit(f"the run cannot be saved: {explain(error)}", pytest.ExitCode.TESTS_FAILED)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._config.option.fetch_only or session.testsfailed:
            return None
        try:
            with tempfile.TemporaryDirectory() as scratch:
                runner = Runner(Path(scratch), self._options.clusters)
                for case in self._runnable(session):
                    runner.fetch(case)
        except (BadInputError, HarnessError) as error:
            raise pytest.UsageError(str(error)) from None
        return True

    def trial(self, request: pytest.FixtureRequest) -> Iterator[Trial]:
        item = request.node
        if not self._is_fetching:
            self._is_fetching = True
            self._runner.fetch_ahead(self._runnable(request.session))
        stack = contextlib.ExitStack()
        case = dataclasses.replace(request.param, parameters=_parameters(item))
        try:
            output, running = stack.enter_context(
                self._runner.trial(debugging.as_asked(case, item), self._again(item))
            )
        except LeftOutError as error:
            item.stash[_OUTCOME] = error.entry
            pytest.skip(error.entry.reason)
        except OSError as error:
            raise pytest.fail.Exception(explain(error), pytrace=False) from None
        if not running:
            stack.close()
            self._report(item, output)
        assert running
        item.stash[_OPEN] = output, stack
        yield Trial(running)
        # pytest keeps every item to the end of the run, and a history takes megabytes.
        del item.stash[_OPEN]
        if debugging.RAISED in item.stash:
            del item.stash[debugging.RAISED]
        # The stack is still open only if the test never ran, as when another fixture failed.
        with contextlib.suppress(HarnessError), stack:
            raise HarnessError("the trial was interrupted.")

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, object, object]:
        if _OPEN not in pyfuncitem.stash:
            return (yield)
        output, stack = pyfuncitem.stash[_OPEN]
        try:
            yield
        except (pytest.xfail.Exception, pytest.exit.Exception):
            raise
        except pytest.fail.Exception as failure:
            pyfuncitem.stash[debugging.RAISED] = failure
            with stack:
                raise AssertionError(failure.msg).with_traceback(failure.__traceback__) from None
        except Exception as error:
            pyfuncitem.stash[debugging.RAISED] = error
            with stack:
                raise
        stack.close()
        self._report(pyfuncitem, output)
        return True

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if outcome := item.stash.get(_OUTCOME, None):
            del item.stash[_OUTCOME]
            # xdist carries a report's attributes to the process that keeps the summary.
            report.reconverge = outcome.model_dump()  # type: ignore[attr-defined]
            if report.failed and isinstance(outcome, Result):
                report.longrepr = outcome.message
        elif call.excinfo and call.excinfo.errisinstance(HarnessError):
            report.longrepr = str(call.excinfo.value)
        return report

    # After pytest has torn down the fixture of a trial that was interrupted.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._runner.close()

    def _report(self, item: pytest.Item, output: TrialOutput) -> None:
        """Pass a trial's result on to the summary and to Allure, and give the test its outcome."""
        result = output.result
        result.test = item.nodeid
        item.stash[_OUTCOME] = result
        with contextlib.suppress(OSError):
            self._report_to_allure(output)
        if result.verdict == "failed":
            pytest.fail(result.message, pytrace=False)
        if result.verdict == "known-bug":
            pytest.xfail("known bug: " + "; ".join(bug.title for bug in result.known_bugs))
        if result.verdict == "inconclusive":
            raise InconclusiveError(result.message) from None

    def _runnable(self, session: pytest.Session) -> list[Case]:
        cases = filter(None, map(case_of, session.items))
        return [case for case in cases if not self._options.clusters.why_not(case.needs)]

    def _again(self, item: pytest.Item) -> str:
        case, ours = case_of(item), item.path.is_relative_to(bundled.SUITES)
        if case and ours and item.get_closest_marker("matrix"):
            return rerun.check(case, self._options.clusters)
        start = f"{rerun.program('reconverge')} suite" if ours else rerun.program("pytest")
        test = f"{shown(item.path)}::{item.nodeid.partition('::')[2]}"
        return f'{start} "{test}" {self._options.to_repeat()}'.strip()

    def _start_allure(self) -> None:
        """As --alluredir would, but only now that the run is known to hold trials."""
        config = self._config
        if config.pluginmanager.has_plugin("allure_listener") or not hasattr(
            config.option, "allure_report_dir"
        ):
            return
        results = self._options.run / folder.ALLURE
        listener = AllureListener(config)
        results.mkdir(exist_ok=True)
        write_whole(results / bundled.CATEGORIES.name, bundled.CATEGORIES.read_text())
        config.pluginmanager.register(listener, "allure_listener")
        for plugin in (listener, allure.Files(results)):
            allure_commons.plugin_manager.register(plugin)
            config.add_cleanup(functools.partial(allure_commons.plugin_manager.unregister, plugin))

    def _report_to_allure(self, output: TrialOutput) -> None:
        listener: Any = self._config.pluginmanager.get_plugin("allure_listener")
        if listener:
            listener.allure_logger.get_test(None).steps.extend(allure.steps(output.history))
            allure.describe(output.result, output.folder)


def _parameters(item: pytest.Item) -> str:
    """Those of the user's own `parametrize`. An object's text may differ from run to run."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    plain_values = (str, int, float, list, tuple, dict, type(None))
    return plain(", ".join(f"{k}={v}" for k, v in given.items() if isinstance(v, plain_values)), 80)
