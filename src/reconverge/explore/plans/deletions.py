"""Plans in which somebody deletes an object that the target has promised to put back."""

import itertools
from collections.abc import Iterator

from reconverge.explore.plans import ranks
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour, UsualWatch, Write
from reconverge.explore.plans.derived_plan import A_WHILE, ONCE, DerivedPlan, Spec, fault
from reconverge.faults.conflict import Conflict

_DELETION: Spec = {"inject": "delete"}
_ANNOTATION = {"metadata": {"annotations": {"reconverge/edited": "true"}}}


def derive(behaviour: BaselineBehaviour) -> Iterator[DerivedPlan]:
    """After a fault that may have ended a watch unnoticed or left a flag set."""
    # While steps are still to come, it might take away what one of them acts on.
    writes = [write for write in behaviour.writes() if write.stored and not write.has_steps_ahead]
    watches = [watch for watch in behaviour.watches() if watch.is_written]
    for write in writes:
        rank = ranks.penalty(not write.is_last)
        firsts = [fault("error", write.match, ONCE, status=500, name="first")]
        if Conflict().applies(write.request):
            firsts.append(fault("conflict", write.match, ONCE, name="first"))
        for first in firsts:
            yield DerivedPlan("delete", rank, (first, _DELETION | {"start": {"after": "first"}}))
    for watch in watches:
        for inject, end in (("watch-hold", A_WHILE), ("watch-expire", ONCE)):
            stale = fault(inject, {"resource": watch.resource}, end)
            yield DerivedPlan("delete", 1, (stale, _DELETION))
    yield from _after_an_edit(behaviour, watches)


def _after_an_edit(
    behaviour: BaselineBehaviour, watches: list[UsualWatch]
) -> Iterator[DerivedPlan]:
    """A user's edit makes it reconcile while its cache lacks what it has just created."""
    firsts = [write for write in behaviour.writes() if write.nth == 1 and "name" in write.match]
    firsts = [write for write in firsts if write.request.name]
    watched = {watch.resource for watch in watches}
    creates = (w for w in firsts if w.request.verb == "create" and w.request.key in watched)
    reports = [write for write in firsts if write.request.subresource == "status"]

    def place(write: Write, key: str) -> Spec:
        request = write.request
        is_own = request.namespace in ("", behaviour.baselines[0].header.namespace)
        where = {} if is_own else {"namespace": request.namespace}
        return {key: f"{request.key}/{request.name}", **where}

    # The cache may catch up before the target reports, or after.
    for create, report, end in itertools.product(creates, reports, ({"duration": 1}, A_WHILE)):
        match, start = {"resource": create.request.key}, {"request": create.match}
        edit = {
            "inject": "user",
            "do": [place(report, "patch") | {"with": _ANNOTATION}],
            "start": {"event": place(create, "wait") | {"for": "create"}},
        }
        deletion = _DELETION | {"start": {"request": report.match}}
        faults = (fault("watch-hold", match, end, start=start), edit, deletion)
        yield DerivedPlan("edit-and-delete", ranks.penalty(not report.stored), faults)
