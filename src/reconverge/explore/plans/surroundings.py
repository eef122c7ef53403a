"""Plans on what is around the target: other people's APIs and admission, time, and scale."""

from collections.abc import Iterable, Iterator

from reconverge.explore.plans import ranks
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.explore.plans.derived_plan import A_WHILE, ONCE, DerivedPlan, Spec, fault
from reconverge.history.history import History
from reconverge.history.records import SIMULATED, Backdrop, Change, Request
from reconverge.kube import additions
from reconverge.kube.resources import CRDS, NAMESPACES
from reconverge.trial.case import Case

_CAUSED: Spec = {"verb": "write", "for_workload": True}
_AT_THE_END: Spec = {"start": "done"}
# At 20 requests a second, a target takes about 12 s over 130 objects.
_A_BURST = 12
# Kubernetes waits 5 s before it empties a namespace, and an earlier event may begin the hold.
_UNTIL_EMPTIED: Spec = {"duration": 10}


def for_check(behaviour: BaselineBehaviour) -> Iterator[DerivedPlan]:
    made = _resources_made(behaviour)
    specs: dict[str, Spec] = {
        "api-service-down": {"inject": "api-service-down"},
        "certificate-renewed": {"inject": "renew-certificate"},
    }
    if made:
        specs["webhook-denies"] = fault("webhook-denies", _CAUSED | {"resource": made}, A_WHILE)
        specs["label-added"] = {"inject": "webhook-adds", "of": made}
    writes = behaviour.baselines[0].writes(after=0.0)
    if with_pods := sorted({w.key for w in writes if additions.pod_spec_in(w.body)} & set(made)):
        specs["sidecar-added"] = {"inject": "webhook-adds", "adds": "sidecar", "of": with_pods}
    plans = [DerivedPlan(name, ranks.LIKELY, (spec,), name=name) for name, spec in specs.items()]
    # It may wait for minutes, so it begins first.
    long = {"inject": "long-error", "match": _CAUSED}
    plans.append(DerivedPlan("long-error", ranks.LIKELY - 1, (long,), name="long-error"))
    return _touching(plans, behaviour)


def for_explore(behaviour: BaselineBehaviour, case: Case) -> Iterator[DerivedPlan]:
    """Those beyond the plans of a `check`."""
    expiry = fault("list-expires", {}, ONCE, **_AT_THE_END)
    plans = (
        *_on_admission(behaviour),
        *_on_crds(behaviour),
        *_on_the_users_objects(behaviour, case),
        DerivedPlan("list-expires", ranks.USUAL, (expiry, {"inject": "kill", **_AT_THE_END})),
    )
    return _touching(plans, behaviour)


def _touching(plans: Iterable[DerivedPlan], behaviour: BaselineBehaviour) -> Iterator[DerivedPlan]:
    return (each for each in plans if not each.plan.why_untouched(behaviour.baselines[0]))


def _resources_made(behaviour: BaselineBehaviour) -> list[str]:
    """Those of which the target creates an object for the workload, in every baseline."""

    def made(run: History) -> set[str]:
        return {w.key for w in run.writes(after=run.work_began) if w.creates and w.for_workload}

    return sorted(set.intersection(*map(made, behaviour.baselines)) - {CRDS.key})


def _on_admission(behaviour: BaselineBehaviour) -> Iterator[DerivedPlan]:
    for resource in _resources_made(behaviour):
        match = _CAUSED | {"resource": resource}
        yield DerivedPlan("quota", ranks.USUAL, (fault("quota-exceeded", match, A_WHILE),))
    for write in behaviour.writes():
        if write.nth == 1:
            yield DerivedPlan("deny", write.rank + 1, (fault("webhook-denies", write.match, ONCE),))


def _on_crds(behaviour: BaselineBehaviour) -> Iterator[DerivedPlan]:
    """For those that it watches, that it leaves to others to install, and that begin empty."""
    baseline = behaviour.baselines[0]
    before = [entry for backdrop in baseline.of(Backdrop) for entry in backdrop.objects]
    names = {obj["metadata"]["name"] for resource, obj in before if resource == CRDS.key}
    names -= {resource for resource, _ in before}
    names -= {c.resource for c in baseline.of(Change) if c.t < baseline.work_began}
    names -= {name for resource, _, name in baseline.written_by_target() if resource == CRDS.key}
    watched = {
        r.key for r in baseline.of(Request) if r.verb == "watch" and r.t < baseline.work_began
    }
    for name in sorted(names & watched):
        rank = ranks.penalty(not behaviour.changes(name))
        missing: Spec = {"inject": "crd-missing", "crd": name}
        yield DerivedPlan("crd-late", rank, (missing | {"start": "startup"},))
        yield DerivedPlan("crd-gone", rank, (missing,))


def _on_the_users_objects(behaviour: BaselineBehaviour, case: Case) -> Iterator[DerivedPlan]:
    baseline = behaviour.baselines[0]
    was_moved = case.needs.simulated_node and baseline.header.cluster != SIMULATED
    has_a_real_node = case.needs.node or was_moved
    last = {identity for step in behaviour.acting_steps[-1:] for identity in step.objects}
    for change in baseline.standing():
        resource, _, name = change.identity
        if change.identity not in last or resource in (CRDS.key, NAMESPACES.key):
            continue
        name = name.replace(baseline.header.namespace, "{namespace}")
        subject: Spec = {"object": f"{resource}/{name}"}
        # A real node holds 110 pods.
        has_replicas = isinstance((change.object.get("spec") or {}).get("replicas"), int)
        if has_replicas and not has_a_real_node:
            yield from _at_scale(behaviour, subject | {"what": "replicas"}, ranks.LIKELY)
        if change.identity not in baseline.written_by_target():
            continue
        if not has_a_real_node:
            yield from _at_scale(behaviour, subject, ranks.USUAL)
        yield DerivedPlan("restore", ranks.USUAL, ({"inject": "restore", **subject},))
        orphaning = {"inject": "recreate", **subject, "orphan": True}
        yield DerivedPlan("orphan", ranks.USUAL, (orphaning,))
        yield _namespace_deleted(behaviour, resource, subject)


def _namespace_deleted(behaviour: BaselineBehaviour, resource: str, subject: Spec) -> DerivedPlan:
    """Kubernetes empties a namespace in any order. The hard one is where the object goes last."""
    faults: tuple[Spec, ...] = ({"inject": "delete-namespace", **subject},)
    if any(watch.resource == resource for watch in behaviour.watches()):
        hold = fault("watch-hold", {"resource": resource}, _UNTIL_EMPTIED, **_AT_THE_END)
        faults = (hold, *faults)
    return DerivedPlan("namespace", ranks.USUAL, faults)


def _at_scale(behaviour: BaselineBehaviour, keys: Spec, rank: int) -> Iterator[DerivedPlan]:
    """In a burst every cache falls behind, and that of the target's own children furthest."""
    multiply = {"inject": "multiply", **keys}
    yield DerivedPlan("scale", rank, (multiply,))
    watched = [watch.resource for watch in behaviour.watches()]
    children = [resource for resource in _resources_made(behaviour) if resource in watched]
    if others := [resource for resource in watched if resource not in children]:
        long = {"duration": 3 * _A_BURST}
        hold = fault("watch-hold", {"resource": children}, long, **_AT_THE_END)
        lag = fault("watch-lag", {"resource": others}, long, delay=_A_BURST, **_AT_THE_END)
        if children:
            yield DerivedPlan("stale-at-scale", rank, (hold, lag, multiply))
