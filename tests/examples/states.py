"""Examples for the contracts that compare fields with the baselines'."""

from examples.common import (
    BROKEN,
    HELD,
    NOT_READY,
    SERVERS,
    SKIPPED,
    UNKNOWN,
    Example,
    by_user,
    cut,
    databases,
    foreign,
    hit,
    step,
    undone,
    usual,
)
from stories import DIGEST, WIDGETS, Run, obj, stuck_run


def for_a_time(run=None, **spec):
    run = (
        (run or Run())
        .set_up()
        .update(SERVERS, "one-server", spec={"replicas": 2, "image": "a:1"} | spec)
    )
    return run.scale(2).ready()


def growing(*sizes):
    run = Run().create(SERVERS, "one-server", spec={"replicas": sizes[0], "image": "a:1"})
    for size in sizes[1:]:
        run.scale(size)
    return run.ready().end()


def with_labels(*keys):
    run = Run().create(SERVERS, "one-server", spec={"labels": {keys[0]: "x"}})
    for key in keys[1:]:
        run.update(SERVERS, "one-server", spec={"labels": {key: "x"}})
    return run.ready().end()


def scaled_by_another():
    run = Run().set_up()
    server = run.objects[SERVERS, "one-server"] | {"spec": {"replicas": 0, "image": "a:1"}}
    return run.store(SERVERS, server, "MODIFIED").scale(2).ready().end()


def filled_in(first):
    return Run().create(SERVERS, "one-server", spec=first).scale(2).ready().end()


def both_for_a_time():
    run = Run().create("pods", "odd").set_up().scale(0).scale(2)
    for data in ({"password": DIGEST, "mode": "open"}, {"password": DIGEST}):
        run.update("secrets", "one-login", data=data)
    return run.ready().end()


def made_up(key, **meanwhile):
    spec = {"template": {"labels": {key: "1"}}}
    run = Run().create(SERVERS, "one-server", spec=spec | meanwhile)
    return run.update(SERVERS, "one-server", spec=spec).ready().end()


def listing(first):
    run = Run().create(SERVERS, "one-server", spec={"peers": first})
    return run.update(SERVERS, "one-server", spec={"peers": "a b c"}).ready().end()


def checksummed(first, **more):
    def spec(notes):
        return {"template": {"metadata": {"annotations": notes}}}

    run = Run().create(SERVERS, "one-server", spec=spec({"checksum/config": first} | more))
    return run.update(SERVERS, "one-server", spec=spec({"checksum/config": "4f1c"})).ready().end()


def with_a_top_level_key():
    return Run().set_up().update(SERVERS, "one-server", data="a").ready().end()


def ready_between_two_children():
    run = Run().create("secrets", "one-login", data={"password": DIGEST}).ready()
    return run.create(SERVERS, "one-server", spec={"replicas": 2, "image": "a:1"}).end()


def ready_with_versions_that_are_no_numbers():
    history = Run().ready().set_up().end()
    for change in history.lives["one"]:
        change.object["metadata"]["resourceVersion"] = "abc"
    return history


def written_twice():
    run = Run()
    run.story.records[-1].objects = [(WIDGETS, "trial-0", "one")]
    return run


NO_HARMFUL_STATES = {
    "a field that no baseline has": Example(BROKEN, for_a_time(paused=True).end()),
    "a field goes": Example(BROKEN, for_a_time(image=None).end()),
    "a field that comes late": Example(HELD, filled_in({"replicas": 2})),
    "a spec that begins empty": Example(BROKEN, filled_in({})),
    "a note of an error": Example(BROKEN, for_a_time(note="it failed").end()),
    "an image with a hash for its tag": Example(BROKEN, for_a_time(image="a:9f8e7d6c5b").end()),
    "a rule that allows all": Example(BROKEN, for_a_time(ingress=[{}]).end()),
    "a part of a list": Example(HELD, listing("a c"), {}, [listing("a b c")]),
    "an empty text": Example(BROKEN, listing(""), {}, [listing("a b c")]),
    "an image without its tag": Example(BROKEN, for_a_time(image="a").end()),
    "a list in another order": Example(BROKEN, listing("c b a"), {}, [listing("a b c")]),
    "another checksum": Example(HELD, checksummed("77aa"), {}, [checksummed("4f1c")]),
    "another annotation beside a checksum": Example(
        BROKEN, checksummed("4f1c", more="x"), {}, [checksummed("4f1c")]
    ),
    "a value of the sort that each run makes up": Example(
        HELD, listing("77aa"), {}, [listing("4f1c"), listing("9be0")]
    ),
    "another sort of value": Example(
        BROKEN, listing("none"), {}, [listing("4f1c"), listing("9be0")]
    ),
    "a number on its way up": Example(HELD, growing(1, 2)),
    "a field that comes after a first update": Example(
        HELD,
        Run()
        .create(SERVERS, "one-server", spec={"replicas": 1})
        .update(SERVERS, "one-server", spec={"replicas": 2})
        .scale(2)
        .ready()
        .end(),
    ),
    "a field within one that is named for errors": Example(
        BROKEN, for_a_time(onError={"paused": True}).end()
    ),
    "two objects, behind one that no baseline has": Example(BROKEN, both_for_a_time()),
    "an item of a list": Example(BROKEN, for_a_time(args=["-v"]).end()),
    "beside a key that each run makes up": Example(
        HELD, made_up("z", template={"labels": {"b": "1"}}), {}, [made_up("x"), made_up("y")]
    ),
    "far from a key that each run makes up": Example(
        BROKEN, made_up("z", paused=True), {}, [made_up("x"), made_up("y")]
    ),
    "a key that only one baseline has": Example(
        HELD, for_a_time(paused=True).end(), {}, [usual().end(), for_a_time(note="a").end()]
    ),
    "far from a top-level key that only one baseline has": Example(
        BROKEN, for_a_time(paused=True).end(), {}, [usual().end(), with_a_top_level_key()]
    ),
    "two steps write one object": Example(
        HELD, for_a_time(written_twice(), replicas=0).end(), {}, [usual(written_twice()).end()]
    ),
    "the user's suite updates": Example(HELD, for_a_time(by_user("update"), replicas=0).end()),
    "a number too high": Example(BROKEN, growing(3, 2)),
    "a number that begins at zero": Example(BROKEN, growing(0, 2)),
    "a number that dips": Example(BROKEN, growing(2, 1, 2)),
    "keys that each run makes up": Example(
        HELD, with_labels("a", "b"), {}, [with_labels("x"), with_labels("y")]
    ),
    "another controller scales it": Example(HELD, scaled_by_another()),
    "the user's suite edits": Example(HELD, for_a_time(by_user("patch"), replicas=0).end()),
    "the user's suite only creates": Example(
        BROKEN, for_a_time(by_user("create"), replicas=0).end()
    ),
    "Ready ahead of its children": Example(BROKEN, Run().ready().set_up().end()),
    "Ready ahead of its second child": Example(BROKEN, ready_between_two_children()),
    "Ready at a version that is no number": Example(
        HELD, ready_with_versions_that_are_no_numbers()
    ),
    "Ready ahead of what it does not need": Example(
        HELD,
        usual().create("pods", "p").create("services", "s", None).end(),
        {},
        [usual(Run().create("pods", "p").create("services", "s", None)).end()],
    ),
    "a fault edited an object": Example(
        SKIPPED, for_a_time(hit(Run(), "drift", uid="x"), replicas=0).end()
    ),
    **{
        f"after {name}": Example(SKIPPED, for_a_time(hit(Run(), name), replicas=0).end())
        for name in ("upgrade", "hurry", "revert")
    },
}


def settles(size, final, **ending):
    run = step(Run().set_up().scale(size).ready(), "settle", lasts=30, **ending)
    return run.scale(final).end()


def resized_after_a_settle(size, **ending):
    run = step(Run().set_up().scale(size).ready(), "settle", lasts=30, **ending)
    return step(run, "patch").scale(3).end()


def settles_twice(size, image, **ending):
    run = step(usual().scale(size), "settle", lasts=30, **ending)
    return step(run.scale(2, image), "settle", lasts=30, **ending).scale(2).end()


def changed_set_up(value):
    run = foreign("configmaps", event="EXISTING")
    return usual(run.update("configmaps", "theirs", data={"a": value})).end()


def placed(number, status):
    """A pod and a node with addresses of their own. `status` says which one the Widget shows."""
    pod, host = f"10.1.0.{number}", f"10.2.0.{number}"
    run = Run().store(
        "nodes", obj("n", status={"addresses": [{"address": f"10.3.0.{number}"}]}), "ADDED"
    )
    run.store("pods", obj("p", status={"podIP": pod, "hostIP": host}), "ADDED")
    run.store("pods", obj("old", status={"podIP": f"10.4.0.{number}"}), "ADDED")
    run.store("pods", run.objects["pods", "old"], "DELETED")
    return run.set_up().ready(at=f"10.{status}.0.{number}").end()


def recovers(first, last, baseline):
    trial = Run().report(first).set_up().ready(says=last).end()
    return trial, {}, [Run().report(NOT_READY).set_up().ready(says=baseline).end()] * 2


SETTLED = [settles(2, 2)] * 2
UPSET = NOT_READY | {"reason": "Upset"}
SAME_END_STATE = {
    "it differs at a step, and then recovers": Example(
        BROKEN, settles(3, 2, unsettled=True), {}, SETTLED
    ),
    "at the last step it is where the baselines got after a pause": Example(
        HELD, settles(3, 3, unsettled=True), {}, [settles(2, 3)] * 2
    ),
    "at an earlier step it is already where the baselines end": Example(
        BROKEN, resized_after_a_settle(3, unsettled=True), {}, [resized_after_a_settle(2)] * 2
    ),
    "it stays where the baselines only paused": Example(
        BROKEN, settles(2, 2), {}, [settles(2, 3)] * 2
    ),
    "it differs at a step, and otherwise at the end": Example(
        BROKEN,
        step(usual().scale(3), "settle", lasts=30, unsettled=True).scale(3, "b:1").end(),
        {},
        SETTLED,
    ),
    "it differs at two steps": Example(
        BROKEN, settles_twice(3, "b:1", unsettled=True), {}, [settles_twice(2, "a:1")]
    ),
    "an object too many": Example(BROKEN, usual().create("configmaps", "b").end()),
    "a condition differs": Example(
        BROKEN, Run().set_up().ready(says=NOT_READY | {"message": "an error"}).end()
    ),
    "an item of a list differs": Example(
        BROKEN,
        Run().set_up().ready(zones=["a", "b"]).end(),
        {},
        [Run().set_up().ready(zones=["a", "c"]).end()],
    ),
    "an undone edit is kept in the spec": Example(UNKNOWN, undone(3).end()),
    "an undone edit leaves nothing": Example(HELD, undone(2).end()),
    "an undone edit gives it longer": Example(UNKNOWN, undone(2).scale(3).end(31.5)),
    "it changes what the set-up made": Example(BROKEN, changed_set_up("2")),
    "it leaves what a baseline changes": Example(BROKEN, usual().end(), {}, [changed_set_up("2")]),
    "it writes what the set-up made, to no effect": Example(HELD, changed_set_up("1")),
    "a database is missing": Example(BROKEN, usual().end(), {}, [databases("a").end()]),
    "a pod's address": Example(HELD, placed(1, 1), {}, [placed(2, 1)] * 2),
    "a deleted pod's address": Example(BROKEN, placed(1, 4), {}, [placed(2, 1)] * 2),
    "a node's address": Example(HELD, placed(1, 2), {}, [placed(2, 3)] * 2),
    "a reason after trouble": Example(
        BROKEN, *recovers(UPSET, {"reason": "UsingFallback"}, {"reason": "Done"})
    ),
    "a reason after the usual wait": Example(
        BROKEN, *recovers(NOT_READY, {"reason": "Back"}, {"reason": "Done"})
    ),
    "an error after trouble": Example(
        BROKEN, *recovers(UPSET, {"reason": "Failed"}, {"reason": "Done"})
    ),
    "a condition that turned": Example(
        HELD,
        Run()
        .fail()
        .report({"type": "Odd", "status": "True"})
        .set_up()
        .ready({"type": "Odd", "status": "False"})
        .end(),
    ),
    "a good condition that no baseline has": Example(
        BROKEN, Run().set_up().ready({"type": "Synced", "status": "True"}).end()
    ),
    "a condition that stays": Example(
        BROKEN, Run().set_up().ready({"type": "Odd", "status": "False"}).end()
    ),
    "it counts retries": Example(HELD, Run().set_up().ready(retries=2).end()),
    "the workload stopped": Example(SKIPPED, stuck_run().end()),
    "it was cut short": Example(UNKNOWN, cut(usual())),
}
