"""A trial's timeline: lanes on one clock, over a list of everything that happened."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from reconverge.base.printable import plain
from reconverge.history import logs
from reconverge.history.history import History
from reconverge.history.records import Change, Step, StepEnd
from reconverge.history.timeline import name_of
from reconverge.judge.contracts import catalogue
from reconverge.judge.contracts.outcome import ContractViolation
from reconverge.judge.contracts.same_end_state import SameEndState
from reconverge.kube import conditions
from reconverge.kube.resources import Object
from reconverge.reports import parting
from reconverge.reports.pages import render, rows

FILE = "timeline.html"
_MOST_CONDITIONS = 40
_MOST_DIFFERENCES = 200
# The conditions whose meaning Kubernetes' own APIs and conventions settle.
_GOOD_IF_TRUE = (
    "Ready",
    "Available",
    "ContainersReady",
    "PodScheduled",
    "Established",
    "Succeeded",
)
_BAD_IF_TRUE = ("Degraded", "Failed", "Stalled", "ReplicaFailure")

Span = tuple[float, float, str, str]
"""From, until, tone and text."""


def of(
    history: History,
    baselines: Sequence[History],
    *,
    plan: str,
    verdict: str,
    message: str,
    outcomes: Sequence[Mapping[str, object]],
    violations: Sequence[ContractViolation],
    folder: Path,
) -> str:
    """`folder` holds the trial's logs."""
    moments = [violation.time for violation in violations if violation.time is not None]
    zero = history.work_began
    resources = {violation.object.resource for violation in violations}
    parted = parting.of(history, baselines, resources) if violations else None
    whole = history.with_its_look_ahead()
    data = {
        "lanes": rows.LANES,
        "rows": rows.of(whole, logs.lines(history.header, folder)),
        "bands": [
            keys | {"spans": [(round(a - zero, 3), round(b - zero, 3), *r) for a, b, *r in spans]}
            for keys, spans in _bands(whole)
        ],
        "from": history.clock(history.began("start") or 0.0),
        "until": history.clock(whole.end),
        "breakAt": history.clock(min(moments)) if moments else None,
        "partAt": history.clock(parted.t) if parted else None,
    }
    return render.page(
        "timeline.html",
        header=history.header,
        verdict=verdict,
        message=message,
        outcomes=outcomes,
        differences=_differences(history, baselines),
        plan=plan,
        data=data,
        modules=render.modules(),
    )


def leading_to_the_overview(page: bytes) -> bytes:
    """Show the link to the overview, which only a report has."""
    return page.replace(b"<nav hidden>", b"<nav>", 1)


def _differences(history: History, baselines: Sequence[History]) -> list[str] | None:
    """How the end state differs from that of the baselines, or None without whole baselines."""
    if not baselines or any(baseline.is_cut_short for baseline in baselines):
        return None
    tuned = (
        contract for contract in catalogue.in_force(history) if isinstance(contract, SameEndState)
    )
    found = next(tuned, SameEndState()).differences(history, baselines)
    return [plain(difference) for difference in found if not difference.excuse][:_MOST_DIFFERENCES]


def _bands(history: History) -> Iterator[tuple[dict[str, object], list[Span]]]:
    """Each has a label, and the lane or the object whose rows a click on it picks from."""
    for firing in history.firings():
        began, ended = firing.span if firing.hits else (0.0, 0.0)
        span = (began, history.end if ended is None else ended, "fault", firing.armed.title)
        yield (
            {
                "label": f"fault: {firing.armed.title}",
                "lane": "faults",
                "fault": firing.armed.title,
            },
            [span] if firing.hits else [],
        )
    ends = {end.number: end for end in history.of(StepEnd)}
    steps: list[Span] = []
    for step in history.of(Step):
        end = ends.get(step.number)
        tone = "step" if end and end.outcome == "done" else "bad"
        steps.append((step.t, end.t if end else history.end, tone, f"{step.number}. {step.text}"))
    yield {"label": "steps", "lane": "steps"}, steps
    bands = list(_conditions(history).items())
    for label, spans in bands[:_MOST_CONDITIONS]:
        yield {"label": label, "about": label.rpartition(" ")[0]}, spans
    if more := len(bands[_MOST_CONDITIONS:]):
        yield {"label": f"and {more} more conditions, in the rows", "lane": "objects"}, []


def is_well(condition: Object) -> bool | None:
    """Whether it is good news, for the colour of its band. None if that is not known."""
    kind, status = str(condition.get("type")), str(condition.get("status"))
    if status not in ("True", "False") or kind not in (*_GOOD_IF_TRUE, *_BAD_IF_TRUE):
        return None
    return (status == "True") == (kind in _GOOD_IF_TRUE)


def _conditions(history: History) -> dict[str, list[Span]]:
    """A band for each condition of each object, with those that are waited for first."""
    awaited = {step.expects.resource for step in history.of(Step) if step.expects}
    bands: dict[str, list[Span]] = {}
    for change in sorted(history.of(Change), key=lambda change: change.resource not in awaited):
        for condition in conditions.conditions_of(change.object):
            spans = bands.setdefault(plain(f"{name_of(change)} {condition.get('type')}"), [])
            text = plain(conditions.describe(condition))
            standing = bool(spans) and spans[-1][1] == history.end
            if standing and (spans[-1][3] != text or change.event == "DELETED"):
                spans[-1], standing = (spans[-1][0], change.t, *spans[-1][2:]), False
            if not standing and change.event != "DELETED":
                tone = {True: "good", False: "bad", None: "faint"}[is_well(condition)]
                spans.append((change.t, history.end, tone, text))
    return dict(sorted(bands.items(), key=lambda band: len(band[1]) < 2))
