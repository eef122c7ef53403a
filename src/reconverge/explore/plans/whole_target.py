"""Plans on the target as a whole: stops, failover, upgrades, outages, pods and hasty users."""

from collections.abc import Iterator

from reconverge.explore.plans import ranks
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.explore.plans.derived_plan import A_WHILE, ONCE, DerivedPlan, Spec, fault
from reconverge.trial.case import Case

# Longer than a usual lease, so that another replica takes over.
_PAST_THE_LEASE = {"duration": 20}
# A finding under a fault that is aimed at no one request says less of its cause.
_VAGUE = 1
_LEADER = {"leader": True}
_AT_A_WRITE: tuple[tuple[str, Spec], ...] = (
    ("sigterm", {"inject": "terminate"}),
    ("outage", {"inject": "outage", "end": A_WHILE}),
    ("outage", {"inject": "webhook-down", "end": A_WHILE}),
    ("failover", {"inject": "kill", "match": _LEADER}),
    ("failover", fault("freeze", _LEADER, _PAST_THE_LEASE)),
    ("failover", fault("isolate", _LEADER, _PAST_THE_LEASE)),
    ("upgrade", {"inject": "upgrade"}),
    ("hurry", {"inject": "hurry", "if_created_again": True}),
)
_ONCE_EACH: tuple[tuple[str, Spec], ...] = (
    ("pods", {"inject": "pod-slow", "end": A_WHILE}),
    ("pods", {"inject": "pod-fail", "end": ONCE}),
)


def on_the_whole_target(behaviour: BaselineBehaviour, case: Case) -> Iterator[DerivedPlan]:
    """Those that can touch this target. Failover, for one, needs two replicas."""
    can_upgrade = bool(case.target.spec.versions[case.version].upgrades_from)
    for derived in _every(behaviour):
        plan = derived.plan
        if not plan.why_untouched(behaviour.baselines[0]) and (
            can_upgrade or "upgrade" not in plan.families
        ):
            yield derived


def _every(behaviour: BaselineBehaviour) -> Iterator[DerivedPlan]:
    yield from (DerivedPlan(kind, _VAGUE, (spec,)) for kind, spec in _ONCE_EACH)
    for write in _turning_points(behaviour):
        for kind, spec in _AT_A_WRITE:
            yield DerivedPlan(kind, _VAGUE, (spec | {"start": {"request": write}},))
    # These hide a state from the target, and what is gone cannot be read again.
    steps = behaviour.acting_steps
    for resource in dict.fromkeys(identity[0] for step in steps for identity in step.objects):
        stale = fault("stale-restart", {"resource": resource}, {"duration": 10})
        yield DerivedPlan("stale-restart", ranks.LIKELY, (stale,))
    # A new list shows only the last state, and to its client a replaced object looks edited.
    for step in (step for step in steps if step.action == "delete"):
        for resource in dict.fromkeys(identity[0] for identity in step.objects):
            match, start = {"resource": resource}, {"step": step.number}
            hold = fault("watch-hold", match, A_WHILE, start=start)
            expiry = fault("watch-expire", match, ONCE, start=start)
            yield DerivedPlan("unseen-deletion", ranks.LIKELY, (hold, expiry))
    # The first step has no earlier state, and nothing takes the place of the last one's.
    for step in steps[1:-1]:
        start = {"step": step.number}
        for resource in dict.fromkeys(identity[0] for identity in step.objects):
            gap = fault("watch-gap", {"resource": resource}, A_WHILE, start=start)
            yield DerivedPlan(
                "unseen-state", ranks.LIKELY, (gap, {"inject": "hurry", "start": start})
            )


def _turning_points(behaviour: BaselineBehaviour) -> Iterator[Spec]:
    """The match of the first write that changes something after each of the user's steps.

    And that of each write which deletes, since what follows one is often the rest of a change.
    """
    writes = [write for write in behaviour.writes() if write.stored]
    for step in behaviour.acting_steps:
        yield from [write.match for write in writes if write.request.t > step.t][:1]
    yield from (write.match for write in writes if write.request.verb == "delete")
