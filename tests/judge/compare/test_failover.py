"""After a failover, the two members may have changed places, and nothing else may differ."""

import pytest

from reconverge.history.data_records import RoleCheck
from reconverge.judge.contracts.same_end_state import SameEndState

from stories import making, obj

PODS = ("db-1", "db-2", "db-10")


def run(primary, *, labelled=None, named=None, size="3", fault=True):
    """ConfigMaps stand for the pods, and for a status that names one."""
    roles = {pod: "primary" if pod == (labelled or primary) else "replica" for pod in PODS}
    members = [obj(pod, data={"role": role, "number": pod[3:]}) for pod, role in roles.items()]
    report = obj("report", data={"host": f"data-{named or primary}.db", "size": size})
    story = making(*members, report)
    story.add(RoleCheck(t=1.5, began=1, members=[*PODS], primaries=[primary]))
    return (story.fault([1], 1.5) if fault else story).until(40, rest=2)


def outcome(history):
    return SameEndState().judge(history, [run("db-1", fault=False)] * 2)


@pytest.mark.parametrize("primary", PODS[1:])
def test_all_that_follows_the_new_primary_is_let_pass_and_listed(primary):
    judged = outcome(run(primary))
    assert judged.status == "held"
    assert {excuse.place for excuse in judged.excused} == {
        "configmaps.data.role",
        "configmaps.data.host",
    }


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ({"named": "db-10"}, ".data.host"),
        ({"labelled": "db-10"}, ".data.role"),
        ({"size": "2"}, ".data.size"),
        ({"fault": False}, ".data.role"),
    ],
)
def test_any_other_difference_still_counts(keys, field):
    assert field in {violation.field for violation in outcome(run("db-2", **keys)).violations}
