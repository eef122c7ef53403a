"""Examples for the contracts on what is made and removed."""

from reconverge.history import records as r

from examples.common import (
    BROKEN,
    CLAIMS,
    HELD,
    LEASES,
    SERVERS,
    SERVICE,
    SKIPPED,
    UNKNOWN,
    Example,
    cut,
    databases,
    edited,
    foreign,
    hit,
    in_service,
    step,
    usual,
)
from stories import WIDGETS, Run, obj, stuck_run


def replaced_database():
    return usual(
        in_service(in_service(in_service(Run(), "ADDED", "a"), "DELETED", "a"), "ADDED", "b")
    )


def pods(*acts, run=None):
    """Each is a name to create, or with a minus to delete, before the Widget is Ready."""
    run = run or Run()
    for act in acts:
        if act.startswith("-"):
            run.delete("pods", act[1:])
        else:
            run.create("pods", act, meta={"generateName": "worker-"})
    return usual(run)


def uid_of(run, resource, name):
    return run.objects[resource, name]["metadata"]["uid"]


def removed_by_a_fault(*more):
    run = Run().create("pods", "a", meta={"generateName": "worker-"})
    hit(run, "drift", uid=uid_of(run, "pods", "a")).store(
        "pods", run.objects["pods", "a"], "DELETED"
    )
    return pods("b", *more, run=run).end()


def late_comer():
    run = Run().store(WIDGETS, obj("gone"), "DELETED").create("pods", "late", "gone")
    run.store("pods", run.objects["pods", "late"], "DELETED")
    return run.create("pods", "a", "gone").create("pods", "b", "gone").end()


A_POD = [pods(name).end() for name in "xy"]
NO_DUPLICATES = {
    "two databases": Example(BROKEN, databases("a", "b", "c").end(), {}, [databases("a").end()]),
    "an overlap that a baseline hid": Example(
        HELD, databases("a", "b").end(), {}, [replaced_database().end()]
    ),
    "as many databases at once, and more in all": Example(
        HELD, replaced_database().end(), {}, [databases("a").end()]
    ),
    "two pods behind one that came too late": Example(
        BROKEN, late_comer(), {}, [Run().create("pods", "x", "gone").end()]
    ),
    "it is shown when it first held most": Example(
        BROKEN,
        in_service(in_service(databases("a", "b"), "DELETED", "b"), "ADDED", "c").end(),
        {},
        [databases("a").end()],
    ),
    "two pods at once": Example(BROKEN, pods("a", "b", "-a").end(), {}, A_POD),
    "one pod after another": Example(HELD, pods("a", "-a", "b").end(), {}, A_POD),
    "a pod that a fault removed": Example(HELD, removed_by_a_fault(), {}, A_POD),
    "two for a pod that a fault removed": Example(BROKEN, removed_by_a_fault("c"), {}, A_POD),
    "one without an owner": Example(BROKEN, usual().create("secrets", "b", None).end()),
    "a scratch object, when cut short": Example(HELD, cut(usual().create("pods", "scratch"))),
    "after an upgrade": Example(SKIPPED, hit(usual().create("secrets", "b"), "upgrade").end()),
    "after an undone edit": Example(SKIPPED, hit(usual().create("secrets", "b"), "revert").end()),
    "it is watched after a failed request": Example(HELD, usual(Run().fail(2)).end()),
    **{
        f"a fault's reply is {status}": Example(
            HELD, usual(hit(Run().ask("get", "pods", status=status), "error")).end()
        )
        for status in (0, 200, 400)
    },
    "a database that only changes is not a new one": Example(
        HELD,
        databases("a", "b")
        .store(SERVICE, obj("a"), "MODIFIED")
        .store(SERVICE, obj("a"), "MODIFIED")
        .end(),
        {},
        [replaced_database().end()],
    ),
    "a baseline is watched": Example(UNKNOWN, usual().end(), {}, []),
}


def widget_deleted(run):
    return run.store(WIDGETS, run.objects[WIDGETS, "one"], "DELETED")


def database_left(*, removes, again=False):
    run = widget_deleted(in_service(Run(), "ADDED", "a").ready())
    return in_service(edited(run) if again else run, "DELETED", *"a" * removes).end()


TIDY = [database_left(removes=True)]
NO_ORPHANS = {
    "a child is left": Example(BROKEN, widget_deleted(usual()).end()),
    "finalizers hang": Example(
        BROKEN,
        Run()
        .store(
            WIDGETS, obj("x", meta={"deletionTimestamp": "t", "finalizers": ["f", "g"]}), "MODIFIED"
        )
        .end(),
    ),
    "nothing is deleted": Example(SKIPPED, usual().end()),
    "a database is left": Example(BROKEN, database_left(removes=False), {}, TIDY),
    "a database is kept on purpose": Example(
        HELD, database_left(removes=False), {}, [database_left(removes=False)]
    ),
    "its Widget is made again": Example(HELD, database_left(removes=False, again=True), {}, TIDY),
    "it may yet go": Example(UNKNOWN, widget_deleted(usual()).end(5)),
    "the workload stopped": Example(SKIPPED, widget_deleted(stuck_run(Run().set_up())).end(5)),
}


def resized(run, *sizes):
    for size in sizes:
        run.update(CLAIMS, "data", spec={"size": size})
    return run


def rotated(*passwords, run=None):
    run = run or usual()
    for password in passwords:
        run.update("secrets", "one-login", data={"password": password})
    return run


def owned_by_another():
    run = Run().store(WIDGETS, obj("two"), "ADDED").create("secrets", "two-login", "two")
    return usual(run).delete("secrets", "two-login").end()


def settled_with_a_secret():
    return step(
        Run().create("secrets", "login").add(r.StepEnd(number=2, outcome="done", skipped=True)),
        "settle",
    )


def written_at_its_start():
    run = foreign("secrets").update("secrets", "theirs", data={"a": "2"})
    next(each for each in run.story.records if isinstance(each, r.Phase)).t = 1
    return usual(run).delete("secrets", "theirs").end()


def deleting_at_once():
    run = Run()
    run.now = 0.25
    return run.create("secrets", "one-login").delete("secrets", "one-login").end()


KEEPS_DATA = {
    "it overwrites and deletes": Example(
        BROKEN, resized(usual(), "2Gi").delete("secrets", "one-login").end()
    ),
    "it empties a field": Example(BROKEN, resized(usual(), None).end()),
    "the user overwrites": Example(
        HELD, usual().store(CLAIMS, obj("data", spec={"size": "2Gi"}), "MODIFIED").end()
    ),
    "it manages the field": Example(
        HELD, resized(usual(), "3Gi", "2Gi").end(), {}, [resized(usual(), "2Gi").end()]
    ),
    "a password changes once more": Example(
        BROKEN, rotated("a", "b").end(), {}, [rotated("a").end()]
    ),
    "it rotates as one baseline did, but later": Example(
        HELD,
        rotated("a").end(),
        {},
        [rotated("a", run=Run().set_up()).ready().end(), usual().end()],
    ),
    "it deletes another's child": Example(
        HELD, usual(foreign("pods", "x")).delete("pods", "theirs").end()
    ),
    "it deletes the user's ConfigMap": Example(
        BROKEN, usual(foreign("configmaps", event="EXISTING")).delete("configmaps", "theirs").end()
    ),
    "it deletes its own Deployment": Example(HELD, usual().delete(SERVERS, "one-server").end()),
    "it deletes what it wrote at its start": Example(HELD, written_at_its_start()),
    "it deletes a claim behind a Lease and another's pod": Example(
        BROKEN,
        usual(
            foreign(LEASES)
            .store("pods", obj("p", owner="x"), "ADDED")
            .store(CLAIMS, obj("late"), "ADDED")
        )
        .delete(CLAIMS, "late")
        .end(),
    ),
    "it deletes a claim at once": Example(BROKEN, Run().delete(CLAIMS, "data").end()),
    "it deletes a Secret that a baseline deletes at once": Example(
        HELD,
        usual().delete("secrets", "one-login").end(),
        {},
        [deleting_at_once()],
    ),
    "it deletes a Lease": Example(HELD, usual(foreign(LEASES)).delete(LEASES, "theirs").end()),
    "it repairs what a fault edited": Example(
        HELD, resized(hit(usual(), "drift", uid="data"), "2Gi").end()
    ),
    "no wait was about that Secret": Example(HELD, owned_by_another()),
    "it had settled with that Secret": Example(
        BROKEN, settled_with_a_secret().delete("secrets", "login").end()
    ),
    "the user deletes, long after it tried": Example(
        HELD,
        step(usual().ask("delete", CLAIMS, "data"), "pause", lasts=9)
        .store(CLAIMS, obj("data"), "DELETED")
        .end(),
    ),
    "a finalizer held up its deletion": Example(
        BROKEN,
        step(usual().ask("delete", CLAIMS, "data", uid="data"), "pause", lasts=9)
        .store(CLAIMS, obj("data"), "DELETED")
        .end(),
    ),
    "after an undone edit": Example(SKIPPED, resized(hit(usual(), "revert"), "2Gi").end()),
}
