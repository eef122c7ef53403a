"""A history as lines that a person can read."""

from collections.abc import Callable, Iterator
from typing import Any

from reconverge.base.printable import plain
from reconverge.history import records as r
from reconverge.history.call_sites import CallSites
from reconverge.history.data import DataNews
from reconverge.history.data_records import UnansweredDial
from reconverge.history.history import History
from reconverge.kube import conditions
from reconverge.kube.resources import Object

FILE = "timeline.txt"


def name_of(change: r.Change) -> str:
    return f"{change.plural}/{change.object['metadata']['name']}"


def render(history: History) -> str:
    header = history.header
    title = f"{header.target} {header.version}, workload {header.workload}, plan {header.plan}"
    rows = (
        f"{history.clock(t):8.3f}  {lane:<10}  {plain(text)}" for t, lane, text in _rows(history)
    )
    note = "Seconds count from the first step. Reads, Leases and deliveries show only if they met"
    return "\n".join([title, f"{note} a fault or failed.", "", *rows, ""])


def _rows(history: History) -> Iterator[tuple[float, str, str]]:
    replies = {reply.id: reply for reply in history.of(r.Reply)}
    hits = {hit.id: hit.fault for hit in history.of(r.Hit)}
    shown: dict[str, str] = {}
    own = {(reply.uid, reply.resource_version) for reply in replies.values() if reply.uid}
    call_sites, news = CallSites(history), DataNews()
    for record in history.records:
        if isinstance(record, r.Request | r.Pull | r.ServiceCall):
            sites = call_sites.of(record) if isinstance(record, r.Request) else ()
            row = _exchange(record, replies.get(record.id), hits.get(record.id), sites)
        elif isinstance(record, r.Change):
            row = _change(record, shown, is_own=(record.uid, record.version) in own)
        elif said := news.of(record):
            row = "data", said
        else:
            row = mark(record)
        if row:
            yield record.t, *row


def _exchange(
    asked: r.Request | r.Pull | r.ServiceCall,
    reply: r.Reply | None,
    fault: str | None,
    sites: tuple[str, ...],
) -> tuple[str, str] | None:
    if isinstance(asked, r.Pull):
        lane, routine = "registry", asked.endpoint == "ping"
    elif isinstance(asked, r.ServiceCall):
        lane, routine = "service", bool(asked.pod) and not asked.writes
    else:
        failed = reply is not None and reply.status >= 400
        lane, routine = r.label_of(asked.replica) or "target", not (asked.writes or failed)
    if routine and not fault:
        return None
    if isinstance(asked, r.ServiceCall) and not asked.method:
        return lane, asked.describe()
    answer = reply.status if reply and reply.status else "no reply"
    took = f" after {reply.t - asked.t:.1f} s" if reply and reply.t - asked.t > 0.5 else ""
    touched = f" [{fault}]" if fault else ""
    site, said = f" ({sites[0]})" if sites else "", reply.message if reply else ""
    return lane, f"{asked.describe()} -> {answer}{took}{touched}{site} {said}"


def _change(change: r.Change, shown: dict[str, str], *, is_own: bool) -> tuple[str, str] | None:
    obj = change.object
    if change.resource == "events":
        return "event", event(obj)
    state = ", ".join(map(conditions.describe, conditions.conditions_of(obj)))
    before = shown.get(obj["metadata"]["uid"])
    shown[obj["metadata"]["uid"]] = state
    if change.event == "EXISTING" or change.resource.startswith("leases."):
        return None
    if change.event == "MODIFIED":
        if state != before:
            return "cluster", f"{name_of(change)}: {state}"
        is_news = not (is_own or change.background)
        return ("cluster", f"{name_of(change)} modified by another") if is_news else None
    return "cluster", f"{name_of(change)} {change.event.lower()}"


def event(obj: Object) -> str:
    about = obj.get("involvedObject", {})
    what = f"{about.get('kind')}/{about.get('name')}: {obj.get('message')}"
    return f"{obj.get('type')} {obj.get('reason')} {what}"


def mark(record: r.Record) -> tuple[str, str] | None:
    """The lane and text of a record that tells how the trial goes."""
    word = _MARKS.get(type(record))
    return word(record) if word else None


def _outcome_of(end: r.StepEnd) -> str:
    return "skipped" if end.skipped else end.outcome


def _skip(skip: r.Skip) -> str:
    asleep = ", in which none of its code ran" if skip.slept and skip.slept_through else ""
    return f"the target's clock was moved on by {skip.seconds:.0f} s{asleep}"


_MARKS: dict[type[r.Record], Callable[[Any], tuple[str, str]]] = {
    r.Phase: lambda record: ("trial", f"--- {record.name}"),
    r.Step: lambda record: ("step", f"{record.number}. {record.text}"),
    r.StepEnd: lambda record: (
        "step",
        f"{record.number}. {_outcome_of(record)} {record.message}".strip(),
    ),
    r.UserWrite: lambda record: ("step", f"the user: {record.describe()}"),
    r.Switch: lambda record: ("fault", f"{record.fault} {'on' if record.on else 'off'}"),
    r.Deed: lambda record: ("fault", record.text),
    UnansweredDial: lambda record: ("trial", f"nothing answers at {record.callee}"),
    r.Waiver: lambda record: ("trial", f"{record.contract} waived: {record.reason}"),
    r.HookNotRun: lambda record: ("trial", record.describe()),
    r.Skip: lambda record: ("trial", _skip(record)),
    r.Starved: lambda record: (
        "trial",
        f"the machine was starved for {record.t - record.since:.1f} s",
    ),
    r.Lifecycle: lambda record: (
        r.label_of(record.replica),
        record.event if record.code is None else f"{record.event} ({record.code})",
    ),
    r.NotReady: lambda record: (record.component, f"not ready: {record.message}"),
    r.Trouble: lambda record: (record.saved_as, record.message),
    r.AssertionFailed: lambda record: (record.saved_as, record.message),
}
MARKED = tuple(_MARKS)
"""The kinds of record that `mark` knows."""
