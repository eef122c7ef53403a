"""With no configuration, each kind of bug fails and its sound twin passes, on written histories.

`make verdicts` has the same kinds with a real process.
"""

import itertools

import pytest

from reconverge.history import records as r
from reconverge.judge.verdict import judge

from stories import READY, Run, obj

LEASES, CLAIMS = "leases.coordination.k8s.io", "persistentvolumeclaims"
LOCK = "control-plane.alpha.kubernetes.io/leader"
NUMBERS = itertools.count(11)


def usual(run):
    return run.set_up().ready()


def conflicting(run, tries, *, reads=True):
    """After a fault, it tries one write again and again with no pause, on a slow machine."""
    run.fail()
    for _ in range(tries):
        run.ask("patch", "configmaps", "a", status=409, pause=0.06)
        run.ask("get", "configmaps", "a" if reads else "b", pause=0.06)
    return usual(run)


def saying(**status):
    """Each value is made afresh for each run, if it is a function."""
    return lambda run: run.set_up().ready(
        **{k: v() if callable(v) else v for k, v in status.items()}
    )


def having(*conditions):
    """A `?` in a type stands for something that each run makes up."""
    return lambda run: run.set_up().ready(
        *(
            {"type": kind.replace("?", f"x{next(NUMBERS):04}"), "status": is_}
            for kind, is_ in conditions
        )
    )


def broken_by(faulted, baseline):
    baselines = [baseline(Run()).probe().end() for _ in range(2)]
    run = faulted(Run().fail())
    judgement = judge(
        (run if any(isinstance(a, r.Probe) for a in run.after) else run.probe()).end(),
        baselines,
        [],
    )
    assert judgement.verdict in ("passed", "failed"), judgement.reason
    return {violation.contract for violation in judgement.violations}


def timed():
    return {"message": f"synced in {next(NUMBERS)}.5 ms"}


def scratch(run, resource="configmaps"):
    name = f"tmp-{next(NUMBERS)}"
    return run.create(resource, name, meta={"generateName": "tmp-"}).delete(resource, name)


def served(run, address=None):
    given = f"10.96.0.{next(NUMBERS) % 250}"
    run.create("services", "one", spec={"clusterIP": given})
    return run.set_up().ready(address=address or given)


def locked(run, resource="configmaps"):
    record = f'{{"holderIdentity": "a", "leaderTransitions": {len(run.story.records)}}}'
    return run.create(resource, "lock", None, {"annotations": {LOCK: record}})


def leading(run):
    return run.create(LEASES, "lock", None).update(LEASES, "lock", spec={"holderIdentity": "a"})


def reading(run, every):
    run = usual(run)
    began = run.now
    for _ in range(int(50 / every)):
        run.ask("list", "configmaps", pause=every)
    run.now = began
    return run


def troubled(run, *trouble):
    return run.report(*trouble).set_up()


def killed(run):
    return run.add(r.Lifecycle(component="c", event="SIGKILL")).exit(-9)


def panicking(run):
    run.after.append(r.Panic(component="c", happened=1, message="Observed a panic"))
    return usual(run)


DEGRADED = {"type": "Degraded", "status": "True"}
FAILING = {"type": "Ready", "status": "False", "reason": "Waiting"}
PEERS = [("Link-192.0.2.1", "True"), ("Link-192.0.2.2", "True")]
BUGS = {
    "deletes the user's claim": ("keeps-data", lambda r: usual(r.delete(CLAIMS, "data")), usual),
    "deletes a collection": (
        "keeps-data",
        lambda r: usual(r.delete(CLAIMS, "data", "deletecollection")),
        usual,
    ),
    "overwrites the user's object for a time": (
        "keeps-data",
        lambda r: usual(
            r.update(CLAIMS, "data", spec={}).update(CLAIMS, "data", spec={"size": "1Gi"})
        ),
        usual,
    ),
    "changes a published password": (
        "keeps-data",
        lambda r: usual(r).update("secrets", "one-login", data={"password": "redacted:ff"}),
        usual,
    ),
    "replaces a published Secret": (
        "keeps-data",
        lambda r: usual(r).delete("secrets", "one-login").create("secrets", "one-login"),
        usual,
    ),
    "leaks a Lease": ("same-end-state", lambda r: usual(r.create(LEASES, "job", None)), usual),
    "leaks a ConfigMap": (
        "same-end-state",
        lambda r: usual(r.create("configmaps", "c", None)),
        usual,
    ),
    "makes a duplicate": ("no-duplicates", lambda r: usual(r).create("secrets", "one-b"), usual),
    "replaces a Deployment in use": (
        "no-duplicates",
        lambda r: (
            usual(r)
            .delete("deployments.apps", "one-server")
            .create("deployments.apps", "one-server")
        ),
        usual,
    ),
    "a wrong address": ("same-end-state", saying(at="192.0.2.8"), saying(at="192.0.2.7")),
    "not the Service's address": ("same-end-state", lambda r: served(r, "10.96.1.1"), served),
    "no address": (
        "same-end-state",
        saying(at="0.0.0.0"),
        saying(at=lambda: f"10.1.1.{next(NUMBERS)}"),
    ),
    "a zero time": (
        "same-end-state",
        saying(at="0001-01-01T00:00:00Z"),
        saying(at="2026-01-01T00:00:00Z"),
    ),
    "stale error text": (
        "same-end-state",
        saying(says={"message": "synced? error 500"}),
        saying(says=timed),
    ),
    "other words": ("same-end-state", saying(says={"message": "waiting"}), saying(says=timed)),
    "a lost message": ("same-end-state", usual, saying(says=timed)),
    "a lost condition": ("same-end-state", having(PEERS[0]), having(*PEERS)),
    "a lost generated condition": ("same-end-state", usual, having(("Member-?", "True"))),
    "a stuck condition": (
        "same-end-state",
        having(("Member-?", "True"), ("Degraded", "True")),
        having(("Member-?", "True")),
    ),
    "a condition that went bad": ("same-end-state", having(("BackupHealthy", "False")), usual),
    "a stale reason": (
        "same-end-state",
        lambda r: troubled(r, FAILING).ready(says={"reason": "Waiting"}),
        saying(says={"reason": "Done"}),
    ),
    "another reason after trouble": (
        "same-end-state",
        lambda r: troubled(r, FAILING).ready(says={"reason": "UsingFallback"}),
        saying(says={"reason": "Done"}),
    ),
    "another order": ("same-end-state", saying(zones=["a", "b"]), saying(zones=["b", "a"])),
    "a renewed Lease is left": ("same-end-state", lambda r: usual(leading(r)), usual),
    "a wrong number": ("same-end-state", saying(failedReplicas=1), saying(failedReplicas=0)),
    "a count that was not reset": ("same-end-state", saying(consecutiveFailures=1), usual),
    "scales to zero": ("no-harmful-states", lambda r: r.set_up().scale(0).scale(2).ready(), usual),
    "another image": ("no-harmful-states", lambda r: usual(r).scale(2, "a:old").scale(2), usual),
    "drops a field": ("no-harmful-states", lambda r: usual(r).scale(2, None).scale(2), usual),
    "Ready too soon": ("no-harmful-states", lambda r: r.ready().set_up(), usual),
    "no back-off": ("backs-off", lambda r: usual(r.fail(150, 0.02)), usual),
    "retries conflicts with no end": ("backs-off", lambda r: conflicting(r, 40), usual),
    "retries a stale write": ("backs-off", lambda r: conflicting(r, 20, reads=False), usual),
    "lists in a loop": ("quiesces", lambda r: reading(r, 0.125), usual),
    "a password in an Event": ("hides-secrets", lambda r: usual(r).tell("password"), usual),
    "a value that the baseline hides": ("hides-secrets", lambda r: usual(r).tell("dsn"), usual),
    "exits": ("stays-up", lambda r: usual(r.exit(1)), usual),
    "panics and goes on": ("stays-up", panicking, usual),
    "is deaf": ("keeps-listening", lambda r: usual(r).probe(hears=False), usual),
    "hears and does nothing": ("keeps-listening", lambda r: usual(r).probe(acts=False), usual),
}
SOUND = {
    "retries": (usual, usual),
    "rolls back": (
        lambda r: usual(r.create("secrets", "one-login").delete("secrets", "one-login")),
        usual,
    ),
    "cleans up scratch objects": (
        lambda r: usual(scratch(scratch(r))),
        lambda r: usual(scratch(r)),
    ),
    "has scratch only after errors": (lambda r: scratch(usual(r), "secrets"), usual),
    "counts attempts": (saying(retries=1, failedAttempts=3), saying(retries=0)),
    "clears Degraded": (
        lambda r: troubled(r, DEGRADED).ready(DEGRADED | {"status": "False"}),
        usual,
    ),
    "has the Service's address": (served, served),
    "has a time in its message": (saying(says=timed), saying(says=timed)),
    "has generated conditions": (having(("Member-?", "True")), having(("Member-?", "True"))),
    "holds a lock in a ConfigMap": (lambda r: usual(locked(r)), lambda r: usual(locked(r))),
    "holds a lock in Endpoints": (lambda r: usual(locked(r, "endpoints")),) * 2,
    "holds a Lease": (lambda r: usual(leading(r)),) * 2,
    "backs off": (lambda r: usual(r.fail(30, 0.1)), usual),
    "retries a conflict ten times in each of two reconciles": (lambda r: conflicting(r, 20), usual),
    "polls as in the baseline": (lambda r: reading(r, 0.25), lambda r: reading(r, 0.25)),
    "shows a host name": (lambda r: usual(r).tell("host"), usual),
    "shows what the baseline shows": (
        lambda r: usual(r).tell("url"),
        lambda r: usual(r).tell("url"),
    ),
    "is killed by a fault": (lambda r: usual(killed(r)), usual),
    "exits as in the baseline": (lambda r: usual(r.exit(0)), lambda r: usual(r.exit(0))),
    "deletes what the baseline deletes": (lambda r: usual(r.delete(CLAIMS, "data")),) * 2,
    "only tries a write that it takes back": (
        lambda r: usual(r.ask("update", CLAIMS, "data", status=409)),
        usual,
    ),
    "makes dry runs": (
        lambda r: usual(r.ask("create", "configmaps", "c", status=201, dry_run=True)),
        usual,
    ),
}


@pytest.mark.parametrize(("contract", "faulted", "baseline"), BUGS.values(), ids=BUGS)
def test_a_bug_fails(contract, faulted, baseline):
    assert contract in broken_by(faulted, baseline)


@pytest.mark.parametrize(("faulted", "baseline"), SOUND.values(), ids=SOUND)
def test_a_sound_controller_passes(faulted, baseline):
    assert broken_by(faulted, baseline) == set()


def test_what_goes_with_an_owner_that_the_target_deleted_is_its_doing():
    def faulted(run):
        run.create("statefulsets.apps", "db")
        claim = obj("data", owner=run.objects["statefulsets.apps", "db"]["metadata"]["uid"])
        run.store(CLAIMS, claim, "MODIFIED").delete("statefulsets.apps", "db")
        return usual(run.store(CLAIMS, claim, "DELETED"))

    assert "keeps-data" in broken_by(faulted, usual)


@pytest.mark.parametrize(("hit_the_lock", "broken"), [(True, set()), (False, {"stays-up"})])
def test_a_leader_may_exit_if_a_fault_took_its_lock(hit_the_lock, broken):
    def faulted(run):
        leading(run).ask("update", LEASES, "lock", status=500)
        run.story.add(*[r.Hit(t=run.now, fault="f", id=run.story.records[-1].id)] * hit_the_lock)
        return usual(run.exit(1))

    assert broken_by(faulted, lambda run: usual(leading(run))) == broken


def test_a_kill_is_the_targets_doing_if_it_failed_its_liveness_probe():
    def killed(run):
        run.add(r.Lifecycle(component="c", event="exited", code=-9, was_unhealthy=True))
        return usual(run.add(r.Lifecycle(component="c", event="started")))

    assert broken_by(killed, usual) == {"stays-up"}


def test_a_write_is_for_the_workload_if_it_is_about_its_objects():
    run = Run()
    for resource, name, owner in (
        ("secrets", "serving-cert", None),
        ("configmaps", "one-config", None),
        ("validatingwebhookconfigurations.admissionregistration.k8s.io", "hook", None),
        ("services", "anything", "one"),
        ("configmaps", "index", None),
    ):
        run.create(resource, name, owner)
    run.update("secrets", "serving-cert", data={"a": "b"}).report(READY, size=2)
    assert [w.kinds for w in run.end().writes(after=0) if w.for_workload] == [
        ("create configmaps",),
        ("create services",),
        ("create configmaps",),
        ("update widgets Ready=True", "update widgets .size"),
    ]
