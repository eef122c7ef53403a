"""Examples for the contracts on how the target behaves, apart from what it stores."""

from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.history.logs import TRACEBACK

from examples.common import (
    BROKEN,
    HELD,
    LEASES,
    SKIPPED,
    UNKNOWN,
    Example,
    cut,
    hit,
    later,
    step,
    undone,
    usual,
)
from stories import DIGEST, WIDGETS, Run, obj
from support import Story


def retrying(times=150, every=0.02, *, verb="get", names=("a",), status=500, run=None, **keys):
    run = run or Run().fail()
    for number in range(times):
        run.ask(verb, "pods", names[number % len(names)], status=status, pause=every, **keys)
        if verb == "watch":
            run.add(r.Hit(fault="f", id=run.story.records[-1].id), 0)
    return run


def collected(count):
    """After each so many tries, a Secret is made for a Widget that is gone, and is collected."""
    run = Run().store(WIDGETS, obj("gone"), "DELETED").fail()
    for name in map(str, range(12)):
        retrying(count, 0.01, run=run).create("secrets", name, "gone")
        run.store("secrets", run.objects["secrets", name], "DELETED")
    return run.end()


def touched():
    run = retrying(status=200)
    asked = [record for record in run.story.records if isinstance(record, r.Request)]
    run.story.add(*(r.Hit(t=request.t, fault="f", id=request.id) for request in asked[2:]))
    return run.end()


def alternating():
    run = Run().fail()
    for status in (500, 200) * 100:
        run.ask("get", "pods", "a", status=status, pause=0.02)
    return run.end()


def answered_after(seconds, run):
    for reply in [record for record in run.story.records if isinstance(record, r.Reply)][1:]:
        reply.t += seconds
    return run.end()


def refused_at_most(times):
    run = Run().fail(10, 0.25)
    next(record for record in run.story.records if isinstance(record, r.Armed)).most_hits = times
    return answered_after(0.24, run.add(r.Starved(since=0)))


def starved(run, since, until):
    run.story.add(r.Starved(t=until, since=since))
    return run.end()


def reconciling(reads, pause, then=0):
    """Each request takes it 47 ms to send, as on a busy machine."""
    run = Run().fail()
    for _ in range(12):
        for number, name in enumerate(reads):
            run.ask("get", "secrets", name, pause=3 / 64 if number else pause)
        run.ask("update", "pods", "a", status=500, pause=3 / 64)
    return (run.ask("update", "pods", "a", status=500, pause=then) if then else run).end()


def throttled(every, asked=2):
    return retrying(12, every, status=429, said={"retry_after": asked}).end()


def in_batches():
    run = Run().fail()
    for _ in range(8):
        retrying(2, 0.001, run=retrying(1, 0.5, run=run))
    return run.end()


def generating(stems):
    run = Run().fail()
    for number in range(150):
        body = {"metadata": {"generateName": f"{number % stems}-"}}
        run.ask("create", "pods", status=400, pause=0.02, body=body)
    return run.end()


BACKS_OFF = {
    "a loop that the garbage collector sets off": Example(HELD, collected(1), {"per_second": 1}),
    "a loop with few objects that came too late": Example(BROKEN, collected(3), {"per_second": 1}),
    "no fault": Example(SKIPPED, usual().end()),
    "a read in a loop": Example(BROKEN, retrying(status=0).end()),
    "ten a second": Example(HELD, retrying(30, 0.1).end()),
    "ten a second, when starved": Example(UNKNOWN, starved(retrying(30, 0.1), 2, 3)),
    "ten a second, starved before": Example(HELD, starved(retrying(30, 0.1), 0, 1)),
    "ten a second, starved afterwards": Example(HELD, starved(retrying(30, 0.1), 5, 6)),
    "four a second, when starved": Example(HELD, starved(retrying(12, 0.25), 2, 3)),
    "ten a second, with slow replies": Example(BROKEN, answered_after(0.04, retrying(30, 0.1))),
    "ten a second, with quick replies": Example(HELD, answered_after(0.02, retrying(30, 0.1))),
    "four a second, and never a pause": Example(BROKEN, answered_after(0.24, retrying(12, 0.25))),
    "a slow reconcile, and never a pause": Example(BROKEN, reconciling("abcd", 3 / 64)),
    "a slow start of a back-off": Example(HELD, reconciling("abcd", 3 / 64, then=2)),
    "a slow reconcile, and a pause": Example(HELD, reconciling("abcd", 0.3)),
    "a pause, beside a busy poller": Example(HELD, reconciling("aaaaaa", 0.05)),
    "it ignores Retry-After": Example(BROKEN, throttled(0.25)),
    "it waits for a good part of Retry-After": Example(HELD, throttled(0.5)),
    "a loop, though starved": Example(BROKEN, starved(retrying(), 2, 3)),
    "each try succeeds, though a fault touches it": Example(HELD, touched()),
    "every other try succeeds": Example(HELD, alternating()),
    "two short loops, with a pause between them": Example(
        HELD, retrying(90, run=step(retrying(90), "pause", lasts=1.5)).end()
    ),
    "two loops at once": Example(BROKEN, retrying(300, 0.01, names="ab").end()),
    "each try waits for a time-out": Example(HELD, answered_after(0.99, retrying(9, 1))),
    "a loop, and one late try": Example(BROKEN, retrying(1, 2, run=retrying()).end()),
    "a few tries with no pause": Example(HELD, answered_after(0.24, retrying(10, 0.25))),
    "a few tries with no pause, when starved": Example(
        UNKNOWN, answered_after(0.24, retrying(10, 0.25).add(r.Starved(since=0)))
    ),
    "a few tries are all that its fault allows, when starved": Example(HELD, refused_at_most(11)),
    "its fault would allow more tries, when starved": Example(UNKNOWN, refused_at_most(12)),
    "a short loop": Example(HELD, retrying(90).end()),
    "a watch that is cut again and again": Example(
        BROKEN, retrying(verb="watch", status=200).end()
    ),
    "an absent object": Example(BROKEN, retrying(status=404).end()),
    "an absent object, as in a baseline": Example(
        HELD, retrying(status=404).end(), {}, [retrying(20, status=404, run=Run()).end()]
    ),
    "it ignores a long Retry-After": Example(BROKEN, throttled(1.5, 10)),
    "three at a time, with a pause": Example(HELD, in_batches()),
    "a dry run": Example(HELD, retrying(verb="update", dry_run=True).end()),
    "ten objects in turn": Example(HELD, retrying(names="abcdefghij").end()),
    "one generated name": Example(BROKEN, generating(1)),
    "ten generated names": Example(HELD, generating(10)),
}


def busy(*requests, every=0.25, seconds=50, run=None):
    run = run or usual()
    began = run.now
    for _ in range(int(seconds / every)):
        for verb, resource in requests:
            run.ask(verb, resource, pause=every / len(requests))
    run.now = began
    return run.end()


def watching(*views, closed=0, first=""):
    run = Run()
    for number, view in enumerate(views):
        run.ask("watch", WIDGETS, view=view, said={"stays_open": True})
        if number < closed:
            run.add(r.WatchEnd(id=run.story.records[-1].id))
        if first and not number:
            hit(run, first)
    return usual(run).end()


LISTS, WRITES = ("list", "pods"), ("update", "pods")
QUIESCES = {
    "a crash loop": Example(BROKEN, usual().exit(5).exit(6).exit(7).end()),
    "a crash loop from the first": Example(BROKEN, Run().exit(5).exit(6).exit(7).end()),
    "it stays down": Example(
        BROKEN, usual().add(r.Lifecycle(component="c", event="exited", code=5)).end(70)
    ),
    "two reads go on": Example(BROKEN, busy(LISTS, ("list", "secrets"))),
    "writes and reads go on": Example(BROKEN, busy(LISTS, WRITES)),
    "it reads its Lease": Example(HELD, busy(("get", LEASES))),
    "it polls as one baseline does": Example(HELD, busy(LISTS), {}, [busy(LISTS), usual().end()]),
    "it polls three times as often": Example(
        BROKEN, busy(LISTS, every=0.125), {}, [busy(LISTS, every=0.375)]
    ),
    "it writes for as long as a baseline": Example(
        BROKEN, busy(WRITES), {}, [busy(WRITES, seconds=20)]
    ),
    "a baseline polls": Example(UNKNOWN, busy(LISTS), {}, []),
    "after an undone edit": Example(BROKEN, busy(WRITES, run=undone(2))),
    "watches pile up": Example(BROKEN, watching("", "", "")),
    "it closes each old watch": Example(HELD, watching("", "", "", closed=2)),
    "its watches have different selectors": Example(HELD, watching("a=1", "a=2")),
    "a baseline has as many watches": Example(HELD, watching("", ""), {}, [watching("", "")]),
    "more watches than a baseline": Example(BROKEN, watching("", "", ""), {}, [watching("", "")]),
    "it replaces a silenced watch": Example(HELD, watching("", "", first="watch-silent")),
    "it piles watches on a silenced one": Example(
        BROKEN, watching("", "", "", first="watch-silent")
    ),
    "it never came to rest": Example(SKIPPED, cut(usual())),
}


def event(run, name, pause=0.125, **keys):
    return run.add(r.Lifecycle(component="c", event=name, **keys), pause)


def leader(*statuses):
    run = Run().fail()
    for status in statuses or (201,):
        run.ask("update", LEASES, "lock", status=status, pause=2)
    return run


def panic(at, component="c", said="panic: no server"):
    return r.Panic(component=component, happened=at, message=said)


def refused(verb, resource, run=None, **keys):
    return hit((run or Run()).ask(verb, resource, status=500, **keys), "error")


def frozen(seconds):
    return hit(leader().ask("get", "pods"), "freeze", "crash", lasts=seconds)


def in_an_outage(lease):
    run = Run().ask("update", LEASES, "lock", body={"spec": {"leaseDurationSeconds": lease}})
    return hit(run.ask("get", "pods"), "outage", "latency", lasting=True)


def exits(run, after=0.125):
    event(run, "exited", after, code=1, message="one\ntwo\nits last line\n")
    return usual(event(run, "started")).end()


def exits_at_its_start():
    story = Story().add(r.Lifecycle(t=1, component="c", event="exited", code=1))
    story.records[1].t = 2
    return story.until(9, rest=3)


def panics_before_the_work(run, said="panic: no key"):
    exited = event(run, "exited", code=2)
    records = later(exited, panic(run.now, said=said)).end().records
    early = [record for record in records if not isinstance(record, r.Phase | r.Step | r.StepEnd)]
    phases = [r.Phase(t=20, name="work"), r.Phase(t=30, name="end")]
    return History([*early, *phases, *run.after])


STAYS_UP = {
    "it panics and goes on": Example(BROKEN, later(usual(), panic(1), panic(1, "other")).end()),
    "a panic ends it": Example(BROKEN, exits(later(leader(), panic(10)), 8)),
    "a panic long before": Example(BROKEN, exits(later(Run(), panic(1)), 8)),
    "it will not start without its server": Example(HELD, exits_at_its_start()),
    "it exits with a long line": Example(BROKEN, usual(Run().exit(3, "long " * 90)).end()),
    "it panics with a long line": Example(
        BROKEN, later(usual(), r.Panic(component="c", happened=1, message="long " * 90)).end()
    ),
    "it dies of an exception, as a baseline exits": Example(
        BROKEN, usual(Run().exit(1, TRACEBACK)).end(), {}, [exits(Run())]
    ),
    "it exits, and something else kills it": Example(BROKEN, usual(Run().exit(3).exit(137)).end()),
    "a fault's signal kills it": Example(HELD, usual(event(Run(), "SIGKILL").exit(-9)).end()),
    "it says nothing": Example(BROKEN, usual(Run().exit(3)).end()),
    "it exits as one baseline does": Example(HELD, exits(Run()), {}, [exits(Run()), usual().end()]),
    "a fault asked it to": Example(HELD, exits(event(Run(), "SIGTERM"))),
    "a fault asked it once": Example(BROKEN, exits(event(Run(), "SIGTERM").exit(0))),
    "something else kills it": Example(UNKNOWN, usual(Run().fail().exit(137)).end()),
    "something else kills it after a crash fault": Example(
        UNKNOWN, usual(event(hit(Run(), "crash", "crash"), "SIGKILL").exit(137).exit(137)).end()
    ),
    "its first list is refused": Example(HELD, exits(refused("list", "pods"))),
    "its discovery is refused": Example(HELD, exits(refused("get", "", path="/apis"))),
    "it panics on purpose at a refused first list": Example(
        HELD, exits(later(refused("list", "pods"), panic(1)))
    ),
    "it crashes at a refused first list": Example(
        BROKEN, exits(later(refused("list", "pods"), panic(1, said="panic: runtime error: nil")))
    ),
    "it panics on purpose when it cannot store its key": Example(
        HELD, panics_before_the_work(refused("create", "secrets"))
    ),
    "it crashes when it cannot store its key": Example(
        BROKEN, panics_before_the_work(refused("create", "secrets"), "panic: runtime error: nil")
    ),
    "it gets past a refusal at its start, and then panics": Example(
        BROKEN, panics_before_the_work(refused("create", "secrets").ask("get", "pods"))
    ),
    "a later list is refused": Example(
        BROKEN, exits(refused("list", "pods", Run().ask("list", "pods")))
    ),
    "a first list is refused in the middle of its work": Example(
        BROKEN, exits(refused("list", "pods", Run().set_up()))
    ),
    "a get is refused": Example(BROKEN, exits(refused("get", "pods"))),
    "a fault hit the other half of its lock": Example(
        HELD, exits(hit(leader().ask("get", LEASES, "other", status=500), "error"))
    ),
    "an outage outlasts a short lease": Example(HELD, exits(in_an_outage(4), 3)),
    "it raises when its lease is lost": Example(HELD, exits(later(in_an_outage(4), panic(4)), 3)),
    "it gives up early in a long lease": Example(BROKEN, exits(in_an_outage(60), 3)),
    "it could not renew in time": Example(BROKEN, exits(leader(200, 200, 200, 409), 6)),
    "it has just renewed": Example(BROKEN, exits(leader())),
    "a leader was frozen": Example(HELD, exits(frozen(6))),
    "a leader was frozen for a moment": Example(BROKEN, exits(frozen(1))),
    "latency cost it the lock": Example(
        HELD, exits(hit(leader().ask("get", "pods"), "latency", "latency", lasts=6))
    ),
    "a short latency": Example(
        BROKEN, exits(hit(leader().ask("get", "pods"), "latency", "latency", lasts=2), 6)
    ),
    "errors that spared its lock": Example(
        BROKEN, exits(hit(leader().ask("get", "pods"), "error", lasts=6))
    ),
}


def publishing(body, resource=WIDGETS, run=None, **keys):
    value = r.SecretValue(digest=DIGEST, namespace="trial-0", name="one-login", key="password")
    return later(usual(run), value).ask("patch", resource, "one", body=body, **keys)


def as_patch(path):
    return ["junk", {"op": "add", "path": path, "value": DIGEST}]


def given(**fields):
    return (
        Run().store("pods", obj("theirs", **fields), "ADDED").store("pods", obj("other"), "ADDED")
    )


TOO_SHORT = r.SecretValue(digest="", namespace="trial-0", name="db", key="password")
IN_STATUS = {"status": {"dsn": f"admin:{DIGEST}@db"}}
HIDES_SECRETS = {
    "in a status and in an Event": Example(BROKEN, publishing(IN_STATUS).tell("password").end()),
    "in a JSON patch": Example(BROKEN, publishing(as_patch("/status/dsn")).end()),
    "in a patch of a spec": Example(HELD, publishing(as_patch("/spec/dsn")).end()),
    "a password from a URL": Example(BROKEN, usual().tell("host", is_a_part=True).end()),
    "Vault's secret_id": Example(BROKEN, usual().tell("secret_id").end()),
    "a user's name": Example(HELD, usual().tell("username").end()),
    "a password that is too short to know": Example(SKIPPED, later(usual(), TOO_SHORT).end()),
    "a leak beside one": Example(BROKEN, later(usual(), TOO_SHORT).tell("token").end()),
    "in a dry run": Example(HELD, publishing(IN_STATUS, dry_run=True).end()),
    "it is in the user's spec": Example(
        SKIPPED, publishing(IN_STATUS, run=given(spec={"user": DIGEST})).end()
    ),
    "it is in the user's label": Example(
        SKIPPED, publishing(IN_STATUS, run=given(meta={"labels": {"a": DIGEST}})).end()
    ),
    **{
        f"it is in the label of one of the {resource}": Example(
            BROKEN,
            publishing(
                IN_STATUS,
                run=Run().store(resource, obj("x", meta={"labels": {"a": DIGEST}}), "ADDED"),
            ).end(),
        )
        for resource in ("secrets", "events")
    },
    "it is part of a name": Example(
        SKIPPED, publishing(IN_STATUS, path=f"/widgets/{DIGEST}").end()
    ),
    "it put it in a spec of its own too": Example(
        BROKEN, publishing(IN_STATUS, run=Run().create("pods", "p", spec={"user": DIGEST})).end()
    ),
}


def silenced(timeout, inject="watch-silent"):
    run = hit(usual().ask("watch", WIDGETS, timeout=timeout), inject)
    return run.probe(hears=False).end()


def watching_late(run=None):
    return usual((run or Run()).create("pods", "first").ask("watch", "secrets"))


def watching_once_told():
    """It starts a cache in its first reconcile, before it has written anything."""
    told = r.Delivery(id=0, happened=0, event="ADDED", name="one")
    return usual(Run().add(told).ask("watch", "secrets"))


def watching_before_it_is_told():
    told = r.Delivery(id=0, happened=0, event="ADDED", name="one")
    return usual(Run().ask("watch", "secrets").add(told))


def on_secrets(run, *, hears):
    asked = [record for record in run.story.records if isinstance(record, r.Request)]
    watch = next(
        request.id for request in asked if (request.verb, request.key) == ("watch", "secrets")
    )
    later(
        run, r.Probe(action="annotate", resource="secrets", namespace="trial-0", name="s", began=0)
    )
    return later(run, *[r.Delivery(id=watch, happened=0, event="MODIFIED", name="s")] * hears).end()


def webhook_gone():
    run = usual().probe()
    run.after[0].refusal = "failed calling webhook: connection refused"
    return run.end()


LAZY = [on_secrets(watching_late(), hears=True)]
LISTING = r.Request(id=-2, verb="list", group="example.test", resource="widgets")
ABOUT_THE_COPY = r.Request(id=-3, verb="create", body={"owner": "probe"})
ANOTHER = r.Delivery(id=0, happened=0, event="MODIFIED", name="another")
TOLD = r.Delivery(id=-9, happened=0, event="ADDED", name="probe")
WATCHING = r.Request(id=-4, verb="watch", group="example.test", resource="widgets")
KEEPS_LISTENING = {
    "it lists only since it was told of something else": Example(
        BROKEN, later(usual().probe(hears=False), TOLD, LISTING, ABOUT_THE_COPY).end()
    ),
    "it lists then, to watch again": Example(
        HELD, later(usual().probe(hears=False), TOLD, LISTING, WATCHING, ABOUT_THE_COPY).end()
    ),
    "it does not act": Example(BROKEN, usual().probe(acts=False).end()),
    "it hears only of another": Example(BROKEN, later(usual().probe(hears=False), ANOTHER).end()),
    "it lists, and makes a child": Example(
        HELD, later(usual().probe(hears=False), LISTING, ABOUT_THE_COPY).end()
    ),
    "a silent watch that will time out": Example(SKIPPED, silenced(300)),
    "a silent watch with no time-out": Example(BROKEN, silenced(0)),
    "a watch that was cut": Example(BROKEN, silenced(300, "watch-cut")),
    "a new process needs no such watch yet": Example(
        SKIPPED, on_secrets(watching_late().exit(-9), hears=False), {}, LAZY
    ),
    "nor one that it opened as it was told of its work": Example(
        SKIPPED,
        on_secrets(watching_once_told().exit(-9), hears=False),
        {},
        [on_secrets(watching_once_told(), hears=True)],
    ),
    "but it needs one that it opened before that": Example(
        BROKEN,
        on_secrets(watching_before_it_is_told().exit(-9), hears=False),
        {},
        [on_secrets(watching_before_it_is_told(), hears=True)],
    ),
    "a new process has asked": Example(
        BROKEN, on_secrets(watching_late().exit(-9).ask("list", "secrets"), hears=False), {}, LAZY
    ),
    "a new version needs no such watch yet": Example(
        SKIPPED, on_secrets(event(watching_late(), "replaced"), hears=False), {}, LAZY
    ),
    "a new process has a watch": Example(
        BROKEN, on_secrets(watching_late().exit(-9).ask("watch", "secrets"), hears=False), {}, LAZY
    ),
    "a process that only started is deaf": Example(
        BROKEN, on_secrets(event(watching_late(), "ready"), hears=False), {}, LAZY
    ),
    "a new process, and a baseline that wrote nothing": Example(
        BROKEN, usual().exit(-9).probe(hears=False).end(), {}, [Run().probe().end()]
    ),
    "a new process is deaf to what it always watches": Example(
        BROKEN,
        usual().exit(-9).probe(hears=False).end(),
        {},
        [usual().ask("get", WIDGETS, "one").probe().end()],
    ),
    "it only watches the copy": Example(
        BROKEN, later(usual().probe(acts=False), r.Request(id=-4, verb="watch", name="probe")).end()
    ),
    "its file lacks its end": Example(UNKNOWN, History(usual().end().records, lacks_its_end=True)),
    "the same process is deaf": Example(BROKEN, on_secrets(watching_late(), hears=False), {}, LAZY),
    "it makes some other request": Example(
        BROKEN, later(usual().probe(acts=False), r.Request(id=-4, verb="get", name="x")).end()
    ),
    "it lists another resource": Example(
        BROKEN,
        later(usual().probe(hears=False), r.Request(id=-4, verb="list", resource="pods")).end(),
    ),
    "its webhook refuses the probe": Example(BROKEN, webhook_gone()),
    "it is ignored": Example(HELD, usual().probe(hears=False).end(), {"ignore": "widgets"}),
    "the probe met trouble": Example(UNKNOWN, later(usual(), r.Trouble(message="no disk")).end()),
}
