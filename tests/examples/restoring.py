"""Examples for `restores`."""

from reconverge.history import records as r

from examples.common import BROKEN, HELD, SERVERS, SKIPPED, UNKNOWN, Example, usual

EDIT = {"spec": {"replicas": 9}}


def damaged(run, patch=None):
    verb, standing = "patch" if patch else "delete", run.objects[SERVERS, "one-server"]
    run.add(r.UserWrite(verb=verb, resource=SERVERS, namespace="trial-0", name="one-server"))
    run.store(SERVERS, standing | (patch or {}), "MODIFIED" if patch else "DELETED")
    return run.add(r.Hit(fault="tamper", id=0))


def tampered(patch=None):
    spec = {"object": "deployments/one-*"} | ({"with": patch} if patch else {})
    text = f"deployments/one-* {'edited' if patch else 'deleted'}"
    run = usual().add(
        r.Armed(fault="tamper", family="drift", text=text, spec=spec, effect="tampers")
    )
    return damaged(run.add(r.Switch(fault="tamper", on=True)), patch)


def made_again(run):
    return run.create(SERVERS, "one-server", spec={"replicas": 2})


def deleted_twice():
    return damaged(made_again(tampered().exit(-9)))


def told(run):
    watch = run.ask("watch", SERVERS).story.records[-1].id
    return run.add(r.Delivery(id=watch, happened=0, event="DELETED", name="one-server"))


RESTORES = {
    "nobody tampers": Example(SKIPPED, usual().end()),
    "it is made again": Example(HELD, made_again(tampered()).end()),
    "the edit is taken back": Example(HELD, tampered(EDIT).scale(2).end()),
    "a restart does not bring it back either": Example(SKIPPED, tampered().exit(-9).end()),
    "only a restart brings it back": Example(BROKEN, deleted_twice().end()),
    "its watch is told, and queues nothing": Example(BROKEN, told(deleted_twice()).end()),
    "it is slow to come back": Example(HELD, made_again(deleted_twice()).end()),
    "it may yet come back": Example(UNKNOWN, deleted_twice().end(20)),
    "that is declared": Example(HELD, deleted_twice().end(), {"ignore": "deployments"}),
    "another kind is declared": Example(BROKEN, deleted_twice().end(), {"ignore": "secrets"}),
    "only a restart takes the edit back": Example(
        BROKEN, damaged(tampered(EDIT).exit(-9).scale(2), EDIT).end()
    ),
    "a write that keeps the edit does not restore it": Example(
        BROKEN, damaged(tampered(EDIT).exit(-9).scale(2), EDIT).scale(9, "a:2").end()
    ),
}
