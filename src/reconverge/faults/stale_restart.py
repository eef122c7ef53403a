"""A restart on an older state: the new process gets its first list from a server that lags."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from reconverge.faults.errors import failure
from reconverge.faults.fault import ApiFault, WatchFault
from reconverge.faults.given import Answer, ApiCall, FaultClaim, FaultRun
from reconverge.faults.rules import Start
from reconverge.history.history import History
from reconverge.history.records import Change, Replica, Request
from reconverge.history.tracker import Tracker
from reconverge.kube.expectation import Awaited

# How long a successor may take to list. One that takes longer is not touched.
_PATIENCE = 120.0
# So many may stream one resource at once. A further stream is a retry, so the client will not list.
_MOST_INFORMERS = 3


@dataclass
class _Successor:
    """What the new process has done so far."""

    refused: Counter[tuple[Replica, str]] = field(default_factory=Counter)
    """How many streams were refused and not followed by a list, by replica and namespace."""
    has_listed: bool = False
    streams_again: asyncio.Event = field(default_factory=asyncio.Event)


class StaleRestart(ApiFault, WatchFault):
    """The target is killed, and its successor sees one resource as it once was, until the end.

    Only a list at resourceVersion 0 may be stale, and each resource has a cache of its own.
    """

    inject = "stale-restart"
    family = "crash"
    start: Start = Start(done=True)
    as_of: Awaited | None = None
    """The older state. By default, that of a workload's object before its last deletion or edit."""
    _older: Change | None = None
    _successor: _Successor | None = None

    def describe(self) -> str:
        return f"restart on an older state of {self.as_of.wait if self.as_of else 'an object'}"

    @property
    def needs(self) -> str:
        return "a workload that deletes or edits an object, and a client whose list may be stale"

    @property
    def bounded(self) -> bool:
        return False

    def would_touch(self, baseline: History) -> Iterator[Request]:
        older = None if self.as_of else self._superseded(baseline)
        lists = (request for request in baseline.of(Request) if request.may_be_stale)
        return (
            request for request in lists if self.as_of or (older and request.key == older.resource)
        )

    def aimed(self, run: FaultRun) -> Self:
        aimed, changes = self.model_copy(), list(run.history.of(Change))
        aimed._successor = _Successor()
        if self.as_of:
            tracker = Tracker(run.resolve(self.as_of)).follow(changes)
            moments = {began for began, _ in tracker.spans}
            aimed._older = next((change for change in changes if change.t in moments), None)
        else:
            aimed._older = self._superseded(run.history)
        return aimed

    async def begin(self, run: FaultRun) -> None:
        assert self._successor
        if readers := {
            request.replica for request in run.history.of(Request) if self.applies(request)
        }:
            for replica in readers:
                await asyncio.to_thread(run.actions.signal, replica, "SIGKILL")
            waits = [
                asyncio.create_task(e.wait()) for e in (run.fired, self._successor.streams_again)
            ]
            try:
                await asyncio.wait(waits, timeout=_PATIENCE, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()

    def applies(self, request: Request) -> bool:
        return request.may_be_stale and self.concerns(request, set())

    def concerns(self, watch: Request, written: set[str]) -> bool:
        return self._older is not None and watch.key == self._older.resource and self.match(watch)

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer | None:
        assert self._older
        assert self._successor
        request = call.request
        reader = request.replica, request.namespace
        if not request.streams:
            self._successor.refused[reader] -= 1
            self._successor.has_listed = True
            claim.hit()
            return await call.list_with(
                {"resourceVersion": self._older.version, "resourceVersionMatch": "Exact"}
            )
        # A stream of first events is always current. When it fails, client-go lists.
        if self._successor.refused[reader] < _MOST_INFORMERS:
            self._successor.refused[reader] += 1
            return failure(500, "", "etcdserver: leader changed", {})
        self._successor.streams_again.set()
        return None

    async def on_event(self, claim: FaultClaim, age: float) -> None:
        if self._successor and self._successor.has_listed:
            await claim.over.wait()

    def _superseded(self, history: History) -> Change | None:
        named = {resource.partition(".")[0] for resource in self.match.resource}
        given = {
            identity
            for identity in history.written_by_user()
            if not named or identity[0].partition(".")[0] in named
        }
        changes = [change for change in history.of(Change) if change.identity in given]
        last = {change.uid: change for change in changes}
        gone = [c for c in changes if c.event != "DELETED" == last[c.uid].event]
        edited = [c for c in changes if _generation(c) < _generation(last[c.uid])]
        return next(reversed(gone or edited), None)


def _generation(change: Change) -> int:
    return int(change.object["metadata"].get("generation", 0))
