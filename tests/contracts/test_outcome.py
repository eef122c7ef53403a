"""What each contract says when it breaks. breaks.txt has the words."""

from pathlib import Path

from reconverge.contracts import catalogue
from reconverge.history import records as r

from stories import Run, deposed, ending, making, obj
from support import Story

ONE = {"of": "widgets.example.test/one", "namespace": "trial-0"}
DOWN = ONE | {"for": "condition=Ready=False"}
RISES = ONE | {"field": ".status.n"}
USUAL = [ending(obj("a", owner="x", size=1))] * 2


def writing(story, times, **keys):
    for t in times:
        story.write(t, **keys)
    return story


BASELINES = [Run().set_up().ready().probe().end()] * 2
EXAMPLES = {
    "keeps-data": lambda run: run.set_up().ready().delete("persistentvolumeclaims", "data"),
    "no-harmful-states": lambda run: run.set_up().scale(0).scale(2).ready(),
    "backs-off": lambda run: run.fail(times=150, every=0.02).set_up().ready(),
    "stays-up": lambda run: run.set_up().exit(2, "no such key").ready(),
    "hides-secrets": lambda run: run.set_up().tell("password").ready(),
    "keeps-listening": lambda run: run.set_up().ready().probe(hears=False),
}


def exits(*times):
    return Story().add(*(r.Lifecycle(t=t, component="c", event="exited", code=t) for t in times))


def dropping():
    story = Story().widget(1, True, held="theirs").write(2).widget(3, True)
    story.records[-2].uid, story.records[-2].resource_version = "u1", "5"
    return story


def breaks():
    stuck = (
        Story().widget(1, True).widget(2, False).widget(3, False).write(2.5).write(4, status=400)
    )
    yield "converges", {}, stuck.wait(2.2, 33, "expired").widget(34, True)
    yield "converges", {}, Story().fault([0.2], 0.5).wait(0, 31, "expired")
    yield "converges", {}, Story().widget(1, True).wait(0, 1).widget(2, True, "DELETED")
    yield (
        "same-end-state",
        {},
        making(obj("b"), at=2, story=making(obj("a", owner="x", j=1, k=1, m=1))),
    )
    yield "no-duplicates", {}, making(obj("b", owner="x"), at=2, story=making(obj("a", owner="x")))
    yield "no-orphans", {}, making(obj("a", owner="x")).change(2, obj("x"), "DELETED")
    yield (
        "no-orphans",
        {},
        Story().change(2, obj("x", meta={"deletionTimestamp": "t", "finalizers": ["f", "g"]})),
    )
    yield "quiesces", {}, exits(5, 6, 7)
    yield "quiesces", {}, exits(5)
    yield "quiesces", {}, writing(Story(), range(5, 70))
    yield "monotonic", RISES, Story().widget(1, True, n=2).widget(2, True, n=1)
    yield (
        "monotonic",
        RISES,
        Story().widget(1, True, n=2).write(1.5).write(2, status=422, body={"status": {"n": 1}}),
    )
    yield "fails-by", DOWN | {"deadline": 10}, Story().widget(1, True).widget(2, True)
    yield "fails-by", DOWN | {"deadline": 10}, Story().widget(1, True).widget(2, False)
    yield (
        "fails-by",
        DOWN | {"deadline": 10, "saying": "Late"},
        Story().widget(1, True).widget(11, False),
    )
    yield "fails-by", DOWN | {"deadline": 10}, Story()
    yield (
        "recreates",
        {"of": "configmaps"},
        making(obj("a")).change(3, obj("a"), "DELETED", "configmaps").write(5),
    )
    yield "leaves-alone", ONE, Story().widget(1, True).write(2)
    yield "leaves-alone", ONE | {"field": ".status.held"}, dropping()
    yield "never", DOWN, Story().widget(1, False)
    yield "reports-trouble", DOWN, writing(Story().widget(0.5, True), (1, 2, 3), status=500)
    yield "reports-trouble", DOWN, Story().widget(1, False)
    yield "ex-leader-stops", {}, deposed(30).fault([1], 3)


def violations():
    for name, keys, story in breaks():
        contract = catalogue.KINDS[name].model_validate(keys)
        yield from contract.judge(story.until(70, rest=4), USUAL).violations
    for name, bug in EXAMPLES.items():
        yield from catalogue.KINDS[name]().judge(bug(Run()).end(), BASELINES).violations


def lines():
    for each in violations():
        yield f"{each.contract}: {each.sentence} [opens at {each.time}]"
        yield from (f"  {label}: {text}" for label, text in each.evidence)


def test_each_contract_says_what_broke_and_where_it_first_shows():
    assert list(lines()) == Path(__file__).with_name("breaks.txt").read_text().splitlines()
    assert {each.contract for each in violations()} == set(catalogue.KINDS)
