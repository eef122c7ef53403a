"""Which locks of a target's are for leader election, and who holds them.

A Lease can also be work, such as a lock on a node, or one replica's heartbeat.
"""

from dataclasses import dataclass

from reconverge.history.records import Identity, Lifecycle, Replica, Reply, Request

# OpenShift's 137 s are the longest that a leader usually gets. A lock on work lasts far longer.
_LONGEST_TERM = 600


@dataclass
class _Lease:
    """What the target's requests have said of a Lease or a lock. A patch may say only a part."""

    is_early: bool
    """Whether it was asked for before the first step."""
    is_work: bool = False
    """Whether it is named after an object of the workload's."""
    is_short: bool = True
    is_a_heartbeat: bool = False
    """Whether it is named after its holder, so that replicas cannot compete for it."""
    writer: Replica | None = None


class Elections:
    def __init__(self) -> None:
        self.locks: set[Identity] = set()
        self.deposed: list[tuple[Replica, float]] = []
        self._leases: dict[Identity, _Lease] = {}
        self._claims: dict[int, Request] = {}
        self._holders: dict[Identity, Replica] = {}
        """Who was the last to write each lock or Lease, and still runs."""

    @property
    def leaders(self) -> set[Replica]:
        return {holder for lock, holder in self._holders.copy().items() if lock in self.locks}

    def see_request(self, request: Request, *, is_early: bool, is_work: bool) -> None:
        lease = self._leases.setdefault(request.identity, _Lease(is_early))
        lease.is_work |= is_work
        spec = request.body.get("spec") if isinstance(request.body, dict) else None
        if isinstance(spec, dict):
            if isinstance(term := spec.get("leaseDurationSeconds"), int):
                lease.is_short = term <= _LONGEST_TERM
            if holder := spec.get("holderIdentity"):
                lease.is_a_heartbeat = f"-{request.name}".endswith(f"-{holder}")
        if request.claims_lock and not lease.is_a_heartbeat:
            self._claims[request.id] = request

    def see(self, record: Reply | Lifecycle) -> None:
        if isinstance(record, Lifecycle):
            if record.event in ("exited", "replaced"):
                self._holders = {k: by for k, by in self._holders.items() if by != record.replica}
        elif (claim := self._claims.pop(record.id, None)) and record.stored in (200, 201):
            if self._is_an_election(claim):
                self.locks.add(claim.identity)
            before = self._holders.get(claim.identity)
            self._holders[claim.identity] = self._leases[claim.identity].writer = claim.replica
            is_taken_over = before and before[0] == claim.component and claim.identity in self.locks
            if before and is_taken_over and before not in self._holders.values():
                self.deposed.append((before, record.t))

    def _is_an_election(self, claim: Request) -> bool:
        """A candidate asks for its lock as it starts. One that comes later renews a short term."""
        lease = self._leases[claim.identity]
        if claim.on_lock or lease.is_early:
            return True
        if not lease.writer or claim.verb == "create" or not lease.is_short:
            return False
        return not lease.is_work or lease.writer != claim.replica
