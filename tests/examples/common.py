"""What the examples are made with."""

from typing import NamedTuple

from reconverge.faults.plan import KINDS
from reconverge.history import records as r
from reconverge.history.history import History

from stories import BASELINES, WIDGETS, Run, obj

HELD, BROKEN, UNKNOWN, SKIPPED = "held", "broken", "unknown", "not applicable"
CLAIMS, SERVERS, LEASES = "persistentvolumeclaims", "deployments.apps", "leases.coordination.k8s.io"
SERVICE = "db.service"
NOT_READY = {"type": "Ready", "status": "False", "reason": "Waiting", "message": "no server"}


class Example(NamedTuple):
    status: str
    """The right outcome."""
    history: History
    keys: dict = {}
    """The contract's settings."""
    baselines: list = BASELINES


def usual(run=None):
    return (run or Run()).set_up().ready()


def twice(make):
    return [make().probe().end() for _ in range(2)]


def hit(run, inject, family="errors", *, uid="", lasts=0.0, lasting=False):
    """A fault touches the last request."""
    last = max(record.id for record in run.story.records if isinstance(record, r.Request))
    keys = {"spec": {"inject": inject}, "bounded": not (lasts or lasting), "lasting": lasting}
    effect = KINDS[inject].effect if inject in KINDS else None
    run.add(r.Armed(fault=inject, family=family, text=inject, effect=effect, **keys))
    run.add(r.Hit(fault=inject, id=last, uid=uid), 0)
    return run.add(r.Switch(fault=inject, on=False), lasts) if lasts else run


def step(run, action, outcome="done", *, lasts=1.0, objects=(), expects=None, **ending):
    number = sum(isinstance(record, r.Step) for record in run.story.records) + 1
    keys = {"timeout": 30, "objects": list(objects), "expects": expects}
    run.add(r.Step(number=number, action=action, text=action, **keys))
    return run.add(r.StepEnd(number=number, outcome=outcome, **ending), lasts)


def later(run, *records):
    run.after += records
    return run


def cut(run):
    return History([record for record in run.end().records if not isinstance(record, r.Phase)])


def edited(run=None, size=3):
    """The user changes the Widget, which then waits."""
    return (run or Run()).store(WIDGETS, obj("one", spec={"size": size}), "MODIFIED")


def in_service(run, event, *names):
    for name in names:
        run.add(
            r.Change(
                event=event, resource=SERVICE, object={"metadata": {"name": name, "uid": name}}
            )
        )
    return run


def databases(*names):
    return usual(in_service(Run(), "ADDED", *names))


def foreign(resource, owner=None, event="ADDED"):
    return Run().store(resource, obj("theirs", owner=owner, data={"a": "1"}), event)


def by_user(verb, run=None):
    return (run or Run()).add(
        r.UserWrite(verb=verb, resource=WIDGETS, namespace="trial-0", name="one")
    )


def undone(size):
    return hit(usual(edited(by_user("patch"), size)), "revert", lasts=1)
