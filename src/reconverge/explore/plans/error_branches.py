"""A plan for each error branch whose API call the baselines make, and that did not run in them."""

from collections.abc import Iterable, Iterator

from reconverge.explore.plans import ranks
from reconverge.explore.plans.derived_plan import ONCE, DerivedPlan, Spec, fault
from reconverge.faults.conflict import AlreadyExists, Conflict
from reconverge.history.history import History
from reconverge.history.records import Request
from reconverge.reports.coverage.totals import MarkedBranch


def derive(branches: Iterable[MarkedBranch], baseline: History) -> Iterator[DerivedPlan]:
    first_from: dict[str, Request] = {}
    for request in baseline.of(Request):
        if request.t > baseline.work_began and request.resource and not request.on_lock:
            for site in request.sites or ():
                first_from.setdefault(site, request)
    for branch in branches:
        if branch.state == "never ran" and branch.call in first_from:
            yield _plan_for(branch, first_from[branch.call])


def _plan_for(branch: MarkedBranch, request: Request) -> DerivedPlan:
    match: Spec = {"verb": request.verb, "resource": request.key, "site": branch.call}
    for name, conflict in (("IsConflict", Conflict()), ("IsAlreadyExists", AlreadyExists())):
        if _asks_for(name, branch.condition) and conflict.applies(request):
            return DerivedPlan("error-branch", ranks.USUAL, (fault(conflict.inject, match, ONCE),))
    # The default plans refuse most writes already.
    rank = ranks.REPEATED if request.writes else ranks.USUAL
    return DerivedPlan("error-branch", rank, (fault("error", match, ONCE, status=500),))


def _asks_for(test: str, condition: str) -> bool:
    """Whether a condition calls it, with no `!` in front."""
    return any(test in word and not word.startswith("!") for word in condition.split())
