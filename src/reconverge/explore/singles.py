"""The plans that the baselines alone call for. No rule here names a resource."""

import bisect
import itertools
from collections.abc import Iterator

from reconverge.explore import deletions, ranks
from reconverge.explore.baseline_behaviour import BaselineBehaviour, Watch, Write
from reconverge.explore.derived_plans import A_WHILE, ONCE, DerivedPlan, Draft, Spec, fault
from reconverge.explore.whole_target import on_the_whole_target
from reconverge.faults.conflict import AlreadyExists, Conflict, QuotaConflict
from reconverge.trial.case import Case

# Past the 5 or 10 s for which controllers commonly wait on their own cache.
_LONG = {"duration": 12}
# With the usual timeout, this gives a client 90 s to notice a dead connection.
_SILENCE = {"duration": 30}
_THROTTLED: tuple[Spec, ...] = ({"status": 429}, {"status": 429, "plain": True})
_OTHER_ERRORS: tuple[Spec, ...] = (*_THROTTLED, {"status": 503}, {"status": 504})
# An expired token and a lagging RBAC rule last for a while.
_DENIED: tuple[Spec, ...] = ({"status": 401}, {"status": 403})
# How many plans may share a trial; at first, half as many. A usual back-off doubles from 5 ms with
# each failure in a row. It is at 10 s after twelve, or after two errors that last for seconds.
_MANY, _FEW = 24, 10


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
        deletions.derive(behaviour) if case.target.spec.recreates else (),
        on_the_whole_target(behaviour, case),
    )
    return [draft.on(case.workload) for draft in drafts]


def _on_a_write(write: Write, behaviour: BaselineBehaviour) -> Iterator[Draft]:
    request, match, rank = write.request, write.match, behaviour.rank_of(write)

    def draft(kind: str, lower: int, spec: Spec, company: int = _MANY) -> Draft:
        return Draft(kind, rank + lower, (spec,), company)

    def refusals(kind: str, end: Spec, errors: tuple[Spec, ...]) -> Iterator[Draft]:
        company, back_off = (_MANY, "") if end == ONCE else (_FEW, write.reconciler)

        def refusal(lower: int, error: Spec) -> Draft:
            spec = fault("error", match, end, **error)
            return Draft(kind, rank + lower, (spec,), company, back_off=back_off)

        yield (usual := refusal(0, {"status": 500}))
        for error in errors:
            like = f"{request.component} {request.verb} {error}"
            yield refusal(ranks.UNUSUAL_ERROR, error).implied_by(usual, like=like)

    yield from refusals("refuse", ONCE, _OTHER_ERRORS)
    if write.nth == 1:
        yield from refusals("refuse-for-a-while", A_WHILE, (*_OTHER_ERRORS, *_DENIED))
    for unusual, conflict in enumerate((Conflict(), AlreadyExists(), QuotaConflict())):
        if conflict.applies(request):
            lower = ranks.UNUSUAL_ERROR * (unusual == 2)
            yield draft("conflict", lower, fault(conflict.inject, match, ONCE))
    # A lost reply and a crash matter only after a write that changed something.
    if write.stored:
        yield draft("lose-reply", 0, fault("lost-reply", match, ONCE))
        lost = ranks.LOSES_STATE * (request.verb == "delete")
        yield draft("crash", lost, fault("crash", match, ONCE), _FEW)
    stall = fault("stall", match, {"duration": 2})
    # Another stall would shift the race with the user's next step.
    if write.has_steps_ahead:
        yield draft("stall", 0, stall, 1)
    else:
        yield draft("stall", ranks.ONLY_DELAYS, stall, _FEW)


def _rank(watch: Watch) -> int:
    return (
        0 if watch.is_written else ranks.ONLY_READ if watch.sets_off_writes else ranks.NO_REACTION
    )


def _long_hold(watch: Watch) -> Draft:
    hold = fault("watch-hold", {"resource": watch.resource}, _LONG)
    return Draft("hold-long", _rank(watch), (hold,))


def _on_a_watch(watch: Watch) -> Iterator[Draft]:
    rank, match = _rank(watch), {"resource": watch.resource}
    cut = Draft("cut", rank + ranks.LIBRARY_HANDLES_IT, (fault("watch-cut", match, ONCE),), _FEW)
    yield _long_hold(watch)
    yield Draft("lag", rank, (fault("watch-lag", match, {"duration": 6}, delay=1),))
    yield cut
    yield Draft("expire", cut.rank, (fault("watch-expire", match, ONCE),), _FEW)
    for error in ({"status": 500}, *_THROTTLED):
        refusal = fault("error", match | {"verb": "watch"}, ONCE, **error, start={"after": "cut"})
        faults = (cut.faults[0] | {"name": "cut"}, refusal)
        restart = Draft("refuse-restart", rank, faults, _FEW, back_off=watch.resource)
        yield restart.implied_by(cut, like=f"{watch.client} restart {error}")
    # A client that names a time-out may rightly wait that long, which is minutes.
    if not watch.has_time_out:
        yield Draft("silence", rank, (fault("watch-silent", match, _SILENCE),))


def _holds(watch: Watch, behaviour: BaselineBehaviour, writes: list[Write]) -> Iterator[Draft]:
    """Hold a watch from each step and each write. Of holds with one first event, keep one."""
    starts: list[tuple[int, float, Spec]] = [
        *((0, step.t, {"step": step.number}) for step in behaviour.acting_steps),
        *(
            (ranks.ONLY_READ * (w.request.key != watch.resource), w.request.t, {"request": w.match})
            for w in writes
        ),
    ]
    taken = {len(watch.events)}
    for lower, moment, start in sorted(starts, key=lambda each: each[0]):
        if (first := bisect.bisect(watch.events, moment)) not in taken:
            taken.add(first)
            hold = fault("watch-hold", {"resource": watch.resource}, A_WHILE, start=start)
            yield Draft("hold", _rank(watch) + lower, (hold,), _MANY)


def _two_stale_caches(watches: list[Watch], behaviour: BaselineBehaviour) -> Iterator[Draft]:
    """If one hold keeps the other's resource from changing, the two never stand together."""
    for sooner, later in itertools.permutations((w for w in watches if w.is_written), 2):
        holds = (
            fault("watch-hold", {"resource": sooner.resource}, {"duration": 2}),
            fault("watch-hold", {"resource": later.resource}, A_WHILE),
        )
        is_awaited = {sooner.resource, later.resource} & behaviour.awaited
        both = Draft("hold-two", 0 if is_awaited else 2 * ranks.NOT_AWAITED, holds, _FEW)
        first, second = sorted((sooner, later), key=lambda watch: watch.events[0])
        yield both.implied_by(_long_hold(first), unless_changes=second.resource)


def _on_reads(behaviour: BaselineBehaviour) -> Iterator[Draft]:
    reads: Spec = {"verb": ["get", "list", "watch"]}
    yield Draft("start-up", 0, (fault("error", reads, A_WHILE, status=500, start="startup"),))
    for resource in filter(None, behaviour.reads(at_start_up=True)):
        match = reads | {"resource": resource}
        refusal = fault("error", match, {"count": 2}, status=500, start="startup")
        unused = ranks.NO_REACTION * (not behaviour.changes(resource))
        yield Draft("start-up", ranks.LIBRARY_HANDLES_IT + unused, (refusal,), _FEW)
    for resource in filter(None, behaviour.reads(at_start_up=False)):
        refusal = fault("error", reads | {"resource": resource}, A_WHILE, status=500)
        yield from _also_once(Draft("refuse-read", ranks.ONLY_READ, (refusal,)))


def _also_once(longer: Draft) -> Iterator[Draft]:
    """What recovers from seconds of an error also recovers from the first of them."""
    once = Draft(longer.kind, longer.rank + ranks.BRIEF, (longer.faults[0] | {"end": ONCE},))
    yield from (longer, once.implied_by(longer))


def _on_pulls(behaviour: BaselineBehaviour) -> Iterator[Draft]:
    for endpoint, repository, by_the_target in behaviour.pulls():
        match = {"endpoint": endpoint, "repository": repository}
        rank = ranks.NOT_AWAITED * (endpoint == "blob")
        rank += ranks.LIBRARY_HANDLES_IT * (not by_the_target)
        likeliest = 401 if endpoint == "token" else 503
        refusal = fault("registry-error", match, A_WHILE, status=likeliest)
        yield from _also_once(usual := Draft("registry", rank, (refusal,)))
        for status in (each for each in (401, 503, 404, 429) if each != likeliest):
            longer = Draft("registry", rank + ranks.UNUSUAL_ERROR, (refusal | {"status": status},))
            # Of the kubelet's pulls, the target learns only that they failed.
            like = f"pull {endpoint * by_the_target} {status}"
            yield from (each.implied_by(usual, like=like) for each in _also_once(longer))
        yield Draft("registry", rank + ranks.ONLY_DELAYS, (fault("registry-slow", match, _LONG),))


def _on_calls(behaviour: BaselineBehaviour) -> Iterator[Draft]:
    calls = behaviour.calls()
    for call in (each for each in calls if each.method):
        match = {"service": call.service, "method": call.method, "path": call.pattern}
        rank = ranks.ONLY_READ * (not call.writes)
        if call.writes:
            yield Draft("service-lose-reply", 0, (fault("service-lost-reply", match, ONCE),))
        refusal = fault("service-error", match, A_WHILE, status=503)
        yield from _also_once(Draft("service-refuse", rank, (refusal,)))
        slow = fault("service-slow", match, _LONG)
        yield Draft("service-slow", rank + ranks.ONLY_DELAYS, (slow,))
    for service in dict.fromkeys(call.service for call in calls):
        for step, inject in itertools.product(
            behaviour.acting_steps, ("outage", "reset", "timeout")
        ):
            keys = {"service": service, "start": {"step": step.number}, "end": A_WHILE}
            rank = ranks.WHOLE_TARGET + ranks.UNUSUAL_ERROR * (inject != "outage")
            yield Draft("service-link", rank, ({"inject": inject, **keys},))


def _lasting(behaviour: BaselineBehaviour, case: Case) -> Iterator[Draft]:
    """Faults that never end, but only where the target file says what should happen then."""
    promised = {
        name for clause in case.target.spec.contracts for name in clause.scope.while_failing
    }
    for endpoint, repository, _ in behaviour.pulls():
        if repository in promised and endpoint != "blob":
            match = {"endpoint": endpoint, "repository": repository}
            status = 401 if endpoint == "token" else 404
            refusal = fault("registry-error", match, "never", status=status)
            yield Draft("lasting", ranks.PROMISED, (refusal,))
    carries_on = any(settings.get("during_fault") for _, settings in case.contracts.chosen)
    for resource in behaviour.reads(at_start_up=True):
        # Only a custom resource can fail alone and for good, through its conversion webhook.
        is_custom = resource.count(".") > 1 and not resource.endswith(".k8s.io")
        if resource in promised or (carries_on and is_custom and not behaviour.changes(resource)):
            reads = {"verb": ["list", "watch"], "resource": resource}
            refusal = fault("error", reads, "never", status=500, start="startup")
            yield Draft("lasting", ranks.PROMISED, (refusal,))
