"""The plans that the baselines alone call for. No rule here names a resource."""

import bisect
import itertools
from collections.abc import Iterator

from reconverge.explore.baseline_behaviour import BaselineBehaviour, Watch, Write
from reconverge.explore.derived_plans import DerivedPlan, Spec
from reconverge.faults.conflict import AlreadyExists, Conflict, QuotaConflict
from reconverge.trial.case import Case

ONCE = {"count": 1}
A_WHILE = {"duration": 3}
# Past the 5 or 10 s for which controllers commonly wait on their own cache.
_LONG = {"duration": 12}
# With the usual timeout, this gives a client 90 s to notice a dead connection.
_SILENCE = {"duration": 30}
_ERRORS = (
    {"status": 500},
    {"status": 429},
    {"status": 429, "plain": True},
    {"status": 503},
    {"status": 504},
)

_Draft = tuple[str, int, list[Spec]]
"""A kind of plan, its rank and its faults."""


def derive(behaviour: BaselineBehaviour, case: Case) -> list[DerivedPlan]:
    writes, watches = list(behaviour.writes()), list(behaviour.watches())
    drafts = itertools.chain(
        *(_on_a_write(write, behaviour) for write in writes),
        *(_on_a_watch(watch) for watch in watches),
        *(_holds(watch, behaviour, writes) for watch in watches),
        _two_stale_caches(watches, behaviour),
        _on_reads(behaviour),
        _on_pulls(behaviour),
        _on_calls(behaviour),
        _lasting(behaviour, case),
        _deletions(writes, watches) if case.target.spec.recreates else (),
    )
    return [DerivedPlan(case.workload, kind, tuple(faults), rank) for kind, rank, faults in drafts]


def fault(inject: str, match: Spec, end: Spec | str, **keys: object) -> Spec:
    return {"inject": inject, **keys, "match": match, "end": end}


def _on_a_write(write: Write, behaviour: BaselineBehaviour) -> Iterator[_Draft]:
    # The first and the last write of a kind rank highest: later work depends on the first, and no
    # later write repairs a failed last one.
    rank, match = (0 if write.nth == 1 or write.is_last else 1) + (not write.stored), write.match
    rank += write.request.verb != "create" and write.request.key not in behaviour.awaited
    for number, error in enumerate(_ERRORS):
        unusual = 0 if not number else 2 if error["status"] == 429 else 3
        yield "refuse", rank + unusual, [fault("error", match, ONCE, **error)]
        if write.nth == 1:
            yield "refuse-for-a-while", rank + unusual, [fault("error", match, A_WHILE, **error)]
    for unusual, kind in enumerate((Conflict(), AlreadyExists(), QuotaConflict())):
        if kind.applies(write.request):
            yield "conflict", rank + unusual, [fault(kind.inject, match, ONCE)]
    # A lost reply and a crash matter only after a write that changed something.
    if write.stored:
        yield "lose-reply", rank, [fault("lost-reply", match, ONCE)]
        yield "crash", rank, [fault("crash", match, ONCE)]
    yield "stall", rank + 2 * (not write.has_steps_ahead), [fault("stall", match, {"duration": 2})]


def _rank(watch: Watch) -> int:
    return 0 if watch.is_written else 1 if watch.sets_off_writes else 3


def _on_a_watch(watch: Watch) -> Iterator[_Draft]:
    rank, match = _rank(watch), {"resource": watch.resource}
    yield "hold-long", rank, [fault("watch-hold", match, _LONG)]
    yield "lag", rank, [fault("watch-lag", match, {"duration": 6}, delay=1)]
    yield "cut", rank + 1, [fault("watch-cut", match, ONCE)]
    yield "expire", rank + 1, [fault("watch-expire", match, ONCE)]
    for error in _ERRORS[1:3]:
        refusal = fault("error", match | {"verb": "watch"}, ONCE, **error, start={"after": "cut"})
        yield "throttle-restart", rank, [fault("watch-cut", match, ONCE, name="cut"), refusal]
    # A client that names a time-out may rightly wait that long, which is minutes.
    if not watch.has_time_out:
        yield "silence", rank, [fault("watch-silent", match, _SILENCE)]


def _holds(watch: Watch, behaviour: BaselineBehaviour, writes: list[Write]) -> Iterator[_Draft]:
    """Hold a watch from each step and each write. Of holds with one first event, keep one."""
    starts: list[tuple[int, float, Spec]] = [
        *((0, step.t, {"step": step.number}) for step in behaviour.acting_steps),
        *(
            (int(w.request.key != watch.resource), w.request.t, {"request": w.match})
            for w in writes
        ),
    ]
    taken = {len(watch.events)}
    for unusual, moment, start in sorted(starts, key=lambda each: each[0]):
        if (first := bisect.bisect(watch.events, moment)) not in taken:
            taken.add(first)
            hold = fault("watch-hold", {"resource": watch.resource}, A_WHILE, start=start)
            yield "hold", _rank(watch) + unusual, [hold]


def _two_stale_caches(watches: list[Watch], behaviour: BaselineBehaviour) -> Iterator[_Draft]:
    written = [{"resource": watch.resource} for watch in watches if watch.is_written]
    for sooner, later in itertools.permutations(written, 2):
        holds = [fault("watch-hold", sooner, {"duration": 2}), fault("watch-hold", later, A_WHILE)]
        yield (
            "hold-two",
            0 if {sooner["resource"], later["resource"]} & behaviour.awaited else 2,
            holds,
        )


def _on_reads(behaviour: BaselineBehaviour) -> Iterator[_Draft]:
    reads = {"verb": ["get", "list", "watch"]}
    yield "start-up", 0, [fault("error", reads, A_WHILE, status=500, start="startup")]
    for resource in filter(None, behaviour.reads(at_start_up=True)):
        refusal = fault(
            "error", reads | {"resource": resource}, {"count": 2}, status=500, start="startup"
        )
        yield "start-up", 1 if behaviour.changes(resource) else 4, [refusal]
    for resource in filter(None, behaviour.reads(at_start_up=False)):
        for end in (ONCE, A_WHILE):
            yield (
                "refuse-read",
                1,
                [fault("error", reads | {"resource": resource}, end, status=500)],
            )


def _on_pulls(behaviour: BaselineBehaviour) -> Iterator[_Draft]:
    for endpoint, repository, by_the_target in behaviour.pulls():
        # The kubelet tries again by itself, and so does a client that is refused only once.
        match = {"endpoint": endpoint, "repository": repository}
        rank = (endpoint == "blob") + (not by_the_target)
        for status, unusual in ((401, int(endpoint != "token")), (503, 1), (404, 1), (429, 2)):
            for briefly, end in enumerate((A_WHILE, ONCE)):
                refusal = fault("registry-error", match, end, status=status)
                yield "registry", rank + unusual + briefly, [refusal]
        yield "registry", rank + 2, [fault("registry-slow", match, _LONG)]


def _on_calls(behaviour: BaselineBehaviour) -> Iterator[_Draft]:
    # The cluster knows nothing of a write to a service, so a failure around one ranks highest.
    calls = behaviour.calls()
    for call in (each for each in calls if each.method):
        match = {"service": call.service, "method": call.method, "path": call.pattern}
        rank = int(not call.writes)
        if call.writes:
            yield "service-lose-reply", 0, [fault("service-lost-reply", match, ONCE)]
        for longer, end in enumerate((ONCE, A_WHILE)):
            yield "service-refuse", rank + longer, [fault("service-error", match, end, status=503)]
        yield "service-slow", rank + 2, [fault("service-slow", match, _LONG)]
    for service in dict.fromkeys(call.service for call in calls):
        for step in behaviour.acting_steps:
            for rank, inject in enumerate(("outage", "reset", "timeout"), start=1):
                keys = {"service": service, "start": {"step": step.number}, "end": A_WHILE}
                yield "service-link", rank, [{"inject": inject, **keys}]


def _deletions(writes: list[Write], watches: list[Watch]) -> Iterator[_Draft]:
    """Delete a child: alone, and after a fault that may have ended a watch unnoticed."""
    deletion: Spec = {"inject": "delete"}
    yield "delete", 0, [deletion]
    # While steps are still to come, it might take away what one of them acts on.
    for write in (each for each in writes if each.stored and not each.has_steps_ahead):
        rank = 0 if write.is_last else 1
        then = deletion | {"start": {"after": "first"}}
        yield "delete", rank, [fault("error", write.match, ONCE, status=500, name="first"), then]
        if Conflict().applies(write.request):
            yield "delete", rank, [fault("conflict", write.match, ONCE, name="first"), then]
    for watch in (each for each in watches if each.is_written):
        for inject, end in (("watch-hold", A_WHILE), ("watch-expire", ONCE)):
            yield "delete", 1, [fault(inject, {"resource": watch.resource}, end), deletion]


def _lasting(behaviour: BaselineBehaviour, case: Case) -> Iterator[_Draft]:
    """Faults that never end, but only where the target file says what should happen then."""
    promised = {
        name for clause in case.target.spec.contracts for name in clause.scope.while_failing
    }
    for endpoint, repository, _ in behaviour.pulls():
        if repository in promised and endpoint != "blob":
            match, status = (
                {"endpoint": endpoint, "repository": repository},
                401 if endpoint == "token" else 404,
            )
            yield "lasting", 0, [fault("registry-error", match, "never", status=status)]
    carries_on = any(settings.get("during_fault") for _, settings in case.contracts.chosen)
    for resource in behaviour.reads(at_start_up=True):
        # Only a custom resource can fail alone and for good, through its conversion webhook.
        is_custom = resource.count(".") > 1 and not resource.endswith(".k8s.io")
        if resource in promised or (carries_on and is_custom and not behaviour.changes(resource)):
            reads = {"verb": ["list", "watch"], "resource": resource}
            yield "lasting", 0, [fault("error", reads, "never", status=500, start="startup")]
