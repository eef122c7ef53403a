"""`quiesces`: after healing, the target comes to rest, and is not in a crash loop."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from reconverge.base.durations import Duration
from reconverge.history.history import History
from reconverge.history.records import READS, Lifecycle, Request
from reconverge.judge.contracts.contract import STOPPED, Contract, time_to_redo
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef, Outcome, shown_at

_CRASH_LOOP = 3
# A kubelet waits 10, 20 and then 40 s before it restarts a container.
_RESTART = 60.0
# Two runs of a target that never rests do not write at just the same rate.
_NOISE = 1.25
_WRITES = "writes"


class _Load(NamedTuple):
    """The requests of one sort since the faults healed: all writes, or one repeated read."""

    sort: str
    requests: list[Request]
    allowed: int
    """How many of them one window may hold."""


class _Pile(NamedTuple):
    """More open watches of one replica on the very same objects than a baseline has."""

    watches: list[Request]
    allowed: int
    since: float


class Quiesces(Contract):
    name = "quiesces"
    by_default = True
    under_a_lasting_fault = "skipped"
    window: Duration = 2.0
    """The stretch over which requests are counted."""
    within: Duration = 10.0
    """How much longer than in the baseline the target may take to come to rest."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if found := [*self._exits(history)]:
            return Outcome.of(found)
        if history.began("rest") is None:
            return Outcome.not_applicable(STOPPED)
        if not baselines:
            return Outcome.unknown("there is no baseline to compare with.")
        patience, restless = self._patience(history, baselines), []
        for load in self._loads(history, self._at_rest(baselines), reads=True):
            began, ended = self._last_busy(load)
            if history.end < ended and history.end >= began + patience:
                restless.append(self._restless(history, load, began, patience))
        # A loop that writes also reads, so its writes say it all.
        restless = restless[:1] if restless and restless[0].field == _WRITES else restless
        piles = (
            pile for pile in _piles(history, baselines) if pile.since + self.within <= history.end
        )
        return Outcome.of([*restless, *(self._piled_up(history, pile) for pile in piles)])

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        at_rest, patience = self._at_rest(baselines), self._patience(history, baselines)
        counted, busy_until = -1, 0.0

        def until() -> float:
            nonlocal counted, busy_until
            if crash_loop(history):
                return 0.0
            if counted != len(history.of(Request)):
                counted = len(history.of(Request))
                # A baseline does not wait for reads to stop, since a target may poll for ever.
                loads = self._loads(history, at_rest, reads=bool(baselines))
                spans = map(self._last_busy, loads)
                busy_until = max(min(ended, began + patience) for began, ended in spans)
            restarts = (event.t for event in history.of(Lifecycle))
            steady = max(history.rest_began, *restarts, 0.0) + self.window
            piled = (pile.since + self.within for pile in _piles(history, baselines))
            return max(steady, *(last.t + _RESTART for last in _down(history)), busy_until, *piled)

        return until

    def _exits(self, history: History) -> Iterator[ContractViolation]:
        looping = crash_loop(history)
        for last in looping[:1] or [e for e in _down(history) if e.t + _RESTART <= history.end]:
            yield ContractViolation(
                self.name,
                "{component} is in a crash loop: it exited {times} times with no fault on."
                if looping
                else "{component} exited, and was not running {restart:g} s later.",
                actual=f"exit {last.code}",
                time=last.t,
                evidence=(shown_at(history, last.t, f"when it exited with {last.code}"),),
                details={"component": last.component, "times": len(looping), "restart": _RESTART},
                deadline=None if looping else (last.t, last.t + _RESTART),
            )

    def _restless(
        self, history: History, load: _Load, began: float, patience: float
    ) -> ContractViolation:
        last = [request for request in load.requests if request.t > history.end - self.window]
        commonest, times = Counter(request.describe() for request in last).most_common(1)[0]
        sort = _WRITES if load.sort == _WRITES else "reads"
        rate = f"{len(last)} in the last {self.window:g} s; the baseline allows {load.allowed}"
        return ContractViolation(
            self.name,
            "the target was still {doing} {patience:.0f} s after its work was done.",
            ObjectRef(
                *next(request.identity for request in last if request.describe() == commonest)
            ),
            sort,
            expected=str(load.allowed),
            actual=commonest,
            time=began,
            evidence=(
                (sort, rate),
                ("mostly", f"{commonest} ({times} times)"),
                shown_at(history, began, "and it has not paused since"),
            ),
            details={"patience": patience, "doing": "writing" if sort == _WRITES else "reading"},
            deadline=(began, began + patience),
        )

    def _piled_up(self, history: History, pile: _Pile) -> ContractViolation:
        extra = pile.watches[pile.allowed]
        return ContractViolation(
            self.name,
            "the target kept {actual} equal watches on {object} open, and the baseline {expected}.",
            ObjectRef(*extra.identity),
            "watches",
            expected=str(pile.allowed),
            actual=str(len(pile.watches)),
            time=extra.t,
            evidence=(shown_at(history, extra.t, "when it opened one too many"),),
            may_be_chance=True,
        )

    def _patience(self, history: History, baselines: Sequence[History]) -> float:
        """How long the target may stay busy. With no baseline to time, it is twice `within`."""
        if not baselines:
            return 2 * self.within
        settling = (
            w.t - baseline.rest_began
            for baseline in baselines
            for w in baseline.writes(after=baseline.rest_began)
        )
        return self.within + max(settling, default=0.0) + time_to_redo(history, baselines)

    def _at_rest(self, baselines: Sequence[History]) -> Counter[str]:
        """The most requests of each sort that a baseline made in its last window."""
        most: Counter[str] = Counter()
        for baseline in baselines:
            most |= Counter(map(_sort, _requests(baseline, after=baseline.end - self.window)))
        return most

    def _loads(self, history: History, at_rest: Counter[str], *, reads: bool) -> Iterator[_Load]:
        sorts: dict[str, list[Request]] = defaultdict(list)
        for request in _requests(history, after=history.rest_began):
            sorts[_sort(request)].append(request)
        yield _Load(_WRITES, sorts.pop(_WRITES, []), int(at_rest[_WRITES] * _NOISE))
        if reads:
            for sort, requests in sorts.items():
                yield _Load(sort, requests, 2 * at_rest[sort] + 1)

    def _last_busy(self, load: _Load) -> tuple[float, float]:
        """The last unbroken stretch in which the window held more requests than allowed."""
        began = ended = 0.0
        for oldest, newest in zip(load.requests, load.requests[load.allowed :], strict=False):
            if newest.t < oldest.t + self.window:
                began, ended = (began if newest.t <= ended else newest.t), oldest.t + self.window
        return began, ended


def _requests(history: History, *, after: float) -> list[Request]:
    found = []
    for request in reversed(history.of(Request)):
        if request.t <= after:
            break
        if request.writes or (request.verb in READS and not request.background):
            found.append(request)
    return found[::-1]


def _piles(history: History, baselines: Sequence[History]) -> Iterator[_Pile]:
    if not baselines:
        return
    for watches in _equal_watches(history):
        usual = (len(e) for b in baselines for e in _equal_watches(b) if e[0].key == watches[0].key)
        if len(watches) > (allowed := max(usual, default=1)):
            yield _Pile(watches, allowed, max(watches[allowed].t, history.rest_began))


def _equal_watches(history: History) -> list[list[Request]]:
    """A client cannot be sure of closing a watch that a fault has silenced."""
    found, silenced = defaultdict(list), history.fired("silences")
    for exchange in list(history.open_watches.values()):
        if not (silenced and exchange.was_hit):
            found[exchange.request.replica, exchange.request.path, exchange.request.view].append(
                exchange.request
            )
    return [watches for watches in found.values() if len(watches) > 1]


def _sort(request: Request) -> str:
    return _WRITES if request.writes else f"{request.verb} {request.key or request.path}"


def _down(history: History) -> list[Lifecycle]:
    latest = {e.replica: e for e in history.of(Lifecycle) if e.event in ("started", "exited")}
    return [event for event in latest.values() if event.event == "exited"]


def crash_loop(history: History) -> list[Lifecycle]:
    """The exits of a component that keeps exiting after the faults have healed."""
    since = max(history.work_began, history.healed() or 0.0)
    exits = [e for e in history.of(Lifecycle) if e.event == "exited" and e.t > since]
    for component, count in Counter(e.component for e in exits).most_common(1):
        if count >= _CRASH_LOOP:
            return [e for e in exits if e.component == component]
    return []
