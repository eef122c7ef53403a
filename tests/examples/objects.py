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
    by_user,
    cut,
    databases,
    edited,
    foreign,
    hit,
    in_service,
    step,
    usual,
)
from stories import DIGEST, WIDGETS, Run, obj, stuck_run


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


def with_a_job(run, image="a:1", name="init"):
    return run.create("jobs.batch", name, spec={"template": {"spec": {"image": image}}})


def job_again(inject, image, verb="patch"):
    run = hit(usual(with_a_job(Run())), inject)
    return with_a_job(by_user(verb, run).delete("jobs.batch", "init"), image).end()


A_JOB = [usual(with_a_job(Run())).end()]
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
    "an old version made more": Example(HELD, hit(usual().create("secrets", "b"), "upgrade").end()),
    "it made more before an undone edit": Example(
        BROKEN, hit(usual().create("secrets", "b"), "revert").end()
    ),
    "it makes more for an undone edit": Example(
        HELD, hit(usual(), "revert").create("secrets", "b").end()
    ),
    "an upgrade runs the same Job again": Example(BROKEN, job_again("upgrade", "a:1"), {}, A_JOB),
    "an upgrade runs another Job": Example(HELD, job_again("upgrade", "a:2"), {}, A_JOB),
    "an edit runs the same Job again": Example(BROKEN, job_again("revert", "a:1"), {}, A_JOB),
    "an edit runs the same Job under a new name": Example(
        BROKEN,
        with_a_job(
            hit(usual(with_a_job(Run(), name="init-77aa")), "revert"), name="init-88bb"
        ).end(),
        {},
        [usual(with_a_job(Run(), name=f"init-{n}f1c")).end() for n in "45"],
    ),
    "an edit calls for another Job": Example(HELD, job_again("revert", "a:2"), {}, A_JOB),
    "a new Widget gets its Job": Example(HELD, job_again("recreate", "a:1", "delete"), {}, A_JOB),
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


def own_claim_deleted(inject, verb):
    return (
        by_user(verb, hit(usual(Run().create(CLAIMS, "own")), inject)).delete(CLAIMS, "own").end()
    )


def claim_for_an_edit():
    run = step(by_user("patch", hit(usual(), "revert")).create(CLAIMS, "more"), "settle")
    return by_user("patch", run).delete(CLAIMS, "more").end()


def written_at_its_start(resource, *others):
    run = foreign(resource).update(resource, "theirs", data={"a": "2"})
    for other in others:
        run.ask("patch", other, "hook")
    next(record for record in run.story.records if isinstance(record, r.Phase)).t = 1
    return usual(run).delete(resource, "theirs").end()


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
    "it deletes a ConfigMap of its start": Example(HELD, written_at_its_start("configmaps")),
    "it deletes a Secret of its start": Example(BROKEN, written_at_its_start("secrets")),
    "it deletes its webhook's certificate": Example(
        HELD, written_at_its_start("secrets", "validatingwebhookconfigurations")
    ),
    "it makes the user's claim afresh, before any wait": Example(
        BROKEN, usual(Run().delete(CLAIMS, "data").create(CLAIMS, "data", None)).end()
    ),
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
    **{
        f"it deletes the user's claim after {inject}": Example(
            BROKEN, by_user(verb, hit(usual(), inject)).delete(CLAIMS, "data").end()
        )
        for inject, verb in (("revert", "patch"), ("recreate", "delete"), ("user", "delete"))
    },
    "it deletes the user's claim after a scenario's write": Example(
        BROKEN, step(usual(), "patch").delete(CLAIMS, "data").end()
    ),
    "a Secret follows an edit, and comes back": Example(
        HELD, rotated("a", DIGEST, run=hit(usual(), "revert")).end()
    ),
    "an undone edit leaves a new password": Example(
        BROKEN, rotated("a", "b", run=hit(usual(), "revert")).end()
    ),
    "a Secret follows a write that stays": Example(
        HELD, rotated("a", run=hit(usual(), "user")).end()
    ),
    "its own claim goes with the Widget": Example(HELD, own_claim_deleted("recreate", "delete")),
    "its own claim goes on an edit": Example(BROKEN, own_claim_deleted("revert", "patch")),
    "its own claim goes on a write that stays": Example(BROKEN, own_claim_deleted("user", "patch")),
    "its usual claim was made during the edit, and goes": Example(
        BROKEN, claim_for_an_edit(), {}, [usual(Run().create(CLAIMS, "more")).end()]
    ),
    "it deletes a claim that it wrote at its start": Example(BROKEN, written_at_its_start(CLAIMS)),
    "it opens the user's empty list": Example(
        BROKEN,
        resized(usual().store(CLAIMS, obj("data", spec={"size": []}), "MODIFIED"), [{}]).end(),
    ),
    "a claim that was made for the edit goes": Example(HELD, claim_for_an_edit()),
}
