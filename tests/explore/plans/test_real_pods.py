"""Faults on real pods are derived for the roles, the volumes and the nodes that a store has."""

from reconverge.explore.plans import real_pods
from reconverge.history.data_records import RoleCheck

from stories import Run, obj

CLAIM = {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}


def store(*names, has_roles=True, **spec):
    run = Run().create("statefulsets.apps", "db", owner=None)
    owner = run.objects["statefulsets.apps", "db"]["metadata"]["uid"]
    for name in names:
        placed = {"restartPolicy": "Always", "nodeName": "node"} | spec
        run.store("pods", obj(name, owner=owner, spec=placed, status={"phase": "Running"}), "ADDED")
    if has_roles:
        run.add(RoleCheck(began=0.0, members=[*names], primaries=[names[0]]))
    return [run.ready().end()]


def checked(baselines):
    return {plan.name for plan in real_pods.for_check(baselines)}


def kinds(baselines):
    plans = [*real_pods.for_check(baselines), *real_pods.for_explore(baselines)]
    return {spec["inject"] for plan in plans for spec in plan.faults}


def test_a_check_fails_the_primary_over_alone_and_with_the_operator_in_trouble():
    wanted = {"delete-primary", "isolate-primary", "freeze-primary", "delete-primary-and-crash"}
    assert wanted | {"delete-primary-as-a-replica-lags"} <= checked(store("db-0", "db-1"))


def test_without_roles_a_group_of_pods_is_taken():
    assert checked(store("db-0", "db-1", has_roles=False)) == {"delete-db", "kill-db"}


def test_a_volume_is_lost_only_where_there_is_one_and_a_copy_of_it():
    assert "pod-lose-volume" in kinds(store("db-0", "db-1", **CLAIM))
    assert "pod-lose-volume" not in kinds(store("db-0", "db-1"))
    assert "pod-lose-volume" not in kinds(store("db-0", **CLAIM))


def test_a_node_is_lost_only_where_there_are_workers():
    assert "lose-primary-node" in checked(store("db-0", "db-1", nodeName="a-worker2"))
    assert "pod-lose-node" not in kinds(store("db-0", "db-1", nodeName="a-control-plane"))


def test_a_pod_that_may_rightly_end_is_left_alone():
    assert not kinds(store("job-0", has_roles=False, restartPolicy="Never"))
