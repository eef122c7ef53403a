"""Examples for `converges`."""

from reconverge.history import records as r
from reconverge.kube.expectation import Expectation

from examples.common import (
    BROKEN,
    HELD,
    NOT_READY,
    SKIPPED,
    UNKNOWN,
    Example,
    edited,
    hit,
    step,
    usual,
)
from stories import READY, WIDGETS, Run, obj, stuck_run
from support import Story


def told(run):
    version = str(run.version)
    return run.add(
        r.Delivery(id=0, happened=0, event="MODIFIED", name="one", resource_version=version)
    )


def command(outcome="done", run=None):
    return step(
        usual(run),
        "run",
        outcome,
        message=("exit 1:\nfirst\nsecond\n  last" if outcome != "done" else ""),
    )


def unwatched():
    run = Run()
    run.story.records = [
        record for record in run.story.records if not isinstance(record, r.Request)
    ]
    return run


def there_already(*writes):
    story = Story().widget(0.1, True, "EXISTING")
    for t, resource in writes:
        story.write(t, resource=resource)
    return story.wait(2, 2.5).until(9, rest=3)


def made_true_by_a_step(*, webhook):
    run = Run().add(r.StepEnd(number=2, outcome="done"))
    run.story.records[-2].expects = None
    run.add(r.Step(number=3, action="patch", text="patch")).ask("create", "configmaps")
    run.store(WIDGETS, obj("one", status={"conditions": [READY]}), "MODIFIED")
    run.add(r.StepEnd(number=3, outcome="done", webhook=webhook))
    return step(run, "wait", expects=Story.READY).end()


def made_true_by_another(run):
    run.store(WIDGETS, obj("one", status={"conditions": [READY]}), "MODIFIED")
    return run.add(r.StepEnd(number=2, outcome="done")).end()


def made_true_in_a_service():
    story = Story().change(1, {"metadata": {"name": "a", "uid": "a"}}, "ADDED", "db.service")
    return story.wait(0.5, 1.5, expects=Expectation("db.service", "create", name="a")).until(
        9, rest=2
    )


def answered(status, stored):
    story = Story().widget(1, False).write(2, status=status)
    story.records[-1].stored = stored
    return story.wait(0, 31, "expired").until(40)


def never_ready(run):
    return run.add(r.NotReady(component="c", timeout=30, message="it opened no watch"), 30).end()


SEVERAL = Story().change(1, obj("a", status={"conditions": [READY]})).change(2, obj("b"))
CONVERGES = {
    "its last write is refused": Example(
        BROKEN,
        Story()
        .widget(1, True)
        .widget(2, False)
        .widget(3, False)
        .write(2.5)
        .write(4, status=400)
        .wait(2.2, 33, "expired")
        .widget(34, True)
        .until(70, rest=4),
    ),
    "there is no such object": Example(
        BROKEN, Story().fault([0.2], 0.5).wait(0, 31, "expired").until(40)
    ),
    "it does not stay so": Example(
        BROKEN, Story().widget(1, True).wait(0, 1).widget(2, True, "DELETED").until(70, rest=4)
    ),
    "never ready": Example(BROKEN, never_ready(Run().fail().ask("get", "pods", status=404))),
    "a command fails": Example(BROKEN, command("failed").end(), {}, [command().end()]),
    "a command fails at length": Example(
        BROKEN, step(usual(), "run", "failed", message="long " * 90).end(), {}, [command().end()]
    ),
    **{
        f"never ready, after a reply of {status}": Example(
            BROKEN, never_ready(Run().ask("get", "pods", status=status))
        )
        for status in (0, 400)
    },
    "only the awaited condition gives the reason": Example(
        BROKEN,
        stuck_run(
            told(Run().report(NOT_READY | {"type": "Other", "reason": "Upset"}, NOT_READY))
        ).end(),
    ),
    "the user's suite is the workload": Example(
        HELD, step(Run().add(r.StepEnd(number=2, outcome="done")), "suite").end()
    ),
    "never ready, with no fault": Example(BROKEN, never_ready(Run())),
    "the components' last writes are refused": Example(
        BROKEN,
        Story()
        .write(1, status=500, component="a", name="a")
        .write(2, status=400, component="b", name="b")
        .wait(0, 31, "expired")
        .until(40),
    ),
    **{
        f"a reply of {status}, where the server said {stored}": Example(
            BROKEN, answered(status, stored)
        )
        for status, stored in ((400, 0), (200, 400))
    },
    "a command fails, with no baseline": Example(UNKNOWN, command("failed").end(), {}, []),
    "a scenario's own command fails": Example(UNKNOWN, command("failed").end()),
    "it is told, and says why it waits": Example(
        BROKEN, stuck_run(told(Run().report(NOT_READY))).end()
    ),
    "it is not told": Example(BROKEN, stuck_run(edited(told(Run().fail()))).end()),
    "it lists instead": Example(BROKEN, stuck_run(edited().ask("list", WIDGETS)).end()),
    "its list is refused": Example(
        BROKEN, stuck_run(edited().ask("list", WIDGETS, status=400)).end()
    ),
    "it listed too soon": Example(BROKEN, stuck_run(edited(Run().ask("list", WIDGETS))).end()),
    "it never asks": Example(BROKEN, stuck_run(unwatched().ask("get", WIDGETS, "one")).end()),
    "it never asks, and is refused": Example(BROKEN, stuck_run(unwatched().fail()).end()),
    "its reply is lost": Example(
        BROKEN, stuck_run(told(Run().ask("update", WIDGETS, "one", status=0))).end()
    ),
    "one of several is stuck": Example(
        BROKEN,
        SEVERAL.change(3, obj("c"))
        .wait(0, 31, "expired", expects=Expectation(WIDGETS, "condition=Ready", "trial-0"))
        .until(40),
    ),
    "it waits during a fault": Example(
        BROKEN, Story().fault([1], 20).wait(2, 32, "expired", during_fault=True).until(40)
    ),
    "a lasting fault ends the workload": Example(
        SKIPPED,
        hit(Run(), "error", lasting=True).add(r.StepEnd(number=2, outcome="abandoned")).end(),
    ),
    "a lasting fault is in nobody's way": Example(HELD, hit(usual(), "error", lasting=True).end()),
    "nothing is waited for": Example(SKIPPED, Story().until(9, rest=1)),
    "it set the object up as it started": Example(HELD, there_already((0.5, "widgets"))),
    "the object was fine without it": Example(
        UNKNOWN, there_already((0.5, "others"), (3, "widgets"))
    ),
    "a service made it true": Example(HELD, made_true_in_a_service()),
    "the user made it true": Example(UNKNOWN, made_true_by_a_step(webhook=False)),
    "its webhook made it true": Example(HELD, made_true_by_a_step(webhook=True)),
    "another made it true, after an Event": Example(
        HELD, made_true_by_another(Run().ask("create", "events"))
    ),
    "another made it true alone": Example(UNKNOWN, made_true_by_another(Run())),
}
