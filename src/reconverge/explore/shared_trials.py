"""Several plans in one trial, each with its fault at another point of the workload.

Such a trial can only pass a plan, and only one whose fault the target got over by itself. The
danger is that the retry after a second fault does the work that the target forgot after the first.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reconverge.explore.derived_plans import DerivedPlan, Spec
from reconverge.faults.watch import WatchHold
from reconverge.history.history import History
from reconverge.history.records import Hit, Reply, Request

KIND = "shared"
# After these a write has not been stored, so the target has to send it again.
_REFUSALS = ("error", "conflict", "quota-conflict")
# A back-off that outlasts a deadline has waited at least this long the time before.
_GROWN = 2.0


def joined(plans: Sequence[DerivedPlan]) -> DerivedPlan:
    """One plan with the faults of all. `plans` must have been put `in_order`."""
    faults = (_of_one(each, fault) for each in plans for fault in each.faults)
    return DerivedPlan(plans[0].workload, KIND, tuple(faults))


def _of_one(derived: DerivedPlan, fault: Spec) -> Spec:
    """The fault, told apart from those of other plans."""
    own, start = dict(fault), fault.get("start")
    if "name" in fault:
        own["name"] = f"{fault['name']}-{derived.key}"
    if isinstance(start, dict) and "after" in start:
        own["start"] = {"after": f"{start['after']}-{derived.key}"}
    # One stale cache may hide what another would do, so holds take turns.
    return own | {"turn": derived.key} if fault["inject"] == WatchHold.inject else own


def in_order(plans: Sequence[DerivedPlan]) -> list[DerivedPlan]:
    """A refused request reaches no later fault. So in this order, no `nth` counts a retry."""
    return sorted(
        plans,
        key=lambda each: (each.faults[0]["match"].get("nth", 1), each.injected[0] not in _REFUSALS),
    )


@dataclass(frozen=True)
class Share:
    """What became of one plan's faults."""

    derived: DerivedPlan
    hits: list[Request]
    """The requests that they met. It has none unless each of them fired."""
    times: list[float]
    """When they met one. That is long after a watch's request."""
    gave_way: bool
    """Whether it has a hold that was left out for the sake of another plan's."""
    is_dropped: bool
    """Whether it refused a write that the target did not send again."""
    is_helped: bool
    """Whether each retry may have been for the sake of another fault."""
    longest_wait: float
    """Before a refused write was sent again."""


def shares(plans: Sequence[DerivedPlan], history: History) -> Iterator[Share]:
    requests = {request.id: request for request in history.of(Request)}
    firings = iter(history.firings())
    met: dict[str, list[Request]] = defaultdict(list)
    for hit in history.of(Hit):
        met[hit.fault] += [requests[hit.id]] if hit.id in requests else []
    for derived in plans:
        own = {each.armed.fault: each for each in itertools.islice(firings, len(derived.faults))}
        hits = [hit for name in own for hit in met[name]] * all(met[name] for name in own)
        times = [t for firing in own.values() for t in firing.hits]
        gave_way = any(firing.off is not None and not firing.hits for firing in own.values())
        refused = [hit for hit in hits if hit.writes and derived.injected[0] in _REFUSALS]
        waits = [(hit, _retried_at(hit, history)) for hit in refused]
        others = [each for other in met if other not in own for each in met[other]]
        helped = (
            any(o.component == hit.component and hit.t < o.t < (t or history.end) for o in others)
            for hit, t in waits
        )
        is_dropped = bool(waits) and waits[-1][1] is None
        longest = max((t - hit.t for hit, t in waits if t), default=0.0)
        is_helped = bool(waits) and all(helped)
        yield Share(derived, hits, times, gave_way, is_dropped, is_helped, longest)


def displaced(
    every: Sequence[Share], reports: Sequence[Request], history: History
) -> Iterator[Share]:
    """Those that may have met another write than they aim at, since extra ones are counted too.

    Extra are `reports` of trouble, and a write that was stored and is sent once more.
    """
    stored = (
        hit for share in every if share.derived.injected[0] not in _REFUSALS for hit in share.hits
    )
    extra = [*reports]
    for hit in stored:
        later = (each for each in history.writes(after=hit.t) if _are_alike(each, hit))
        extra += [each for each in itertools.islice(later, 1) if each.body == hit.body]
    for share in every:
        hit = share.hits[0]
        is_after_one = any(_are_alike(hit, each) and each.t <= hit.t for each in extra)
        if is_after_one or _starts_at_a_retry(share, every, history):
            yield share


def _starts_at_a_retry(share: Share, every: Sequence[Share], history: History) -> bool:
    """Whether it starts at the nth of some writes, and an earlier fault may have made one fail."""
    start = share.derived.plan.faults[0].start.request
    if not start:
        return False
    since = min(each.times[0] for each in every)
    failed = {reply.id for reply in history.of(Reply) if not 0 < reply.status < 400}
    ahead = itertools.islice(filter(start, history.writes(after=history.work_began)), start.nth - 1)
    return any(write.id in failed and write.t > since for write in ahead)


def may_be_backing_off(every: Sequence[Share]) -> bool:
    """Whether a write still waits for its retry, after retries that had grown slow."""
    return any(s.is_dropped for s in every) and any(s.longest_wait >= _GROWN for s in every)


def last_before(moment: float, every: Sequence[Share]) -> Share | None:
    """The one whose fault was the last to meet a request by then."""
    earlier = [(t, share) for share in every for t in share.times if t < moment]
    return max(earlier, key=lambda each: each[0])[1] if earlier else None


def blamed(
    every: Sequence[Share], breaks: Sequence[tuple[str, float | None]], history: History
) -> list[Share]:
    """The likeliest causes of a failure. `breaks` has each violation's resource and time.

    They are the last fault ahead of the first violation, the last on that violation's resource,
    each whose write was not sent again, and the last of all if the workload stood still.
    """
    timed = [(resource, history.end if t is None else t) for resource, t in breaks]
    resource, moment = min(timed, key=lambda each: each[1])
    near = [share for share in every if any(hit.key == resource for hit in share.hits)]
    found = [last_before(moment, every), last_before(moment, near)]
    found += [] if history.ran_every_step else [last_before(history.end, every)]
    return [share for share in every if share.is_dropped or share in found]


def _retried_at(refused: Request, history: History) -> float | None:
    again = (each for each in history.writes(after=refused.t) if _are_alike(each, refused))
    return next((each.t for each in again), None)


def _are_alike(one: Request, other: Request) -> bool:
    ours, theirs = ((r.component, r.verb, r.identity, r.subresource) for r in (one, other))
    return ours == theirs
