"""Baselines and reports for the tests of `explore`."""

import itertools

from reconverge.explore.plans import singles
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.explore.plans.derived_plan import DerivedPlan
from reconverge.history import records as r

import support


def status(reason):
    return {"status": {"conditions": [{"type": "Ready", "status": "Unknown", "reason": reason}]}}


def report(story, t, reason):
    meta = {"name": "one", "namespace": "trial-0", "uid": "u1", "resourceVersion": str(t)}
    story.write(t, subresource="status", body=status(reason))
    story.add(
        r.Delivery(
            t=t + 0.02, id=999, happened=t, event="MODIFIED", namespace="trial-0", name="one"
        )
    )
    return story.change(t + 0.01, {"metadata": meta, **status(reason)})


def baseline(*, timeout=300, children=1, pulled_by=None):
    story = support.Story(recreates={"of": "configmaps"}).wait(0.1, 2)
    story.add(
        r.Request(id=999, verb="watch", group="example.test", resource="widgets", timeout=timeout)
    )
    for number in range(children):
        meta = {"name": f"c{number}", "namespace": "trial-0", "uid": f"c{number}"}
        story.write(0.5, "create", 201, group="", resource="configmaps", name=meta["name"])
        story.change(0.6, {"metadata": meta}, "ADDED", "configmaps")
    for endpoint, image in itertools.product(("manifest", "blob"), "ab" if pulled_by else ""):
        story.add(r.Pull(t=0.7, id=0, endpoint=endpoint, repository=image, agent=pulled_by))
    return report(story, 1, "Working").until(5, rest=2)


def derive_all(**keys):
    return list(singles.derive(BaselineBehaviour([baseline(**keys)] * 3, {}), support.case()))


def plan_of(*faults, kind="k", rank=0, **keys):
    return DerivedPlan(kind, rank, faults, "create", **keys)
