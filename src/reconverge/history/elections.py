"""Which locks of a target's are for leader election, and who holds them.

A Lease can also be work, such as a lock on a node, or one replica's heartbeat.
"""

from reconverge.history.records import Identity, Lifecycle, Replica, Reply, Request

# OpenShift's 137 s are the longest that a leader usually gets. A lock on work lasts far longer.
_LONGEST_TERM = 600


class Elections:
    def __init__(self) -> None:
        self.locks: set[Identity] = set()
        self.deposed: list[tuple[Replica, float]] = []
        self._claims: dict[int, tuple[Request, bool]] = {}
        self._written: set[Identity] = set()
        self._holders: dict[Identity, Replica] = {}
        """Who was the last to write each lock or Lease, and still runs."""

    @property
    def leaders(self) -> set[Replica]:
        return {holder for lock, holder in self._holders.copy().items() if lock in self.locks}

    def see_claim(self, claim: Request, *, has_work_begun: bool, is_work: bool) -> None:
        """A leader takes its lock as it starts. One that comes later soon renews a short term."""
        spec = claim.body.get("spec") if isinstance(claim.body, dict) else None
        spec = spec if isinstance(spec, dict) else {}
        holder, term = spec.get("holderIdentity"), spec.get("leaseDurationSeconds")
        is_short = not isinstance(term, int) or term <= _LONGEST_TERM
        is_renewal = claim.identity in self._written and is_short and not is_work
        # Replicas cannot compete for a Lease that is named after one of them.
        if not (holder and f"-{claim.name}".endswith(f"-{holder}")):
            self._claims[claim.id] = claim, claim.on_lock or is_renewal or not has_work_begun

    def see(self, record: Reply | Lifecycle) -> None:
        if isinstance(record, Lifecycle):
            if record.event in ("exited", "replaced"):
                self._holders = {k: by for k, by in self._holders.items() if by != record.replica}
            return
        claim, is_an_election = self._claims.pop(record.id, (None, False))
        if not claim or record.stored not in (200, 201):
            return
        self._written.add(claim.identity)
        if is_an_election:
            self.locks.add(claim.identity)
        before, self._holders[claim.identity] = self._holders.get(claim.identity), claim.replica
        is_taken_over = before and before[0] == claim.component and claim.identity in self.locks
        if before and is_taken_over and before not in self._holders.values():
            self.deposed.append((before, record.t))
