"""`stays-up`: the target does not panic or exit, unless a fault killed it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.history.exchanges import Exchange
from reconverge.history.history import History
from reconverge.history.logs import TRACEBACK
from reconverge.history.records import Lifecycle, Panic, Request
from reconverge.judge.contracts.contract import Contract
from reconverge.judge.contracts.outcome import ContractViolation, Outcome, shown_at
from reconverge.judge.contracts.quiesces import crash_loop
from reconverge.judge.contracts.waits import last_refusal

# SIGKILL, as a process's parent and as a kubelet report it.
_KILLED = (-9, 137)
# How long a lock is valid, unless its record says. A leader may give up after a third of that.
_LEASE = re.compile(r"leaseDurationSeconds\W+(\d+)")
_USUAL_LEASE = 15
# A panic this shortly before an exit is the cause of that exit.
_SAME_EVENT = 3.0


class StaysUp(Contract):
    name = "stays-up"
    by_default = True
    judges_tampering = True
    ignore: Texts = ()
    """Components that may panic or exit."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        # `quiesces` reports a crash loop.
        looping = {event.component for event in crash_loop(history)}
        found = self._exits_and_panics(history, baselines)
        outcome = self._outcome(history, ((v.ignore, v) for v in found if v.ignore not in looping))
        killed = [event for event in _exits(history) if _was_killed(event)]
        if killed and not outcome.violations:
            return Outcome.unknown(
                f"{killed[0].component} was killed, and not by a fault. Is memory short?"
            )
        return outcome

    def _exits_and_panics(
        self, history: History, baselines: Sequence[History]
    ) -> list[ContractViolation]:
        panics = [panic for panic in history.afterwards(Panic) if panic.happened <= history.end]
        usual: Counter[str] = Counter()
        for baseline in baselines:
            usual |= Counter(event.component for event in _own_exits(baseline))
        found = []
        for event in _own_exits(history):
            cause = next((panic for panic in panics if _led_to(panic, event)), None)
            # A target that had to stop may do so with a panic, but not with a runtime error.
            had_to = _could_not_start(history, event) or _lost_lock(history, event)
            if had_to and not (cause and "runtime error" in cause.message):
                panics = [panic for panic in panics if not _led_to(panic, event)]
                continue
            usual[event.component] -= 1
            # A target may exit on purpose, as it does in the baseline, to be started afresh.
            is_at_work = history.began("work") is not None and event.t >= history.work_began
            is_unusual = baselines and usual[event.component] < 0 and is_at_work
            if cause or TRACEBACK in event.message or is_unusual:
                found.append(self._exit(history, event, cause))
        return found + [self._panic(history, panic) for panic in panics]

    def _exit(self, history: History, event: Lifecycle, cause: Panic | None) -> ContractViolation:
        lines = [line.strip() for line in event.message.splitlines() if line.strip()]
        said = plain(cause.message if cause else "".join(lines[-1:]), 400)
        renewal = None if cause else _last_renewal(history, event)
        is_overdue = renewal and event.t - renewal.t > _patience(renewal)
        evidence = [("its log says", said)] if said else []
        evidence.append(shown_at(history, event.t, "when it exited"))
        sentence = "{component} exited with {code}, and no fault had killed it."
        if event.was_unhealthy:
            sentence = "{component} failed its liveness probe, and was restarted."
        return ContractViolation(
            self.name,
            sentence,
            actual=said,
            last_reply=last_refusal(history),
            time=event.t,
            evidence=tuple(evidence),
            details={"component": event.component, "code": event.code},
            # On a starved machine, a leader may fail to renew its lock in time.
            deadline=(renewal.t, event.t) if renewal and is_overdue else None,
            ignore=event.component,
        )

    def _panic(self, history: History, panic: Panic) -> ContractViolation:
        said = plain(panic.message, 400)
        return ContractViolation(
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
    return [event for event in _exits(history) if not _was_killed(event)]


def _was_killed(event: Lifecycle) -> bool:
    return event.code in _KILLED and not event.was_unhealthy


def _led_to(panic: Panic, event: Lifecycle) -> bool:
    return panic.component == event.component and abs(event.t - panic.happened) < _SAME_EVENT


def _in_its_life(history: History, exited: Lifecycle) -> tuple[float, list[Exchange]]:
    """When the process began, and its requests."""
    starts = (
        e for e in history.of(Lifecycle) if e.replica == exited.replica and e.event == "started"
    )
    began = max((event.t for event in starts if event.t < exited.t), default=0.0)
    own = (exchange for exchange in history.exchanges if exchange.request.replica == exited.replica)
    return began, [exchange for exchange in own if began <= exchange.request.t <= exited.t]


def _was_blocked(history: History, since: float, until: float) -> float:
    """For how long a fault kept requests from the API server."""
    spans = (firing.span for firing in history.fired("blocks"))
    return max((min(end or until, until) - max(began, since) for began, end in spans), default=0)


def _could_not_start(history: History, event: Lifecycle) -> bool:
    """Whether a fault kept it from something that it needs before it does any work.

    That is its first list or its discovery, or any request if the workload has not begun.
    """
    began, asked = _in_its_life(history, event)
    is_before_the_work = history.began("work") is None or event.t < history.work_began
    last = [exchange for exchange in asked if not exchange.request.background][-1:]
    if is_before_the_work and any(exchange.was_hit and not exchange.succeeded for exchange in last):
        return True
    answered = {
        exchange.request.key or exchange.request.path for exchange in asked if exchange.succeeded
    }
    refused = (
        exchange.request for exchange in asked if exchange.was_hit and not exchange.succeeded
    )
    firsts = (request for request in refused if (request.key or request.path) not in answered)
    if any(request.verb in ("list", "watch") or not request.resource for request in firsts):
        return not any(exchange.request.for_workload for exchange in asked)
    return not answered and _was_blocked(history, began, event.t) > 0


def _lost_lock(history: History, event: Lifecycle) -> bool:
    """Whether a fault kept it from renewing its leader lock. Then it has to stop."""
    if not (renewal := _last_renewal(history, event)):
        return False
    later = (exchange for exchange in _in_its_life(history, event)[1] if exchange.ended > renewal.t)
    if any(e.was_hit and (e.request.on_lock or e.request.resource == "leases") for e in later):
        return True
    is_overdue = event.t - renewal.t > _patience(renewal)
    return is_overdue and _was_blocked(history, renewal.t, event.t) > _patience(renewal) / 2


def _last_renewal(history: History, event: Lifecycle) -> Request | None:
    asked = reversed(_in_its_life(history, event)[1])
    return next(
        (
            exchange.request
            for exchange in asked
            if exchange.request.claims_lock and exchange.succeeded
        ),
        None,
    )


def _patience(renewal: Request) -> float:
    found = _LEASE.search(str(renewal.body))
    return (int(found[1]) if found else _USUAL_LEASE) / 3
