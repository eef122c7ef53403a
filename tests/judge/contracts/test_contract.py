"""How long each contract has a trial recorded, and what it takes to be still amiss."""

import pytest

from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.judge.contracts import catalogue
from reconverge.judge.contracts.contract import STOPPED, time_to_redo
from reconverge.judge.contracts.expression import Expression
from reconverge.kube.expectation import Expectation

from stories import ending, making, obj
from support import Story, violation

ONE = {"of": "widgets.example.test/one", "namespace": "trial-0"}
DOWN = ONE | {"for": "condition=Ready=False"}
CALM = [Story().until(5, rest=1)]
USUAL = [ending(obj("a", size=1))] * 2


def contract(name, **keys):
    return catalogue.KINDS[name].model_validate(keys)


def writing(*times):
    story = Story()
    for t in times:
        story.write(t)
    return story


def deleted():
    return making(obj("a")).change(3, obj("a"), "DELETED", "configmaps")


@pytest.mark.parametrize(
    ("promise", "story", "baselines", "until", "amiss"),
    [
        (contract("converges"), Story().widget(3, True).wait(0, 3), [], 3 + 2, False),
        (contract("converges"), Story().widget(1, True).wait(3, 3), [], 3 + 2, False),
        (contract("converges"), Story().widget(1, True).wait(0, 1).fault([2], 4), [], 4 + 2, False),
        (contract("converges"), Story().widget(1, True).wait(1, 1).widget(2, False), [], 31, True),
        (contract("converges"), Story().widget(1, False).wait(0, 3, "expired"), [], 0, True),
        (contract("converges"), Story().widget(3, True).wait(0, 2, "expired"), [], 0, False),
        (contract("converges"), Story().wait(0, 3, during_fault=True), [], 0, False),
        (contract("converges"), Story(), [], 0, False),
        (contract("quiesces"), Story(), CALM, 4 + 2, False),
        (contract("quiesces"), writing(4.5), CALM, 4.5 + 2, False),
        (contract("quiesces"), writing(*range(5, 30)), CALM, 5 + 10, False),
        (contract("quiesces"), writing(5, *range(9, 40)), [], 9 + 20, False),
        (
            contract("quiesces"),
            Story().add(r.Lifecycle(t=5, component="c", event="started")),
            CALM,
            7,
            False,
        ),
        (contract("same-end-state"), making(obj("a", size=1)), USUAL, 0, False),
        (contract("same-end-state"), making(obj("a", size=2)), USUAL, 4 + 30, True),
        (contract("no-orphans"), making(obj("a", owner="x")), [], 0, False),
        (
            contract("no-orphans"),
            making(obj("a", owner="x")).change(2, obj("x"), "DELETED"),
            [],
            47,
            True,
        ),
        (contract("recreates", of="configmaps"), making(obj("a")), [], 0, False),
        (contract("recreates", of="configmaps"), deleted(), [], 3 + 30, True),
        (contract("never", **DOWN), Story(), [], 4 + 2, False),
        (contract("leaves-alone", **ONE), Story(), [], 4 + 2, False),
        (contract("monotonic", **ONE, field=".n"), Story(), [], 0, False),
        (contract("reports-trouble", **DOWN), Story().widget(1, True), [], 0, False),
        (contract("reports-trouble", **DOWN), Story().widget(1, False), [], 4 + 30, False),
        (
            contract("fails-by", **DOWN, deadline=10),
            Story().widget(1, True),
            [],
            1 + 10 + 20,
            False,
        ),
        (contract("fails-by", **DOWN, deadline=10), Story(), [], 4 + 10 + 20, False),
        (contract("fails-by", **DOWN, deadline=10), Story().widget(1, False), [], 0, False),
    ],
)
def test_a_trial_is_recorded_for_as_long_as_its_contracts_need(
    promise, story, baselines, until, amiss
):
    history = story.until(50, rest=4)
    assert promise.record_until(history, baselines)() == until
    assert promise.is_broken_now(history, baselines) == amiss


@pytest.mark.parametrize(
    ("promise", "story", "before", "after"),
    [
        (contract("converges"), Story().widget(1, False).wait(0, 2), 30, 6 + 2),
        (contract("reports-trouble", **DOWN), Story().widget(1, False), 4 + 30, 0),
    ],
)
def test_how_long_to_record_follows_a_change_that_comes_later(promise, story, before, after):
    history = History(story.until(5, rest=4).records[:-1])
    until = promise.record_until(history, [])
    assert until() == before
    history._append(Story().widget(6, True).records[-1])
    assert until() == after


def test_recording_may_end_once_what_was_amiss_has_come_right():
    history = History(deleted().until(5, rest=4).records[:-1])
    until = contract("recreates", of="configmaps").record_until(history, [])
    assert until() == 33
    for record in making(obj("a", "again"), at=6).records[2:]:
        history._append(record)
    assert until() == 0


@pytest.mark.parametrize(
    ("story", "end", "holds"),
    [
        (writing(*range(5, 15)), 14.5, True),
        (writing(*range(5, 16)), 15, False),
        (writing(*range(5, 16)), 17, True),
    ],
)
def test_a_target_has_its_time_to_come_to_rest(story, end, holds):
    assert (violation(contract("quiesces"), story.until(end, rest=4), CALM) is None) == holds


@pytest.mark.parametrize(("rate", "holds"), [(2.5, True), (4, False)])
def test_a_target_that_never_rests_may_write_a_little_more_than_its_baseline(rate, holds):
    def at(rate):
        return writing(*(1.05 + n / rate for n in range(int(60 * rate)))).until(61, rest=1)

    slow = writing(*(1.05 + n / 2 for n in range(10))).until(6, rest=1)
    assert (violation(contract("quiesces"), at(rate), [slow]) is None) == holds


def test_a_contract_keeps_the_names_that_the_cluster_gave():
    def resolve(awaited):
        kind, _, name = awaited.wait.partition("/")
        return Expectation(
            f"{kind}.g", awaited.condition, awaited.namespace or "here", name, awaited.selector
        )

    since = {"wait": "jobs", "for": "create"}
    keys = {"of": "w/one", "selector": "a=b", "for": "delete", "deadline": 1, "since": since}
    made = contract("fails-by", **keys).resolved(resolve)
    assert (made.of, made.namespace, made.selector, made.since.wait) == (
        "w.g/one",
        "here",
        "a=b",
        "jobs.g",
    )
    assert contract("fails-by", **keys | {"since": None}).resolved(resolve).since is None
    mine = Expression(title="mine", of=["w", "v"], always="w == v")
    assert mine.resolved(resolve).of == ("w=w.g", "v=v.g")
    assert contract("recreates", of="w/one").resolved(resolve).of == "w.g/one"
    assert (
        contract("never", of="w", namespace="n", **{"for": "create"}).resolved(resolve).namespace
        == "n"
    )


def test_under_a_fault_that_never_ends_only_some_contracts_stay_in_force():
    keys = {"always": "always", "in-the-end": "in_the_end"}
    mine = {name: {"title": name, "of": "w", key: "true"} for name, key in keys.items()}
    story = Story(quiesces={}, converges={}, stays_up={})
    story.add(*(r.ContractAdded(contract=name, settings=keys) for name, keys in mine.items()))
    story.add(*[r.Waiver(contract="stays-up", reason="r")] * 2)
    assert [contract.name for contract in catalogue.in_force(story.until(9))] == [
        "quiesces",
        "converges",
        *mine,
    ]
    story.add(
        r.Armed(fault="f", family="errors", text="", lasting=True), r.Hit(t=1, fault="f", id=0)
    )
    assert [contract.name for contract in catalogue.in_force(story.until(9))] == [
        "converges",
        "always",
    ]


def test_a_contracts_objects_are_looked_for_in_each_baselines_own_namespace():
    story = Story().widget(1, True)
    story.records[0].namespace = story.records[-1].object["metadata"]["namespace"] = "trial-1"
    promise = contract("leaves-alone", of=Story.READY.resource + "/one", namespace="trial-0")
    assert promise.judge(Story().until(9, rest=1), [story.until(9)]).status == "held"
    assert (
        "There is one in another namespace"
        in promise.judge(Story().add(story.records[-1]).until(9, rest=1), []).reason
    )


def test_an_expression_sees_changes_as_they_were_stored_and_not_as_they_were_heard():
    first, second = (obj(name, meta={"resourceVersion": name}) for name in "12")
    rule = "configmaps.all(c, configmaps.exists(d, d.metadata.name == '1'))"
    mine = Expression(title="mine", of=["configmaps"], always=rule)
    assert mine.judge(ending(second, first), []).status == "held"
    assert mine.judge(ending(second), []).status == "broken"


def test_an_expression_that_loops_too_long_says_so_and_stops_no_trial():
    rule = "configmaps.all(a, configmaps.exists_one(b, a.metadata.name == b.metadata.name))"
    mine = Expression(title="mine", of=["configmaps"], in_the_end=rule)
    history = ending(*(obj(f"c{number}") for number in range(110)))
    assert not mine.is_broken_now(history, [])
    assert "over 10,000 turns" in mine.judge(history, []).reason


def test_an_expression_on_objects_of_a_baseline_or_of_nobody_says_which():
    mine = Expression(title="mine", of=["secrets", "configmaps"], always="true")
    assert mine.judge(ending(), USUAL).status == "held"
    assert "there was never any secrets or configmaps" in mine.judge(ending(), []).reason


@pytest.mark.parametrize(
    ("name", "outcome", "compared_with", "rest", "status"),
    [
        ("no-duplicates", "expired", 0, None, "not applicable"),
        ("no-duplicates", "expired", 1, None, None),
        ("no-duplicates", "done", 0, 2, "unknown"),
        ("same-end-state", "expired", 1, 2, "not applicable"),
        ("same-end-state", "done", 1, None, "not applicable"),
        ("same-end-state", "done", 1, 2, None),
    ],
)
def test_when_a_trial_that_stopped_early_is_compared(name, outcome, compared_with, rest, status):
    history = Story().wait(0, 1, outcome).until(5, rest=rest)
    baselines = [Story().wait(0, 1).until(5, rest=2)] * compared_with
    why_not = contract(name).why_not_compared(history, baselines)
    assert (why_not and why_not.status) == status
    assert status != "not applicable" or why_not.reason == STOPPED


def test_after_an_undone_change_a_target_gets_as_long_again_as_the_first_baseline_took():
    armed = r.Armed(fault="f", family="user", text="", effect="undoes")
    history = Story().add(armed, r.Hit(t=1, fault="f", id=0)).until(9, rest=2)
    assert time_to_redo(history, [Story().until(9, rest=3), Story().until(9, rest=7)]) == 3
    assert time_to_redo(history, []) == 0
