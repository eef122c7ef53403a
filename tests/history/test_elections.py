import pytest

from reconverge.history import records as r
from reconverge.history.history import History

APPLY = r.Step(number=1, action="apply", text="", objects=[("widgets", "ns", "one")])


def claim(number, name, holder, term):
    spec = {"holderIdentity": holder, "leaseDurationSeconds": term}
    keys = {"group": "coordination.k8s.io", "resource": "leases", "name": name}
    asked = r.Request(id=number, verb="update", body={"spec": spec}, **keys)
    return [asked, r.Reply(id=number, status=200, stored=200)]


@pytest.mark.parametrize(
    ("name", "term", "is_early", "writes", "is_a_lock"),
    [
        ("leader", 15, True, 1, True),
        ("leader", 15, False, 2, True),
        ("leader", 15, False, 1, False),
        ("node-worker", 3600, False, 2, False),
        ("lock-on-one", 15, False, 2, False),
        ("peer-manager-0", 15, True, 2, False),
    ],
)
def test_a_lease_is_a_leader_lock_only_if_it_behaves_as_one(
    name, term, is_early, writes, is_a_lock
):
    claims = [record for n in range(writes) for record in claim(n, name, "manager-0", term)]
    history = History([*claims, APPLY] if is_early else [APPLY, *claims])
    assert (bool(history.leader_locks), bool(history.leaders)) == (is_a_lock, is_a_lock)


def test_a_patch_of_the_time_alone_leaves_a_long_term_long():
    asked, reply = claim(1, "node-worker", "", None)
    asked.verb, asked.body = "patch", {"spec": {"renewTime": "now"}}
    assert not History([APPLY, *claim(0, "node-worker", "m", 3600), asked, reply]).leader_locks


def test_a_lock_that_was_asked_for_at_the_start_may_be_named_like_the_workload():
    look = r.Request(id=9, verb="get", group="coordination.k8s.io", resource="leases", name="one")
    assert History([look, APPLY, *claim(0, "one", "m", 15)]).leaders
