"""The further plans that the baselines call for in a search. No rule here names a resource."""

import bisect
import itertools
from collections.abc import Iterator

from reconverge.explore.plans import deletions, nodes_and_pods, real_pods
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour, UsualWatch, Write
from reconverge.explore.plans.derived_plan import A_WHILE, ONCE, DerivedPlan, Spec, fault
from reconverge.explore.plans.ranks import LAST, LIKELY, REPEATED, USUAL, penalty
from reconverge.explore.plans.whole_target import on_the_whole_target
from reconverge.faults.conflict import AlreadyExists, Conflict, QuotaConflict
from reconverge.kube.resources import is_built_in_group
from reconverge.trial.case import Case

# Past the 5 or 10 s for which controllers commonly wait on their own cache.
_LONG = {"duration": 12}
# With the usual timeout, this gives a client 90 s to notice a dead connection.
_SILENCE = {"duration": 30}
THROTTLE_END = {"count": 11, "duration": 30}
"""client-go and fabric8 themselves send a request ten more times, in 10 s and in about 20 s."""
_THROTTLED: tuple[Spec, ...] = ({"status": 429}, {"status": 429, "plain": True})
_ERRORS: tuple[Spec, ...] = ({"status": 500}, *_THROTTLED, {"status": 503}, {"status": 504})
# An expired token and a lagging RBAC rule last for a while.
_DENIED: tuple[Spec, ...] = ({"status": 401}, {"status": 403})


def derive(behaviour: BaselineBehaviour, case: Case) -> Iterator[DerivedPlan]:
    writes, watches = list(behaviour.writes()), list(behaviour.watches())
    return itertools.chain(
        *map(_on_a_write, writes),
        _lasting_errors(writes),
        _on_watches(watches),
        *(_holds(watch, behaviour, writes) for watch in watches),
        _two_stale_caches(watches, behaviour),
        _on_reads(behaviour),
        _on_pulls(behaviour),
        _on_calls(behaviour),
        _endless(behaviour, case),
        deletions.derive(behaviour) if case.target.spec.recreates else (),
        on_the_whole_target(behaviour, case),
        nodes_and_pods.for_explore(behaviour.baselines),
        real_pods.for_explore(behaviour.baselines),
    )


def _on_a_write(write: Write) -> Iterator[DerivedPlan]:
    match, rank = write.match, write.rank
    for error in _ERRORS:
        refusal = fault("error", match, ONCE, **error)
        yield DerivedPlan("refuse-once", rank, (refusal,), may_share=True)
    for conflict in (Conflict(), QuotaConflict(), AlreadyExists()):
        if conflict.applies(write.request):
            is_a_refusal = not isinstance(conflict, AlreadyExists)
            faults = (fault(conflict.inject, match, ONCE),)
            yield DerivedPlan("conflict", rank, faults, may_share=is_a_refusal)
    # The default plans have these for the first write of each kind.
    if write.stored and write.nth > 1:
        yield DerivedPlan("lose-reply", rank + REPEATED, (fault("lost-reply", match, ONCE),))
        yield DerivedPlan("crash", rank + REPEATED, (fault("crash", match, ONCE),))
    # With no step of the user's to race, a stall only delays.
    stall = fault("stall", match, {"duration": 2})
    yield DerivedPlan("stall", rank if write.has_steps_ahead else rank + REPEATED, (stall,))


def _lasting_errors(writes: list[Write]) -> Iterator[DerivedPlan]:
    """Most code treats all errors alike, so each is first tried on one write for each verb."""
    sampled = set()
    for write in sorted((w for w in writes if w.nth == 1), key=lambda write: write.rank):
        sender = write.request.component, write.request.verb
        rank = LAST if sender in sampled else write.rank
        sampled.add(sender)
        for error in (*_ERRORS, *_DENIED):
            refusal = fault("error", write.match, A_WHILE, **error)
            yield DerivedPlan("refuse-for-a-while", rank, (refusal,))
        yield DerivedPlan(
            "throttle", rank, (fault("error", write.match, THROTTLE_END, status=429),)
        )


def _on_watches(watches: list[UsualWatch]) -> Iterator[DerivedPlan]:
    sampled = set()
    for watch in sorted(watches, key=lambda watch: watch.rank):
        rank, match = watch.rank, {"resource": watch.resource}
        yield DerivedPlan("hold-long", rank, (fault("watch-hold", match, _LONG),))
        yield DerivedPlan("lag", rank, (fault("watch-lag", match, {"duration": 6}, delay=1),))
        # The catalogue cuts and expires every watch in one trial.
        cut = fault("watch-cut", match, ONCE, name="cut")
        yield DerivedPlan("cut", rank + REPEATED, (cut,))
        yield DerivedPlan("expire", rank + REPEATED, (fault("watch-expire", match, ONCE),))
        # One client library restarts all of a component's watches alike.
        restart_rank = LAST if watch.client in sampled else rank
        sampled.add(watch.client)
        for error in ({"status": 500}, *_THROTTLED):
            refusal = fault(
                "error", match | {"verb": "watch"}, ONCE, **error, start={"after": "cut"}
            )
            yield DerivedPlan("refuse-restart", restart_rank, (cut, refusal))
        # A client that names a time-out may rightly wait that long, which is minutes.
        if not watch.has_time_out:
            yield DerivedPlan("silence", rank, (fault("watch-silent", match, _SILENCE),))


def _holds(
    watch: UsualWatch, behaviour: BaselineBehaviour, writes: list[Write]
) -> Iterator[DerivedPlan]:
    """Hold a watch from each step and each write. Of holds with one first event, keep one.

    The write that causes that event is the best start. From a step, a hold may also catch an event
    of the step before, which is still on its way.
    """
    starts: list[tuple[int, float, Spec]] = [
        *((w.request.key != watch.resource, w.request.t, {"request": w.match}) for w in writes),
        *((0, step.t, {"step": step.number}) for step in behaviour.acting_steps),
    ]
    taken = {len(watch.events)}
    for lower, moment, start in sorted(starts, key=lambda start: start[0]):
        if (first := bisect.bisect(watch.events, moment)) not in taken:
            taken.add(first)
            hold = fault("watch-hold", {"resource": watch.resource}, A_WHILE, start=start)
            yield DerivedPlan("hold", watch.rank + lower, (hold,))


def _two_stale_caches(
    watches: list[UsualWatch], behaviour: BaselineBehaviour
) -> Iterator[DerivedPlan]:
    for sooner, later in itertools.permutations((w for w in watches if w.is_written), 2):
        holds = (
            fault("watch-hold", {"resource": sooner.resource}, {"duration": 2}),
            fault("watch-hold", {"resource": later.resource}, A_WHILE),
        )
        is_awaited = {sooner.resource, later.resource} & behaviour.awaited
        yield DerivedPlan("hold-two", USUAL if is_awaited else REPEATED, holds)


def _on_reads(behaviour: BaselineBehaviour) -> Iterator[DerivedPlan]:
    reads: Spec = {"verb": ["get", "list", "watch"]}
    yield DerivedPlan("start-up", 0, (fault("error", reads, A_WHILE, status=500, start="startup"),))
    for resource in filter(None, behaviour.reads(at_start_up=True)):
        match = reads | {"resource": resource}
        refusal = fault("error", match, {"count": 2}, status=500, start="startup")
        yield DerivedPlan(
            "start-up", REPEATED + penalty(not behaviour.changes(resource)), (refusal,)
        )
    for resource in filter(None, behaviour.reads(at_start_up=False)):
        refusal = fault("error", reads | {"resource": resource}, A_WHILE, status=500)
        yield from _also_once("refuse-read", USUAL, refusal)


def _also_once(kind: str, rank: int, refusal: Spec) -> Iterator[DerivedPlan]:
    """One error may be taken for an answer, where seconds of them also block the next step."""
    yield DerivedPlan(kind, rank, (refusal,))
    yield DerivedPlan(kind, rank + REPEATED, (refusal | {"end": ONCE},))


def _on_pulls(behaviour: BaselineBehaviour) -> Iterator[DerivedPlan]:
    for endpoint, repository, by_the_target in behaviour.pulls():
        match = {"endpoint": endpoint, "repository": repository}
        # Of the kubelet's pulls, the target learns only that they failed.
        rank = (LIKELY if by_the_target else USUAL) + penalty(endpoint == "blob")
        likeliest = 401 if endpoint == "token" else 503
        for status in (401, 503, 404, 429):
            refusal = fault("registry-error", match, A_WHILE, status=status)
            yield from _also_once("registry", rank if status == likeliest else LAST, refusal)
        yield DerivedPlan("registry", rank + REPEATED, (fault("registry-slow", match, _LONG),))


def _on_calls(behaviour: BaselineBehaviour) -> Iterator[DerivedPlan]:
    calls = behaviour.calls()
    for call in (call for call in calls if call.method):
        match = {"service": call.service, "method": call.method, "path": call.pattern}
        rank = penalty(not call.writes)
        if call.writes:
            yield DerivedPlan("service-lose-reply", 0, (fault("service-lost-reply", match, ONCE),))
        refusal = fault("service-error", match, A_WHILE, status=503)
        yield from _also_once("service-refuse", rank, refusal)
        yield DerivedPlan("service-slow", rank + REPEATED, (fault("service-slow", match, _LONG),))
    services = dict.fromkeys(call.service for call in calls)
    for service, step in itertools.product(services, behaviour.acting_steps):
        keys = {"service": service, "start": {"step": step.number}, "end": A_WHILE}
        for inject, rank in (("outage", USUAL), ("reset", REPEATED), ("timeout", REPEATED)):
            yield DerivedPlan("service-link", rank, ({"inject": inject, **keys},))


def _endless(behaviour: BaselineBehaviour, case: Case) -> Iterator[DerivedPlan]:
    """Faults that never end, but only where the target file says what should happen then."""
    promised = {
        name for clause in case.target.spec.contracts for name in clause.scope.while_failing
    }
    for endpoint, repository, _ in behaviour.pulls():
        if repository in promised and endpoint != "blob":
            match = {"endpoint": endpoint, "repository": repository}
            status = 401 if endpoint == "token" else 404
            refusal = fault("registry-error", match, "never", status=status)
            yield DerivedPlan("lasting", LIKELY, (refusal,))
    carries_on = any(settings.get("during_fault") for _, settings in case.contracts.chosen)
    for resource in behaviour.reads(at_start_up=True):
        # Only a custom resource can fail alone and for good, through its conversion webhook.
        is_custom = not is_built_in_group(resource.partition(".")[2])
        if resource in promised or (carries_on and is_custom and not behaviour.changes(resource)):
            reads = {"verb": ["list", "watch"], "resource": resource}
            refusal = fault("error", reads, "never", status=500, start="startup")
            yield DerivedPlan("lasting", LIKELY, (refusal,))
