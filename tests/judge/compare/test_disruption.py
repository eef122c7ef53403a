"""What may differ after a node or a pod was disrupted. Beside each rule is a bug it could hide."""

import pytest

from reconverge.history import records as r
from reconverge.judge.compare.end_state import Comparison, EndState
from reconverge.judge.compare.excuses import Excuses
from reconverge.judge.contracts.no_duplicates import NoDuplicates
from reconverge.judge.contracts.quiesces import Quiesces

from examples.common import hit
from stories import Run
from support import Story

RUNNING = {"phase": "Running"}


def pods(*names, status=RUNNING):
    run = Run()
    for name in names:
        meta = {"generateName": "db-"} if len(name) == len("db-bcdfg") else {}
        run.create("pods", name, meta=meta, status=status)
    return run


def disrupt(run, name, inject="pod-fail", **status):
    pod = run.objects["pods", name]
    run.store("pods", pod | {"status": pod["status"] | status}, "MODIFIED")
    return hit(run, inject, uid=pod["metadata"]["uid"], lasts=0.5)


def differs(ours, *baselines):
    comparison = Comparison([run.end() for run in baselines], Excuses("same-end-state"))
    return any(comparison.unexcused(EndState(ours.end())))


def listing(run, *names):
    return run.create("configmaps", "a", data={"members": [{"pod": name} for name in names]})


@pytest.mark.parametrize(
    ("inject", "order", "is_a_bug"),
    [("node-reboot", "120", False), ("node-reboot", "210", True), ("pod-unready", "120", True)],
)
def test_only_a_disrupted_pod_may_move_in_a_list(inject, order, is_a_bug):
    names = ("db-0", "db-1", "db-2")
    ours = listing(disrupt(pods(*names), "db-0", inject), *(f"db-{n}" for n in order))
    assert differs(ours, listing(pods(*names), *names)) == is_a_bug


@pytest.mark.parametrize(("successors", "is_a_bug"), [(0, True), (1, False), (2, True)])
def test_a_pod_that_a_fault_ended_may_remain_beside_one_successor(successors, is_a_bug):
    ours = disrupt(pods("db-bbbbb"), "db-bbbbb", phase="Failed")
    for name in ("db-ccccc", "db-ddddd")[:successors]:
        ours.create("pods", name, meta={"generateName": "db-"}, status=RUNNING)
    assert differs(ours, pods("db-fffff"), pods("db-ggggg")) == is_a_bug


def test_a_pod_with_a_name_of_its_own_must_be_made_again():
    assert differs(disrupt(pods("db-0"), "db-0", phase="Failed"), pods("db-0"))


@pytest.mark.parametrize(
    ("inject", "ready", "is_a_bug"),
    [("pod-restart", True, False), ("pod-restart", False, True), ("pod-unready", True, True)],
)
def test_a_container_may_show_that_a_fault_restarted_it(inject, ready, is_a_bug):
    new = {"name": "db", "restartCount": 0, "ready": True, "lastState": {}}
    restarted = new | {"restartCount": 2, "lastState": {"terminated": {"exitCode": 137}}}
    usual, ours = (pods("db-0", status={"containerStatuses": [new]}) for _ in range(2))
    disrupt(ours, "db-0", inject, containerStatuses=[restarted | {"ready": ready}])
    assert differs(ours, usual) == is_a_bug


@pytest.mark.parametrize(("listed", "is_a_bug"), [("10.244.0.3", False), ("10.244.0.2", True)])
def test_the_address_that_a_pod_had_before_a_reboot_is_stale(listed, is_a_bug):
    usual, ours = (pods("db-0", status={"podIP": "10.244.0.2"}) for _ in range(2))
    usual.create("configmaps", "a", data={"peer": "10.244.0.2"})
    disrupt(ours, "db-0", "node-reboot", podIP="10.244.0.3")
    assert differs(ours.create("configmaps", "a", data={"peer": listed}), usual) == is_a_bug


@pytest.mark.parametrize(
    ("resource", "times", "status"),
    [("services", 1, "held"), ("services", 2, "broken"), ("persistentvolumeclaims", 1, "broken")],
)
def test_what_goes_with_a_lost_pod_may_be_made_again_once_unless_it_is_costly(
    resource, times, status
):
    usual, ours = (pods("db-0").create(resource, "a").ready() for _ in range(2))
    disrupt(ours, "db-0", phase="Failed").delete(resource, "a").create(resource, "a")
    for _ in range(1, times):
        ours.create(resource, "another")
    assert NoDuplicates().compare(ours.end(), [usual.end()]).status == status


@pytest.mark.parametrize(("resource", "is_a_bug"), [("endpointslices", False), ("services", True)])
def test_only_endpoints_may_lack_the_time_of_their_trigger(resource, is_a_bug):
    noted = {"endpoints.kubernetes.io/last-change-trigger-time": "2030-01-01T12:00:00Z"}
    usual = Run().create(resource, "a", meta={"annotations": noted})
    assert differs(Run().create(resource, "a"), usual) == is_a_bug


@pytest.mark.parametrize(
    ("effect", "busy_until", "status"),
    [("disrupts", 25, "held"), ("disrupts", 35, "broken"), (None, 25, "broken")],
)
def test_a_target_may_do_its_work_again_but_must_then_rest(effect, busy_until, status):
    story = Story().add(r.Armed(fault="f", family="nodes", text="", effect=effect))
    story.add(r.Hit(t=10, fault="f", id=0))
    for moment in range(11, busy_until):
        story.write(moment)
    baseline = Story().until(12, rest=10)
    assert Quiesces().judge(story.until(busy_until, rest=10), [baseline]).status == status
