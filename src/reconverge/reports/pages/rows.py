"""Everything in a history, as the rows of its timeline."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reconverge.base.printable import plain
from reconverge.history import records as r
from reconverge.history import timeline
from reconverge.history.call_sites import CallSites
from reconverge.history.data import DataNews
from reconverge.history.history import History
from reconverge.history.timeline import name_of
from reconverge.judge.compare.authorship import Authorship, could_have_made
from reconverge.kube import conditions
from reconverge.reports.pages import diffs
from reconverge.reports.pages.withheld import LATE, Withheld

LANES = (
    *("faults", "steps", "writes", "misses", "reads", "deliveries", "registry", "services"),
    *("objects", "others", "events", "logs", "housekeeping"),
)
"""`misses` are reads that got an error. `others` are the changes that the target did not make."""
_MOST_WITHHELD = 5
_MESSAGE = re.compile(r'^\{.*?"(?:msg|message)": ?"((?:[^"\\]|\\.)*)')
_NAME = re.compile(r"[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?")


class Row(NamedTuple):
    t: float
    lane: str
    text: str
    tone: str = ""
    note: str = ""
    changed: list[diffs.Difference] | None = None
    about: tuple[str, ...] = ()
    """The objects that it concerns, each as `plural/name`."""
    fault: str = ""
    """The title of the fault that hit this request."""


def of(history: History, logs: Iterable[tuple[float, str, str]]) -> list[Row]:
    reader = _RowReader(history)
    logged = (reader.logged(*entry) for entry in logs)
    found = sorted((*reader.rows(), *logged), key=lambda row: row.t)
    zero = history.work_began
    return [Row(round(row.t - zero, 6), *row[1:]) for row in found]


class _RowReader:
    def __init__(self, history: History) -> None:
        self._history = history
        self._authorship = Authorship(history)
        self._call_sites = CallSites(history)
        self._zero = history.work_began
        self._replies = {reply.id: reply for reply in history.of(r.Reply)}
        self._titles = {armed.fault: armed.title for armed in history.of(r.Armed)}
        self._faults = {hit.id: self._titles[hit.fault] for hit in history.of(r.Hit)}
        self._watches = {ask.id: ask for ask in history.of(r.Request) if ask.verb == "watch"}
        self._changed: dict[tuple[str, str], list[diffs.Difference]] = {}
        """What each version of each object changed."""
        self._unclaimed: dict[tuple[str, str], tuple[r.Change | None, r.Change]] = {}
        """The target's versions, each after the one before, until a write is found for each."""
        self._withheld = Withheld(history)
        self._status_apart = diffs.with_a_status_subresource(history)
        self._stored: dict[r.Identity, r.Change] = {}
        """Each object as it stood, at the record that is being read."""
        self._named: dict[str, set[str]] = defaultdict(set)
        latest: dict[str, tuple[r.Change, diffs.Fields]] = {}
        for change in history.of(r.Change):
            fields, version = diffs.fields(change.object), (change.uid, change.version)
            before, old_fields = latest.get(change.uid, (None, {}))
            self._changed[version] = diffs.between(old_fields, fields)
            latest[change.uid] = change, fields
            if self._authorship.is_the_targets(change) or change.background:
                self._unclaimed[version] = before, change
            if not change.background:
                self._named[change.identity[2]].add(plain(name_of(change)))

    def logged(self, t: float, name: str, line: str) -> Row:
        """A line of JSON is listed by its message."""
        if found := _MESSAGE.search(line):
            return Row(t, "logs", f"{name}: {found[1]}", note=line, about=self._mentioned(line))
        return Row(t, "logs", f"{name}: {line}", about=self._mentioned(line))

    def _mentioned(self, text: str) -> tuple[str, ...]:
        words = set(_NAME.findall(text))
        # A log may write `name.namespace`, or a host name that begins so.
        words |= {word[: dot.start()] for word in words for dot in re.finditer(r"\.", word)}
        names = self._named.keys() & words
        return tuple(sorted(identity for name in names for identity in self._named[name]))

    def rows(self) -> Iterator[Row]:
        news = DataNews()
        for record in self._history.records:
            if isinstance(record, r.Request | r.Pull | r.ServiceCall):
                yield self._exchange(record)
            elif isinstance(record, r.Change):
                yield self._change(record)
            elif isinstance(record, r.Delivery):
                yield self._delivery(record)
            elif said := news.of(record):
                yield Row(record.t, "services", f"data: {said}", about=self._mentioned(said))
            elif mark := timeline.mark(record):
                lane, text = mark
                tone = {"fault": "fault", "trouble": "bad", "objection": "bad"}.get(lane, "")
                own = "" if lane in ("fault", "step", "trial") else f"{lane}: "
                if isinstance(record, r.Switch):
                    text = f"{'on' if record.on else 'off'}: {self._titles[record.fault]}"
                where, said = "faults" if lane == "fault" else "steps", plain(own + text)
                yield Row(record.t, where, said, tone, about=self._mentioned(said))

    def _exchange(self, asked: r.Request | r.Pull | r.ServiceCall) -> Row:
        reply, fault = self._replies.get(asked.id), self._faults.get(asked.id, "")
        status = reply.status if reply else 0
        # Not trouble: a 404 answers whether an object exists, and a 401 starts a registry login.
        tone = ""
        if fault:
            tone = "fault"
        elif status >= 400 and status not in (401, 404):
            tone = "bad"
        note = [f"A fault touched it: {fault}."] if fault else []
        if reply:
            note.append(f"It ended after {reply.t - asked.t:.3f} s. {plain(reply.message)}")
            if reply.stored not in (0, status):
                note.append(f"The server answered {reply.stored}.")
        text = f"{asked.describe()} → {status or 'no reply'}"
        if isinstance(asked, r.Pull):
            return Row(asked.t, "registry", plain(text), tone, " ".join(note), fault=fault)
        if isinstance(asked, r.ServiceCall):
            said = text if asked.method else asked.describe()
            return Row(asked.t, "services", plain(said), tone, " ".join(note), fault=fault)
        lane = _lane_of(asked, status, is_faulted=bool(fault))
        if sites := self._call_sites.of(asked):
            text += f" ({sites[0]})"
            note.append(plain(f"It was sent from {', called from '.join(sites)}.", 600))
        if asked.writes and (lacked := self._withheld.before(asked)):
            more = f", and {len(lacked) - _MOST_WITHHELD} more" if lacked[_MOST_WITHHELD:] else ""
            events = plain(", ".join(lacked[:_MOST_WITHHELD]), 600)
            note.append(f"The target had not been given: {events}{more}.")
        changed = None
        if asked.verb in r.WRITES:
            changed, remark = self._effect(asked, reply)
            note.append(remark)
        text = plain(f"{r.label_of(asked.replica) or 'target'}: {text}")
        name = asked.name or (reply.name if reply else "")
        about = (plain(f"{asked.resource}/{name}"),) if name and not asked.background else ()
        return Row(asked.t, lane, text, tone, " ".join(note).strip(), changed, about, fault)

    def _effect(
        self, write: r.Request, reply: r.Reply | None
    ) -> tuple[list[diffs.Difference] | None, str]:
        if write.verb.startswith("delete"):
            return None, ""
        before = self._stored.get(write.identity)
        if reply and 200 <= reply.stored < 300 and not write.dry_run:
            version = (reply.uid, reply.resource_version)
            # A write that changes nothing is answered with the version that an earlier one made.
            if version in self._unclaimed and could_have_made(write, *self._unclaimed[version]):
                del self._unclaimed[version]
                return self._changed[version], ""
            if version in self._changed:
                return None, "It changed nothing."
            return diffs.intended(write, {}), "No change is on record for it. It sent:"
        if not before and write.verb != "create":
            return diffs.intended(write, {}), "It was not stored. It sent:"
        stored = diffs.fields(before.object) if before else {}
        changed = diffs.intended(write, stored, spares_status=write.key in self._status_apart)
        return changed, f"It was not stored. It would have changed{':' if changed else ' nothing.'}"

    def _change(self, change: r.Change) -> Row:
        if change.resource == "events":
            tone = "bad" if change.object.get("type") == "Warning" else ""
            said = plain(timeline.event(change.object))
            return Row(change.t, "events", said, tone, about=self._mentioned(said))
        if change.event == "DELETED":
            self._stored.pop(change.identity, None)
        else:
            self._stored[change.identity] = change
        found = conditions.conditions_of(change.object)
        text = (
            f"{name_of(change)} {change.event.lower()} {', '.join(map(conditions.describe, found))}"
        )
        is_own = self._authorship.is_the_targets(change) or change.in_service
        lane = "objects" if is_own else "others"
        if change.background:
            lane = "housekeeping"
        note = "" if is_own or change.background else "The target did not make this change."
        about = () if change.background else (plain(name_of(change)),)
        changed = self._changed[change.uid, change.version]
        return Row(change.t, lane, plain(text), "", note, changed, about)

    def _delivery(self, given: r.Delivery) -> Row:
        watch, happened = self._watches.get(given.id), self._withheld.happened(given)
        late = given.t - happened
        who, what = (
            (r.label_of(watch.replica) or "target", watch.resource) if watch else ("target", "")
        )
        text = f"{who} is given {given.event} {what}/{given.name}"
        note = (
            f"It happened at {happened - self._zero:.3f} s, and was delivered "
            f"{late:.3f} s later. Its resourceVersion is {given.resource_version}."
        )
        is_late = late > LATE
        lane = "housekeeping" if given.event == "BOOKMARK" or what == "leases" else "deliveries"
        tone = ""
        if is_late:
            text += f", {late:.1f} s late"
            tone = "fault"
        about = (plain(f"{what}/{given.name}"),) if lane == "deliveries" else ()
        return Row(given.t, lane, plain(text), tone, plain(note), None, about)


def _lane_of(request: r.Request, status: int, *, is_faulted: bool) -> str:
    if request.writes:
        return "writes"
    if is_faulted:
        return "faults"
    if request.background:
        return "housekeeping"
    return "misses" if status >= 400 else "reads"
