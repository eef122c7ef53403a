"""A plan for each error branch whose API call was made, and that has not run."""

from collections.abc import Callable, Iterator

from reconverge.explore.plans import ranks
from reconverge.explore.plans.derived_plan import A_WHILE, ONCE, DerivedPlan, Spec, fault
from reconverge.faults.conflict import AlreadyExists, Conflict
from reconverge.history.history import History
from reconverge.history.records import Request
from reconverge.reports.coverage.totals import MarkedBranch

# Each is sure to run code that no trial has, and most share a trial.
_RANK = ranks.LIKELY - 1
_BY_TEST = {"IsConflict": Conflict(), "IsAlreadyExists": AlreadyExists()}


class BranchAims:
    """Derives one workload's plans. Each call is aimed at once, whatever led to it."""

    def __init__(self, read_branches: Callable[[], list[MarkedBranch]]) -> None:
        self._read_branches = read_branches
        self._sites: set[str] = set()

    def after(self, first: DerivedPlan, history: History) -> Iterator[DerivedPlan]:
        """For the calls that are new in a history. Each plan has the faults of `first` too."""
        new: dict[str, Request] = {}
        for request in sorted(history.of(Request), key=lambda request: not request.writes):
            for site in request.sites or ():
                if site not in self._sites and not request.claims_lock and not request.dry_run:
                    new.setdefault(site, request)
        self._sites |= new.keys()
        for branch in self._read_branches() if new else ():
            if branch.state == "never ran" and branch.call in new:
                request = new[branch.call]
                aimed = _fault_for(branch, request, is_at_start=request.t < history.work_began)
                is_one_refusal = aimed["inject"] != AlreadyExists.inject and aimed["end"] == ONCE
                yield DerivedPlan(
                    "error-branch",
                    _RANK,
                    (*first.faults, aimed),
                    first.workload,
                    first.last_step,
                    may_share=is_one_refusal and not first.faults and "start" not in aimed,
                )


def _fault_for(branch: MarkedBranch, request: Request, *, is_at_start: bool) -> Spec:
    start = {"start": "startup"} if is_at_start else {}
    if not request.resource:
        # Clients try discovery several times before they return an error.
        return fault("error", {"site": branch.call}, A_WHILE, status=500, **start)
    match: Spec = {"verb": request.verb, "resource": request.key, "site": branch.call}
    for test, conflict in _BY_TEST.items():
        if _asks_for(test, branch.condition) and conflict.applies(request):
            return fault(conflict.inject, match, ONCE, **start)
    return fault("error", match, ONCE, status=500, **start)


def _asks_for(test: str, condition: str) -> bool:
    """Whether a condition calls it, with no `!` in front."""
    return any(test in word and not word.startswith("!") for word in condition.split())
