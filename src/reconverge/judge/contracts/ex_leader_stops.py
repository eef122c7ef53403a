"""`ex-leader-stops`: a replica whose lock another has taken makes no more writes."""

from collections.abc import Callable, Iterator, Sequence

from reconverge.base.durations import Duration
from reconverge.history.history import History
from reconverge.history.records import Lifecycle, Replica, Request, label_of
from reconverge.judge.contracts.contract import Contract
from reconverge.judge.contracts.outcome import (
    ENDED_EARLY,
    ContractViolation,
    ObjectRef,
    Outcome,
    shown_at,
)

_NEVER = float("inf")
_ENDS = ("exited", "replaced")


class ExLeaderStops(Contract):
    name = "ex-leader-stops"
    by_default = True
    under_a_lasting_fault = "skipped"
    within: Duration = 15.0
    """How long it may take to notice, once it can. client-go tries to renew for 10 s."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        losses = list(_losses(history))
        if not losses:
            return Outcome.not_applicable("no running leader lost its lock.")
        found = Outcome.of(v for loss in losses for v in self._late_write(history, *loss))
        return ENDED_EARLY if not found.violations and self._due(history) > history.end else found

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        has_standby = any(instance for _, instance in history.replicas)
        return (lambda: self._due(history)) if has_standby else (lambda: 0.0)

    def _due(self, history: History) -> float:
        """When each ex-leader that still runs has had its time."""
        running = (lost for _, lost, until in _losses(history) if until == _NEVER)
        return max((self._limit(history, lost) for lost in running), default=0.0)

    def _limit(self, history: History, lost: float) -> float:
        return max(lost, history.healed() or history.end) + self.within

    def _late_write(
        self, history: History, replica: Replica, lost: float, until: float
    ) -> Iterator[ContractViolation]:
        # The probe of `keeps-listening`, after the end, gives it more to write about.
        requests = (*history.of(Request), *history.afterwards(Request))
        limit = self._limit(history, lost)
        own = (
            request for request in requests if request.replica == replica and request.for_workload
        )
        if write := next((request for request in own if limit < request.t < until), None):
            yield ContractViolation(
                self.name,
                "{replica} was still writing {late:.0f} s after another had taken its lock.",
                ObjectRef(*write.identity),
                actual=write.describe(),
                time=write.t,
                evidence=(
                    ("lock lost", f"at {history.clock(lost):.1f} s"),
                    shown_at(history, write.t, write.describe()),
                ),
                details={"replica": label_of(replica), "late": write.t - lost},
                deadline=(limit - self.within, limit),
            )


def _losses(history: History) -> Iterator[tuple[Replica, float, float]]:
    """Who lost its last lock to another replica and when, and when it ended or led again."""
    for replica, lost in history.deposed:
        ends = (e.t for e in history.of(Lifecycle) if e.replica == replica and e.event in _ENDS)
        leads = (r.t for r in history.of(Request) if r.replica == replica and r.by_leader)
        yield replica, lost, min((t for t in (*ends, *leads) if t > lost), default=_NEVER)
