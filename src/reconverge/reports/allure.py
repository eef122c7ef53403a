"""A trial in Allure's terms: labels, steps with their real times, and attachments."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import allure
import allure_commons
from allure_commons.logger import AllureFileLogger
from allure_commons.model2 import (
    Attachment,
    Label,
    Status,
    StatusDetails,
    TestResult,
    TestStepResult,
)

from reconverge.base import bundled
from reconverge.history import store
from reconverge.history.history import History
from reconverge.history.records import Step, StepEnd
from reconverge.pages import timeline
from reconverge.reports import let_pass
from reconverge.results.folder import ALLURE
from reconverge.results.result import Result

TEST = "reconverge.test"
"""The label that ties one of Allure's results to one of the summary's."""
STATUS = {"passed": "passed", "failed": "failed", "known-bug": "skipped", "inconclusive": "broken"}
_OUTCOMES = {"done": Status.PASSED, "expired": Status.FAILED, "abandoned": Status.SKIPPED}


class Files(AllureFileLogger):
    """Allure's file writer, ignoring a full disk. The trial itself reports that."""

    @allure_commons.hookimpl
    def report_result(self, result: object) -> None:
        with contextlib.suppress(OSError):
            super().report_result(result)  # type: ignore[no-untyped-call]

    @allure_commons.hookimpl
    def report_container(self, container: object) -> None:
        with contextlib.suppress(OSError):
            super().report_container(container)  # type: ignore[no-untyped-call]

    @allure_commons.hookimpl
    def report_attached_data(self, body: object, file_name: str) -> None:
        with contextlib.suppress(OSError):
            super().report_attached_data(body, file_name)  # type: ignore[no-untyped-call]


def describe(result: Result, folder: Path) -> None:
    """Add a trial's title, labels and attachments to Allure's result for the running test."""
    dynamic = allure.dynamic
    dynamic.title(f"{result.target} {result.version}: {result.workload} under {result.fault}")
    dynamic.parent_suite(result.target)
    dynamic.suite(result.version)
    dynamic.sub_suite(result.workload)
    dynamic.label(TEST, result.test)
    dynamic.tag(result.verdict)
    dynamic.parameter("cluster", result.cluster)
    for bug in result.known_bugs:
        if bug.is_web:
            dynamic.link(bug.link, link_type="issue", name=bug.title)
    if result.message:
        allure.attach(result.message, result.verdict, allure.attachment_type.TEXT)
    if lines := "\n".join(let_pass.listed([result])):
        allure.attach(lines, "let pass", allure.attachment_type.TEXT)
    for path in (folder / timeline.FILE, *sorted(folder.glob("*.log")), folder / store.FILE):
        if path.exists() and path.stat().st_size:
            kinds = allure.attachment_type
            kind = kinds.HTML if path.suffix == ".html" else kinds.TEXT
            allure.attach.file(path, name=path.name, attachment_type=kind)


def write(results: Sequence[Result], run: Path) -> None:
    """Write Allure's results for trials that did not run through pytest, as those of a search."""
    files = Files(run / ALLURE)
    shutil.copyfile(bundled.CATEGORIES, run / ALLURE / bundled.CATEGORIES.name)
    for result in results:
        test = TestResult(uuid=str(uuid.uuid4()), name=result.title, status=STATUS[result.verdict])
        test.fullName = test.historyId = result.title
        test.statusDetails = StatusDetails(message=result.message)
        test.labels = [Label(TEST, result.test), Label("parentSuite", result.target)]
        if result.verdict != "passed" and (page := run / result.folder / timeline.FILE).exists():
            test.attachments = [Attachment(page.name, f"{test.uuid}-attachment.html", "text/html")]
            files.report_attached_data(page.read_bytes(), test.attachments[0].source)
        files.report_result(test)


def steps(history: History) -> list[TestStepResult]:
    zero = datetime.fromisoformat(history.header.started).timestamp()
    return [
        TestStepResult(
            name=name,
            status=status,
            start=int((zero + began) * 1000),
            stop=int((zero + ended) * 1000),
        )
        for began, ended, name, status in sorted(_spans(history))
    ]


def _spans(history: History) -> Iterator[tuple[float, float, str, str]]:
    start, work, rest = map(history.began, ("start", "work", "rest"))
    yield 0.0, start or history.end, "set up", Status.PASSED if start else Status.BROKEN
    if start:
        yield (
            start,
            work or history.end,
            "start the target",
            Status.PASSED if work else Status.BROKEN,
        )
    ends = {end.number: end for end in history.of(StepEnd)}
    for step in history.of(Step):
        if end := ends.get(step.number):
            yield (step.t, end.t, step.text, _OUTCOMES[end.outcome])
        else:
            yield step.t, history.end, step.text, Status.BROKEN
    for firing in history.firings():
        if firing.hits:
            began, ended = firing.span
            yield (
                began,
                ended or history.end,
                f"fault: {firing.armed.text} (hits: {len(firing.hits)})",
                Status.PASSED,
            )
        else:
            yield (
                history.end,
                history.end,
                f"fault: {firing.armed.text} (never fired)",
                Status.BROKEN,
            )
    if rest:
        yield rest, history.end, "watch that it stays so", Status.PASSED
