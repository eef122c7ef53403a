"""In a job of GitHub Actions, failures become annotations, and the run a job summary."""

import os
from collections.abc import Iterator
from pathlib import Path

from reconverge.reports import novelty, overview
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Summary

# GitHub shows this many errors of a step, and as many warnings.
_MOST = 10
_IN_TEXT = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_IN_PROPERTY = _IN_TEXT | {ord(":"): "%3A", ord(","): "%2C"}


def annotations(summary: Summary, base: Summary | None = None) -> Iterator[str]:
    """Workflow commands, to be printed. What `base` has too is only a notice."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    earlier = novelty.Trials(base) if base else None
    levels: dict[str, list[Result]] = {"error": [], "warning": [], "notice": []}
    for result in overview.needing_a_look(summary):
        level = "error" if result.verdict == "failed" else "warning"
        is_old = earlier and (earlier.had(result) or result.missing_bug)
        levels["notice" if is_old else level].append(result)
    for level, troubled in levels.items():
        # One cause, such as a failed build, may stop many trials.
        for result in list({result.cause: result for result in troubled}.values())[:_MOST]:
            properties = {"title": f"{result.verdict}: {result.title}"}
            file, line = result.place
            if file:
                properties |= {"file": file, "line": str(line)}
            said = (f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
            yield f"::{level} {','.join(said)}::{result.message.translate(_IN_TEXT)}"


def add_to_job_summary(text: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
