"""A trial in Allure's terms: labels, steps with their real times, and attachments."""

import contextlib
import itertools
import shutil
import uuid
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import allure
import allure_commons
from allure_commons.logger import AllureFileLogger
from allure_commons.model2 import (
    Attachment,
    Label,
    Link,
    Parameter,
    Status,
    StatusDetails,
    TestResult,
    TestStepResult,
)
from allure_commons.types import AttachmentType

from reconverge.base import bundled
from reconverge.history import store
from reconverge.history.history import History
from reconverge.history.records import Step, StepEnd
from reconverge.reports import let_pass
from reconverge.reports.pages import timeline
from reconverge.reports.results.folder import ALLURE
from reconverge.reports.results.result import Result

TEST = "reconverge.test"
"""The label that ties one of Allure's results to one of the summary's."""
STATUS = {"passed": "passed", "failed": "failed", "known-bug": "skipped", "inconclusive": "broken"}
_OUTCOMES = {
    "done": Status.PASSED,
    "expired": Status.FAILED,
    "failed": Status.FAILED,
    "abandoned": Status.SKIPPED,
}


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
    dynamic.title(_title(result))
    for label in _labels(result):
        dynamic.label(label.name, label.value)
    dynamic.parameter("cluster", result.cluster)
    for link in _links(result):
        dynamic.link(link.url, link_type=link.type, name=link.name)
    for name, content, kind in _attachments(result, folder):
        allure.attach(content, name, kind)


def write(result: Result, its_steps: list[TestStepResult], run: Path) -> None:
    """Write Allure's result for a trial that did not run through pytest."""
    # The trial itself reports a full disk.
    with contextlib.suppress(OSError):
        files = Files(run / ALLURE)
        shutil.copyfile(bundled.CATEGORIES, run / ALLURE / bundled.CATEGORIES.name)
        test = TestResult(uuid=str(uuid.uuid4()), name=_title(result), steps=its_steps)
        test.fullName = test.historyId = f"{result.title} #{result.repeat}"
        test.status, test.statusDetails = (
            STATUS[result.verdict],
            StatusDetails(message=result.message),
        )
        test.start = min((step.start for step in its_steps), default=None)
        test.stop = max((step.stop for step in its_steps), default=None)
        test.labels, test.links = _labels(result), _links(result)
        test.parameters = [Parameter("cluster", result.cluster)]
        # A run has hundreds of derived plans, and the files of those that passed would fill it.
        if not (result.is_derived and result.verdict == "passed"):
            for name, content, kind in _attachments(result, run / result.folder):
                source = f"{uuid.uuid4()}-attachment.{kind.extension}"
                test.attachments.append(Attachment(name, source, kind.mime_type))
                files.report_attached_data(content, source)
        files.report_result(test)


def _title(result: Result) -> str:
    return f"{result.target} {result.version}: {result.workload} under {result.fault}"


def _labels(result: Result) -> list[Label]:
    suites = {"parentSuite": result.target, "suite": result.version, "subSuite": result.workload}
    tags = (Label("tag", tag) for tag in (result.verdict, *result.families))
    return [*itertools.starmap(Label, suites.items()), Label(TEST, result.test), *tags]


def _links(result: Result) -> list[Link]:
    return [Link("issue", bug.link, bug.title) for bug in result.known_bugs if bug.is_web]


def _attachments(result: Result, folder: Path) -> Iterator[tuple[str, bytes, AttachmentType]]:
    if result.message:
        yield result.verdict, result.message.encode(), AttachmentType.TEXT
    if lines := "\n".join(let_pass.listed([result])):
        yield "let pass", lines.encode(), AttachmentType.TEXT
    for path in (folder / timeline.FILE, *sorted(folder.glob("*.log")), folder / store.FILE):
        if path.exists() and path.stat().st_size:
            kind = AttachmentType.HTML if path.suffix == ".html" else AttachmentType.TEXT
            yield path.name, path.read_bytes(), kind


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
