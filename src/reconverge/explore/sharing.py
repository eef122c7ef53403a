"""Several plans in one trial, each of which refuses one request once.

The danger is that the retry after one fault does the work that the target forgot after another. So
such a trial passes a plan only if its request was sent again while no other refusal was
outstanding. A lost reply or a crash leaves no such evidence, and never shares a trial.
"""

import math
from collections.abc import Iterator, Sequence

from reconverge.explore.plans.derived_plan import DerivedPlan
from reconverge.history.history import History
from reconverge.history.records import Hit, Request

KIND = "shared"
# A usual back-off doubles from 5 ms with each failure in a row. After ten it is at 2.6 s.
MOST = 10


def aim_of(derived: DerivedPlan) -> str:
    """The writes that its first fault is among."""
    matches = (spec.get("match", {}) for spec in derived.faults[:1])
    return repr([{k: v for k, v in match.items() if k != "nth"} for match in matches])


def joined(plans: Sequence[DerivedPlan]) -> DerivedPlan:
    return DerivedPlan(KIND, 0, tuple(plan.faults[0] for plan in plans), plans[0].workload)


def recovered_alone(history: History) -> Iterator[bool]:
    """For each fault of a trial, whether it fired, and the target got over it unaided."""
    requests = {request.id: request for request in history.of(Request)}
    refused = {hit.fault: requests[hit.id] for hit in history.of(Hit) if hit.id in requests}
    retried = {fault: _retried_at(write, history) for fault, write in refused.items()}
    for fault in (firing.armed.fault for firing in history.firings()):
        if not (write := refused.get(fault)) or retried[fault] == math.inf:
            yield False
            continue
        others = (o for o in refused if o != fault and refused[o].component == write.component)
        yield not any(refused[o].t <= retried[fault] and write.t <= retried[o] for o in others)


def _retried_at(refused: Request, history: History) -> float:
    def what(request: Request) -> tuple[object, ...]:
        # Other code may read the same object.
        sites = None if request.writes else request.sites
        return request.component, request.verb, request.identity, request.subresource, sites

    later = (request for request in history.of(Request) if request.t > refused.t)
    return next((request.t for request in later if what(request) == what(refused)), math.inf)
