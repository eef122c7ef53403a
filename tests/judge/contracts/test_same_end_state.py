import pytest

from reconverge.history import records as r
from reconverge.judge.contracts.no_duplicates import NoDuplicates
from reconverge.judge.contracts.same_end_state import SameEndState

from examples.common import step, usual
from stories import (
    BASELINES,
    FINE,
    READY,
    SALTED_BASELINES,
    STATUS,
    Run,
    child_with,
    contract,
    ending,
    making,
    obj,
    outcomes,
)
from support import violation


@pytest.mark.parametrize(
    ("status", "difference"),
    [
        ({}, None),
        ({"conditions": [FINE, READY], "at": "2030-01-01T12:00:01Z"}, None),
        (
            {"conditions": [READY | {"status": "False"}, FINE]},
            ".status.conditions[Ready].status is False, not True",
        ),
        ({"observedGeneration": 1}, ".status.observedGeneration is behind, not current"),
        ({"error": "x"}, ".status.error is x, not absent"),
        ({"at": None}, ".status.at is null, not {time}"),
    ],
)
def test_same_end_state_compares_what_the_baselines_agree_on(status, difference):
    broken = violation(
        SameEndState(),
        ending(child_with("9", status=STATUS | status, data={"salt": "77aa"})),
        SALTED_BASELINES,
    )
    assert (broken and dict(broken.evidence)["differs"]) == (
        difference and f"configmaps/a {difference}"
    )


def test_same_end_state_can_be_told_to_ignore_a_field():
    history = ending(child_with("9", status=STATUS | {"errors": ["x"]}, data={"salt": "77aa"}))
    assert (
        violation(SameEndState(ignore="configmaps.status.errors"), history, SALTED_BASELINES)
        is None
    )
    assert violation(SameEndState(ignore="configmaps.status.error"), history, SALTED_BASELINES)


def test_a_scenario_that_did_other_work_is_not_compared():
    story = making(obj("b"), obj("c")).add(r.Step(t=1, number=1, action="patch", text="patch x"))
    assert [
        violation(c, story.until(40, rest=2), SALTED_BASELINES)
        for c in (SameEndState(), NoDuplicates())
    ] == [None, None]


@pytest.mark.parametrize(("outcome", "amiss"), [("done", True), ("expired", False)])
def test_the_end_state_is_amiss_only_once_every_step_is_done(outcome, amiss):
    history = making(obj("a", size=2)).wait(1, 2, outcome).until(9)
    assert (
        contract("same-end-state").is_broken_now(history, [ending(obj("a", size=1))] * 2) == amiss
    )


def test_a_trial_with_writes_of_its_own_is_compared_with_the_baselines_that_made_them_too():
    def patched(run, size):
        return step(usual(run), "patch").scale(size).probe()

    control = patched(Run(), 3).end()
    for size, right in ((3, "held"), (2, "broken")):
        ours = patched(Run().fail(), size).end()
        assert outcomes(ours)["same-end-state"].status == "not applicable"
        assert outcomes(ours, [*BASELINES, control])["same-end-state"].status == right


def test_what_was_ignored_at_a_settle_step_is_recorded():
    def settled(size):
        return step(usual().scale(size), "settle", compared=True).scale(2).end()

    outcome = SameEndState(ignore="deployments").judge(settled(3), [settled(2)])
    assert [(excuse.by, excuse.place) for excuse in outcome.excused] == [
        ("declaration", "deployments.spec.replicas")
    ]
