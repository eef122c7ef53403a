"""results.sarif: each broken contract at its source line, for code scanning and for editors."""

import hashlib
import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from reconverge.reports import novelty
from reconverge.reports.results import likeness
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Summary

FILE = "results.sarif"


def of(summary: Summary, earlier: Summary | None) -> str:
    """With an earlier run, each result says whether it is new."""
    base = novelty.Trials(earlier) if earlier else None
    # One bug shows under many plans. The new ones come last, so that no old one hides them.
    trials = sorted(summary.results, key=lambda result: not (base and base.had(result)))
    results = dict(entry for result in trials for entry in _entries(result, base))
    rules = [
        {"id": name, "shortDescription": {"text": f"The contract {name} is broken."}}
        for name in sorted({result["ruleId"] for result in results.values()})
    ]
    driver = {"name": "reconverge", "version": version("reconverge"), "rules": rules}
    invocation = {
        "executionSuccessful": not any(summary.doubts()),
        "toolExecutionNotifications": [{"message": _text(text)} for text in _doubts(summary)],
    }
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": [*results.values()]}
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _entries(result: Result, base: novelty.Trials | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """With its fingerprint. There is none unless a contract broke."""
    if result.verdict == "inconclusive" or not result.broken:
        return
    is_known = result.verdict == "known-bug"
    shown = sorted(likeness.among(result, with_known_bugs=is_known))
    file, line = result.place
    fingerprint = hashlib.sha256(repr((result.target, file, shown)).encode()).hexdigest()[:32]
    entry: dict[str, Any] = {
        "ruleId": dict(shown[0])["contract"] if shown else result.broken[0],
        "level": "note" if is_known else "error",
        "message": _text(f"{result.title}\n{result.message}"),
        "partialFingerprints": {"likeness/v1": fingerprint},
    }
    if file:
        place = {"artifactLocation": {"uri": quote(file)}, "region": {"startLine": line}}
        entry["locations"] = [{"physicalLocation": place}]
    if is_known:
        reasons = (bug.title for bug in result.known_bugs)
        entry["suppressions"] = [{"kind": "external", "justification": why} for why in reasons]
    if base:
        entry["baselineState"] = "unchanged" if base.had(result) else "new"
    yield fingerprint, entry


def _doubts(summary: Summary) -> list[str]:
    unproved = (result for result in summary.results if result.verdict == "inconclusive")
    return [*summary.doubts(), *(f"{result.title}: {result.cause}" for result in unproved)]


def _text(words: str) -> dict[str, str]:
    """In SARIF, square brackets begin a link."""
    return {"text": words.replace("[", "\\[").replace("]", "\\]")}
