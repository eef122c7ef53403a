"""The draft of a bug report, for a maintainer who does not have reconverge."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from reconverge.base.printable import plain
from reconverge.history import logs
from reconverge.history.call_sites import CallSites
from reconverge.history.history import History
from reconverge.history.records import SIMULATED, Hit, Pull, Reply, Request, ServiceCall
from reconverge.judge.contracts.outcome import ContractViolation
from reconverge.judge.verdict import Judgement
from reconverge.reports import by_hand
from reconverge.reports.markdown import block, text
from reconverge.reports.results import message
from reconverge.reports.results.result import Result

FILE = "report.md"
_ENDING = "## To see it with reconverge"
_MOST_HITS, _LOG_LINES, _AROUND = 8, 10, 5
_ADVICE = re.compile(r"(?m)^  to (ignore|allow) it .*\n?")


def of(
    result: Result,
    judgement: Judgement,
    history: History,
    folder: Path,
    *,
    commit: str,
    sources: Sequence[Path],
) -> str:
    """`folder` has the trial's logs, and one of `sources` may have the target's files."""
    difference = _first_difference(judgement)
    script = by_hand.of(history, difference.object if difference else None)
    parts = [
        f"# {text(_title(result, judgement))}",
        _versions(result, commit),
        "## What happens",
        block(_ADVICE.sub("", result.cause)),
        "## What was done",
        *_faults(history),
        "## Steps",
        "Install the operator, with what it needs, so that it watches the namespace `default`.",
        *_caveats(history, script),
        block(script.text, "sh"),
        *_log(history, folder),
        *_source(history, judgement, sources),
    ]
    return with_ending("\n\n".join(parts), result.again)


def with_ending(draft: str, again: str, *remarks: str) -> str:
    """In place of the ending that it has."""
    body = draft.rpartition(f"\n\n{_ENDING}\n")[0] or draft
    command = [block(again, "sh")] if again else []
    last = "timeline.html shows each request and event."
    return "\n\n".join([body, _ENDING, *command, *remarks, last]) + "\n"


def _title(result: Result, judgement: Judgement) -> str:
    """Of another end state, the first difference says more than the headline."""
    if not (difference := _first_difference(judgement)):
        return result.cause.partition(": ")[2].partition("\n")[0]
    subject, expected, actual = difference.object, difference.expected, difference.actual
    if difference.field:
        return f"{subject} ends with {difference.field} as {actual}, and not as {expected}"
    if actual == "none":
        return f"{subject} is missing in the end"
    if expected == "0":
        return f"Left behind: {subject.plural} {actual}"
    return f"It ends with the {subject.plural} {actual}, where there should be {expected}"


def _first_difference(judgement: Judgement) -> ContractViolation | None:
    first = next(iter(judgement.unexplained or judgement.violations), None)
    return first if first and first.contract == "same-end-state" else None


def _versions(result: Result, commit: str) -> str:
    at = f", at the commit {commit}" if commit else ""
    how = "built with tracing of its requests" if result.instrumented else "as it is"
    said = f"{result.target} {result.version}{at}, {how}, on Kubernetes {result.kubernetes}."
    if result.cluster == SIMULATED:
        said += " The API server is real. The nodes are simulated, and run no container."
    return text(said, 1000)


def _faults(history: History) -> Iterator[str]:
    asked: dict[int, Request | Pull | ServiceCall] = {
        record.id: record
        for record in history.records
        if isinstance(record, Request | Pull | ServiceCall)
    }
    replies, sites = {reply.id: reply for reply in history.of(Reply)}, CallSites(history)
    if not history.of(Hit):
        yield "Nothing. It happens with no fault."
    for firing, title in zip(history.firings(), message.of_faults(history), strict=True):
        yield text(f"{title}.", 1000)
        hits = [hit for hit in history.of(Hit) if hit.fault == firing.armed.fault]
        lines = []
        for number in dict.fromkeys(hit.id for hit in hits if hit.id in asked):
            request = asked[number]
            line = f"{history.clock(request.t):.1f} s  {request.describe()}"
            if isinstance(request, Request) and sites.of(request):
                line += f", from {sites.of(request)[0]}"
            lines.append(plain(f"{line}: {_answer(replies.get(number))}", 500))
        if more := lines[_MOST_HITS:]:
            lines[_MOST_HITS:] = [f"and {len(more)} more"]
        if lines:
            yield block("\n".join(lines))


def _answer(reply: Reply | None) -> str:
    got = f"{reply.status} {reply.message}".strip() if reply and reply.status else "no reply"
    if reply and 200 <= reply.stored < 300 and reply.stored != reply.status:
        return f"the server carried it out, and the operator got {got}"
    return f"the operator got {got}"


def _caveats(history: History, script: by_hand.ShellScript) -> Iterator[str]:
    if not script.has_every_fault:
        yield (
            "kubectl cannot bring about the fault that a comment names. In a test of your own, "
            "have the client or a proxy do what is listed above."
        )
    if by_hand.POLICY in script.text:
        yield (
            "An admission policy stands in for the fault. It answers 403 to every such write of "
            "a ServiceAccount's, so it may not show a bug that needs another answer or moment."
        )
    if any(identity[0] == "secrets" for identity in history.written_by_user()):
        yield "The values of Secrets are left out."


def _log(history: History, folder: Path) -> Iterator[str]:
    """From the first hit on, and its last lines."""
    components = tuple(component for component, _ in history.replicas)
    began = min((firing.hits[0] for firing in history.firings() if firing.hits), default=0.0)
    lines = [
        f"{history.clock(t):.1f} s  {plain(said, 500)}"
        for t, name, said in sorted(logs.lines(history.header, folder), key=lambda line: line[0])
        if said and began - 0.1 <= t <= history.end
        if any(component in name for component in components)
    ]
    if len(lines) > 2 * _LOG_LINES:
        lines[_LOG_LINES:-_LOG_LINES] = [f"... {len(lines) - 2 * _LOG_LINES} lines ..."]
    yield "## The operator's log"
    yield block("\n".join(lines)) if lines else "It logged nothing from then on."


def _source(history: History, judgement: Judgement, sources: Sequence[Path]) -> Iterator[str]:
    if not (line := message.line_at_fault(history, judgement)):
        return
    yield "## Where to look"
    yield text(f"{line.sentence}.", 1000)
    for site in (line.site, *line.callers[:1]):
        name, _, number = site.rpartition(":")
        for path in (folder / name for folder in sources):
            with contextlib.suppress(OSError):
                yield block(f"{site}\n{_excerpt(path, int(number))}")
                break


def _excerpt(path: Path, number: int) -> str:
    lines = path.read_text(encoding="utf-8", errors="replace").expandtabs(4).split("\n")
    return "\n".join(
        f"{'>' if place == number else ' '} {place:>4}  {line[:200]}".rstrip()
        for place, line in enumerate(lines, 1)
        if abs(place - number) <= _AROUND
    )
