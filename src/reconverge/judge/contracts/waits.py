"""What a history shows about a `wait` step: who made it come true, or why nobody did."""

from collections.abc import Iterator

from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Change, Delivery, Identity, Request, Step
from reconverge.history.tracker import Tracker
from reconverge.judge.compare.authorship import Authorship
from reconverge.judge.contracts.outcome import Fact, first_shown, shown_at
from reconverge.kube import conditions


def track(history: History, wait: Step, until: float = float("inf")) -> Tracker:
    assert wait.expects
    return Tracker(wait.expects).follow([c for c in history.of(Change) if c.t <= until])


def cause_of(history: History, wait: Step) -> Change | None:
    """The change that made a wait come true. None if it never did, or was true from the first."""
    tracker = track(history, wait)
    began = next((a for a, b in tracker.spans if b is None or b > wait.t), None)
    changes = (c for c in history.of(Change) if c.resource == tracker.expectation.resource)
    return next((c for c in changes if c.t == began and c.event != "EXISTING"), None)


def needed_the_target(history: History, step: Step) -> bool:
    """Whether a step is a wait that the target may have had a part in making true."""
    if not step.expects:
        return False
    if not (cause := cause_of(history, step)):
        # An object that was there already may have been set up by the target as it started.
        return any(w.key == step.expects.resource and w.t < step.t for w in history.writes(after=0))
    if cause.in_service or Authorship(history).is_the_targets(cause):
        return True
    for own, end in history.steps():
        if not own.only_waits and own.t <= cause.t <= end.t:
            return end.webhook
    asked = (
        request for request in history.of(Request) if request.writes or request.resource == "events"
    )
    return any(request.t <= cause.t for request in asked)


def last_refusal(history: History) -> str:
    """The target's last request that got an error or no answer."""
    last = max(
        (e for e in history.exchanges[::-1] if e.failed), key=lambda e: e.ended, default=None
    )
    return last.describe() if last else ""


class Traffic:
    """The target's requests, arranged once for the evidence on any number of objects."""

    def __init__(self, history: History, resource: str) -> None:
        self.history = history
        writes = list(history.writes(after=0.0))
        self.last_write_to: dict[Identity, Request] = {write.identity: write for write in writes}
        latest = {write.component: write for write in writes}.values()
        self.last_writes = sorted(latest, key=lambda write: -write.t)
        """Each component's, the latest first."""
        asked = [r for r in history.of(Request) if r.key == resource and r.verb != "get"]
        self.knows_the_resource = bool(asked)
        watches = {request.id: request for request in asked if request.verb == "watch"}
        self.last_watch = watches[max(watches)] if watches else None
        self.told = {(e.name, e.resource_version) for e in history.of(Delivery) if e.id in watches}
        lists = (r.t for r in asked if r.verb == "list" and history.exchange_of(r).succeeded)
        self.last_listed = max(lists, default=0.0)


class Evidence:
    """Why one object does not meet a wait. `last` is its last state, or None if it is absent."""

    def __init__(self, traffic: Traffic, wait: Step, tracker: Tracker, last: Change | None) -> None:
        self._traffic = traffic
        self._history = history = traffic.history
        self.state = "no such object"
        self.last_reply = ""
        self.time = tracker.lapse.t if tracker.lapse else wait.t
        when = "it was deleted" if tracker.lapse else f"step {wait.number} began to wait for it"
        self.facts: list[Fact] = (
            list(self._of_object(tracker.expectation.condition, last))
            if last
            else [("last status", self.state), shown_at(history, self.time, f"when {when}")]
        )
        self.facts += self._refused_write(last)
        self.facts += self._unheard(last) if last else ()

    def _of_object(self, condition: str, last: Change) -> Iterator[Fact]:
        history, state, first = self._history, conditions.observed(condition, last.object), last
        for change in reversed(history.lives[last.uid]):
            if change.t <= last.t:
                if conditions.observed(condition, change.object) != state:
                    break
                first = change
        self.state, self.time = plain(state), first.t
        yield "last status", f"{self.state}, unchanged since {history.clock(first.t):.1f} s"
        if message := conditions.message_of(condition, last.object):
            yield "it says", plain(message)
        yield first_shown(history, first)
        write = self._traffic.last_write_to.get(last.identity)
        after = f" after {history.clock(write.t):.1f} s" if write else ""
        yield "afterwards", f"the target made no write to it{after}"

    def _refused_write(self, last: Change | None) -> Iterator[Fact]:
        """The last write to the object, or else the last of a component, if it did not succeed."""
        own = self._traffic.last_write_to.get(last.identity) if last else None
        for write in filter(None, (own, *self._traffic.last_writes)):
            reply = self._history.exchange_of(write).reply
            if reply and (reply.stored >= 400 or not 0 < reply.status < 400):
                how = f"{reply.stored}: {reply.message}" if reply.stored >= 400 else ""
                how = how or f"{reply.status or 'no reply'}, and was not tried again"
                self.last_reply = self._history.exchange_of(write).describe()
                yield "last write", plain(f"{write.describe()} got {how}")
                return

    def _unheard(self, last: Change) -> Iterator[Fact]:
        """The target's last watch on the resource, if it was not told of the last state."""
        traffic = self._traffic
        if not traffic.knows_the_resource and not self.last_reply:
            self.last_reply = f"no watch on {last.plural}"
            yield "last watch", f"the target never listed or watched {last.plural}"
        knows = (last.identity[2], last.version) in traffic.told or traffic.last_listed > last.t
        # Our observer may hear of a change after the target's list has. Then the target acts on it.
        write = traffic.last_write_to.get(last.identity)
        knows = knows or (write is not None and write.t > last.t)
        if (watch := traffic.last_watch) and not knows:
            self.last_reply = self._history.exchange_of(watch).describe()
            opened = f"{plain(self.last_reply)}, at {self._history.clock(watch.t):.1f} s"
            yield "last watch", f"{opened}. No watch or list gave the target this state"
