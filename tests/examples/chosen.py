"""Examples for the contracts that a user has to choose."""

from reconverge.history import records as r
from reconverge.history.history import History

from examples.common import BROKEN, HELD, NOT_READY, SKIPPED, UNKNOWN, Example, edited, hit, usual
from stories import ONE, WIDGETS, Run, deposed, making, obj, stuck_run
from support import Story


def blocked(run=None):
    return hit((run or Run()).ask("create", "pods"), "error", lasting=True)


def failing_after(run):
    for _ in range(5):
        run.ask("update", WIDGETS, "one", status=500, pause=0.5)
    return run


def failing_twice(exits):
    run = Run().fail(3).add(r.Lifecycle(component=exits, event="exited"))
    for _ in range(3):
        run.ask("create", "secrets", "one-login", status=500, pause=0.5)
    return run


DOWN = ONE | {"for": "condition=Ready=False"}
REPORTS_TROUBLE = {
    "a write keeps failing": Example(BROKEN, usual(Run().fail(6)).end(), DOWN),
    "a write keeps failing as another component restarts": Example(
        BROKEN, usual(failing_twice(exits="other")).end(), DOWN
    ),
    "a write fails in each of two lives": Example(
        HELD, usual(failing_twice(exits="c")).end(), DOWN
    ),
    "it has failed long enough under a lasting fault": Example(
        BROKEN, blocked().fail(6).end(), DOWN
    ),
    "silent under a lasting fault": Example(BROKEN, blocked(Run().fail()).end(), DOWN),
    "it may yet say so": Example(UNKNOWN, blocked().end(31), DOWN),
    "it says so": Example(HELD, blocked().report(NOT_READY).end(), DOWN),
    "it could not say so": Example(
        UNKNOWN, hit(Run().ask("update", WIDGETS, "one"), "error", lasting=True).end(), DOWN
    ),
    "it does not clear": Example(
        BROKEN,
        usual().report(NOT_READY | {"type": "Other"}, NOT_READY | {"reason": "Own"}).end(),
        DOWN,
    ),
    "the first write that fails was its report": Example(
        HELD,
        usual(failing_after(hit(Run().ask("update", WIDGETS, "one", status=500), "e"))).end(),
        DOWN,
    ),
    "a report was refused just before": Example(
        BROKEN, usual(hit(Run().ask("update", WIDGETS, "one", status=500), "e").fail(6)).end(), DOWN
    ),
    "three failures take just long enough": Example(
        BROKEN, usual(Run().fail(3, 1.125)).end(), DOWN
    ),
    "it may yet clear": Example(UNKNOWN, usual().report(NOT_READY).end(5), DOWN),
    "the workload stopped": Example(SKIPPED, stuck_run(Run().report(NOT_READY)).end(5), DOWN),
}


def taken(run):
    return run.store("secrets", run.objects["secrets", "one-login"], "DELETED")


LOGIN = {"of": "secrets/one-login"}
RECREATES = {
    "a misspelt name": Example(UNKNOWN, usual().end(), {"of": "secrets/one-logon"}),
    "a name unlike any": Example(UNKNOWN, usual().end(), {"of": "secrets/" + "z" * 40}),
    "nobody deletes it": Example(SKIPPED, usual().end(), LOGIN),
    "it writes others instead": Example(
        BROKEN, taken(usual()).create("secrets", "b").scale(1).scale(2).end(), LOGIN
    ),
    "it writes two others": Example(
        BROKEN, taken(usual()).create("secrets", "b").create("secrets", "c").end(), LOGIN
    ),
    "it writes nothing more": Example(BROKEN, taken(usual()).end(), LOGIN),
    "it goes at once": Example(
        BROKEN,
        making(obj("a"), at=0.25)
        .change(0.5, obj("a"), "DELETED", "configmaps")
        .write(0.75, group="", resource="configmaps")
        .until(50, rest=2),
        {"of": "configmaps"},
    ),
    "it may yet come back": Example(UNKNOWN, taken(usual()).end(5), LOGIN),
    "the workload stopped": Example(SKIPPED, taken(stuck_run(Run().set_up())).end(5), LOGIN),
}


def numbers(*values, end=50):
    story = making(obj("a", data={"n": values[0]}))
    for at, value in enumerate(values[1:], start=2):
        story.change(at, obj("a", data={"n": value}), resource="configmaps")
    return story.until(end, rest=10)


def heard_out_of_order():
    story = Story()
    for at, (version, n) in enumerate([(1, 1), (10, 9), (9, 1)], start=1):
        story.change(
            at,
            obj("a", meta={"resourceVersion": str(version)}, data={"n": n}),
            resource="configmaps",
        )
    return story.until(50, rest=10)


def from_before(*values):
    story = Story()
    for number, value in enumerate(values):
        story.change(1, obj(f"c{number}", data={"n": value}), "EXISTING", "configmaps")
    return story.until(50, rest=10)


SMALL = "configmaps.map(c, c.data.n).sum() < 5"
ALWAYS, IN_THE_END = ({"of": "configmaps", key: SMALL} for key in ("always", "in_the_end"))
EXPRESSION = {
    "not always": Example(BROKEN, numbers(1, 9, 1), ALWAYS),
    "with a message": Example(BROKEN, numbers(9), ALWAYS | {"message": "too many"}),
    "not in the end": Example(BROKEN, numbers(1, 9), IN_THE_END),
    "not yet": Example(UNKNOWN, numbers(1, 9, end=20), IN_THE_END),
    "in the end": Example(HELD, numbers(9, 1), IN_THE_END),
    "by the order of storing": Example(BROKEN, heard_out_of_order(), ALWAYS),
    "what was there is one state": Example(HELD, from_before(9, -8), ALWAYS),
    "a deleted object counts no more": Example(
        HELD,
        making(obj("a", data={"n": 3}))
        .change(2, obj("a", data={"n": 3}), "DELETED", "configmaps")
        .change(3, obj("b", data={"n": 3}), "ADDED", "configmaps")
        .until(50, rest=10),
        ALWAYS,
    ),
    "no such objects": Example(UNKNOWN, usual().end(), ALWAYS | {"of": ["configmaps", "pods"]}),
    "none is left": Example(
        BROKEN,
        usual().end(),
        {"of": "configmaps", "in_the_end": "configmaps.size() > 0"},
        [numbers(1)],
    ),
    "the workload stopped": Example(
        SKIPPED, stuck_run(Run().create("configmaps", "a")).end(), IN_THE_END
    ),
}


def failing(at, **keys):
    return Story().widget(1, True).widget(at, False, **keys)


def dropping():
    story = Story().widget(1, True, held="theirs").write(2).widget(3, True)
    story.records[-2].uid, story.records[-2].resource_version = "u1", "5"
    return story


DUE = DOWN | {"deadline": 10}
FAILS_BY = {
    "it never fails": Example(
        BROKEN, Story().widget(1, True).widget(2, True).until(70, rest=4), DUE
    ),
    "it fails too soon": Example(BROKEN, failing(2, note="zu früh").until(70, rest=4), DUE),
    "it fails on time": Example(HELD, failing(11).until(70, rest=4), DUE),
    "it does not say why": Example(BROKEN, failing(11).until(70, rest=4), DUE | {"saying": "Late"}),
    "it may yet say why": Example(UNKNOWN, failing(11).until(20, rest=4), DUE | {"saying": "Late"}),
    "its object never comes": Example(
        BROKEN,
        Story().change(1, obj("j"), "ADDED", "jobs").until(70, rest=4),
        DUE | {"since": {"wait": "jobs", "for": "create", "namespace": "trial-0"}},
    ),
    "the work never began": Example(BROKEN, Story().until(70, rest=4), DUE),
}


def with_a_standby(last_write):
    started = (r.Lifecycle(component="widgets", instance=n, event="started") for n in (0, 1))
    return deposed(last_write).add(*started).fault([1], 3)


WIDGET = {"group": "example.test", "resource": "widgets", "namespace": "trial-0", "name": "one"}
EACH = {"of": WIDGETS, "namespace": "trial-0"}
RISES = EACH | {"field": ".status.n"}
FALLEN = {"n": 1, "conditions": [NOT_READY]}
EXAMPLES = {
    "reports-trouble": REPORTS_TROUBLE,
    "recreates": RECREATES,
    "expression": EXPRESSION,
    "fails-by": FAILS_BY,
    "leaves-alone": {
        "it writes": Example(BROKEN, Story().widget(1, True).write(2).until(9, rest=4), ONE),
        "it drops a value": Example(
            BROKEN, dropping().until(9, rest=4), ONE | {"field": ".status.held"}
        ),
        "it drops one value after another": Example(
            BROKEN,
            Run().report(held="a").report(held="b").report(held="c").end(),
            ONE | {"field": ".status.held"},
        ),
        "a misspelt field": Example(
            UNKNOWN, dropping().until(9, rest=4), ONE | {"field": ".status.hold"}
        ),
    },
    "monotonic": {
        "two objects fall": Example(
            BROKEN,
            Run()
            .report(n=2)
            .update(WIDGETS, "one", status=FALLEN)
            .store(WIDGETS, obj("two", status={"n": 2}), "ADDED")
            .store(WIDGETS, obj("two", status=FALLEN), "MODIFIED")
            .end(),
            RISES,
        ),
        "it tries to lower it": Example(
            BROKEN,
            Run()
            .report(n=2)
            .ask("update", WIDGETS, "one", status=422, body={"status": FALLEN})
            .end(),
            RISES,
        ),
        "a write that gets no reply": Example(
            BROKEN,
            Run()
            .report(n=2)
            .add(
                r.Request(
                    id=99,
                    verb="patch",
                    **WIDGET,
                    body={"metadata": {"resourceVersion": ""}, "status": {"n": 1}},
                )
            )
            .end(),
            RISES,
        ),
        "it tries to lower a field of the spec": Example(
            BROKEN,
            Run().ask("patch", WIDGETS, "one", status=422, body={"spec": {"size": 1}}).end(),
            RISES | {"field": ".spec.size"},
        ),
        "a patch without a path": Example(
            HELD,
            Run().report(n=2).ask("patch", WIDGETS, "one", status=422, body=[{"op": "add"}]).end(),
            RISES,
        ),
        "text that is empty for a time": Example(
            HELD, Run().report(n="").report(n="1").report(n="").end(), RISES
        ),
        "it rises": Example(HELD, Run().report(n=1).report(n=2).end(), RISES),
    },
    "ex-leader-stops": {
        "it may yet stop": Example(UNKNOWN, with_a_standby(2.5).until(9, rest=4)),
        "the new leader exits": Example(
            BROKEN,
            with_a_standby(30)
            .add(r.Lifecycle(t=5, component="widgets", instance=1, event="exited"))
            .until(70, rest=4),
        ),
        "it writes when it is probed": Example(
            BROKEN,
            History([*with_a_standby(2.5).until(29, rest=4).records, deposed(30).records[-2]]),
        ),
        "the ex-leader exits": Example(
            HELD,
            with_a_standby(2.5)
            .add(r.Lifecycle(t=5, component="widgets", event="exited"))
            .until(9, rest=4),
        ),
        "nobody is deposed": Example(SKIPPED, usual().end()),
        "it writes on": Example(BROKEN, deposed(30).write(31).fault([1], 3).until(70, rest=4)),
    },
    "never": {
        "with its reason": Example(
            BROKEN,
            Run().report(NOT_READY | {"type": "Other", "reason": "Upset"}, NOT_READY).end(),
            DOWN,
        ),
        "two objects": Example(
            BROKEN, edited().store(WIDGETS, obj("two"), "ADDED").end(), EACH | {"for": "create"}
        ),
    },
}
