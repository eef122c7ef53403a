"""`stays-up`: the target does not panic or exit, unless a fault killed it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.contracts.contract import Contract
from reconverge.contracts.outcome import Outcome, Violation, shown_at
from reconverge.contracts.quiesces import crash_loop
from reconverge.contracts.waits import last_refusal
from reconverge.history.history import History
from reconverge.history.logs import TRACEBACK
from reconverge.history.records import Hit, Lifecycle, Panic, Reply, Request

# SIGKILL, as a process's parent and as a kubelet report it.
_KILLED = (-9, 137)
# A leader exits once it has failed to renew its lock for some seconds: 10 by default.
_LOCK_LOST = 5.0
# A panic this shortly before an exit is the cause of that exit.
_SAME_EVENT = 3.0


class StaysUp(Contract):
    name = "stays-up"
    by_default = True
    ignore: Texts = ()
    """Components that may panic or exit."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        # `quiesces` reports a crash loop.
        spared = {*self.ignore, *(each.component for each in crash_loop(history))}
        panics = [each for each in history.afterwards(Panic) if each.happened <= history.end]
        usual: Counter[str] = Counter()
        for baseline in baselines:
            usual |= Counter(each.component for each in _own_exits(baseline))
        found: dict[str, Violation] = {}
        for event in _own_exits(history):
            cause = next((p for p in panics if _led_to(p, event)), None)
            usual[event.component] -= 1
            # A target may exit on purpose, as it does in the baseline, to be started afresh.
            is_unusual = (
                baselines and usual[event.component] < 0 and not _is_by_design(history, event)
            )
            if cause or TRACEBACK in event.message or is_unusual:
                found.setdefault(event.component, self._exit(history, event, cause))
        for panic in panics:
            found.setdefault(panic.component, self._panic(history, panic))
        violations = [each for component, each in found.items() if component not in spared]
        for event in () if violations else _killed_from_outside(history):
            return Outcome.unknown(
                f"{event.component} was killed, and not by a fault. Is the machine out of memory?"
            )
        return Outcome.of(violations)

    def _exit(self, history: History, event: Lifecycle, cause: Panic | None) -> Violation:
        lines = [line.strip() for line in event.message.splitlines() if line.strip()]
        said = plain(cause.message if cause else "".join(lines[-1:]), 400)
        last_renewal = _last_renewal(history, event)
        lost_lock = last_renewal is not None and event.t - last_renewal > _LOCK_LOST and not cause
        return Violation(
            self.name,
            "{component} exited with {code}, and no fault had killed it.",
            actual=said,
            last_reply=last_refusal(history),
            time=event.t,
            evidence=(
                *([("its log says", said)] if said else []),
                shown_at(history, event.t, "when it exited"),
            ),
            details={"component": event.component, "code": event.code},
            # On a starved machine, a leader may fail to renew its lock in time.
            deadline=(last_renewal or 0.0, event.t) if lost_lock else None,
            ignore=event.component,
        )

    def _panic(self, history: History, panic: Panic) -> Violation:
        said = plain(panic.message, 400)
        return Violation(
            self.name,
            "{component} panicked.",
            actual=said,
            time=panic.happened,
            evidence=(("its log says", said), shown_at(history, panic.happened, "in its log")),
            details={"component": panic.component},
            ignore=panic.component,
        )


def _exits(history: History) -> Iterator[Lifecycle]:
    """Without those that follow a fault's signal."""
    signalled = set()
    for event in history.of(Lifecycle):
        if event.event in ("SIGKILL", "SIGTERM"):
            signalled.add(event.replica)
        elif event.event == "exited" and event.replica in signalled:
            signalled.remove(event.replica)
        elif event.event == "exited":
            yield event


def _own_exits(history: History) -> list[Lifecycle]:
    return [event for event in _exits(history) if event.code not in _KILLED]


def _killed_from_outside(history: History) -> list[Lifecycle]:
    crashes = [
        each.hits[0] for each in history.firings() if each.hits and each.armed.family == "crash"
    ]
    killed = (event for event in _exits(history) if event.code in _KILLED)
    return [event for event in killed if not any(moment <= event.t for moment in crashes)]


def _led_to(panic: Panic, event: Lifecycle) -> bool:
    return panic.component == event.component and abs(event.t - panic.happened) < _SAME_EVENT


def _is_by_design(history: History, event: Lifecycle) -> bool:
    """A target may refuse to start without its API server. A leader must stop without its lock."""
    if (work := history.began("work")) is None or event.t < work:
        return True
    if (renewed := _last_renewal(history, event)) is None:
        return False
    own = (e for e in history.of(Lifecycle) if e.replica == event.replica and e.t > renewed)
    if any(each.event == "SIGCONT" and each.t <= event.t for each in own):
        return True
    locks = {each.id for each in history.of(Request) if each.on_lock or each.resource == "leases"}
    if any(hit.id in locks and renewed <= hit.t <= event.t for hit in history.of(Hit)):
        return True
    spans = (
        each.span for each in history.firings() if each.hits and each.armed.family == "latency"
    )
    return any(
        min(end or event.t, event.t) - max(began, renewed) > _LOCK_LOST for began, end in spans
    )


def _last_renewal(history: History, event: Lifecycle) -> float | None:
    stored = {reply.id for reply in history.of(Reply) if reply.status in (200, 201)}
    renewals = [
        request.t
        for request in history.of(Request)
        if request.replica == event.replica
        and request.claims_lock
        and request.id in stored
        and request.t < event.t
    ]
    return renewals[-1] if renewals else None
