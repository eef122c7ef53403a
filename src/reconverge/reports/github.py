"""In a job of GitHub Actions, failures become annotations, and the run a job summary."""

import os
from collections.abc import Iterator
from pathlib import Path

from reconverge.reports import markdown, overview
from reconverge.reports.results.summary import Summary

# GitHub shows this many errors of a step, and as many warnings.
_MOST = 10
_IN_TEXT = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_IN_PROPERTY = _IN_TEXT | {ord(":"): "%3A", ord(","): "%2C"}


def annotations(summary: Summary) -> Iterator[str]:
    """Workflow commands, to be printed. There are none outside a job."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    for verdict, level in (("failed", "error"), ("inconclusive", "warning")):
        troubled = (
            result for result in overview.needing_a_look(summary) if result.verdict == verdict
        )
        # One cause, such as a failed build, may stop many trials.
        for result in list({result.cause: result for result in troubled}.values())[:_MOST]:
            properties = {"title": f"{verdict}: {result.title}"}
            if result.source_line:
                properties["file"], _, properties["line"] = result.source_line.rpartition(":")
            said = (f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
            yield f"::{level} {','.join(said)}::{result.message.translate(_IN_TEXT)}"


def add_to_job_summary(summary: Summary) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(markdown.of([summary]))
