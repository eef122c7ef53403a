import pytest

from reconverge.history import records as r
from reconverge.judge.contracts.ex_leader_stops import ExLeaderStops

from stories import deposed
from support import Story

LEASE = {"group": "coordination.k8s.io", "resource": "leases"}


def outcome(story, healed=3, end=60):
    return ExLeaderStops().judge(story.fault([1], healed).until(end, rest=4), []).status


@pytest.mark.parametrize(
    ("last_write", "healed", "status"), [(17, 3, "held"), (19, 3, "broken"), (19, 10, "held")]
)
def test_it_has_some_time_after_the_fault_has_healed(last_write, healed, status):
    assert outcome(deposed(last_write), healed) == status


def test_one_that_restarted_or_leads_again_may_write():
    assert outcome(deposed(30).add(r.Lifecycle(t=5, component="widgets", event="exited"))) == "held"
    assert outcome(deposed(30).write(20, name="leader", **LEASE)) == "held"


def test_one_that_still_holds_another_lock_is_no_ex_leader():
    assert outcome(deposed(30, Story().write(0.5, name="other", **LEASE))) == "not applicable"


def test_a_trial_that_ends_before_its_time_is_up_proves_nothing():
    assert outcome(deposed(3), end=10) == "unknown"
