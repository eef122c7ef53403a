"""A baseline in which the target does no work is no ground for a pass."""

import pytest

from reconverge.history import records as r
from reconverge.judge import verdict
from reconverge.kube.expectation import Expectation

from support import Story

GIVEN = ("widgets.example.test", "trial-0", "one")
ERROR = {"conditions": [{"type": "Ready", "status": "False", "message": "no credentials"}]}
HALF_READY = {"conditions": [{"type": "Synced", "status": "True"}, *ERROR["conditions"]]}
FINALIZER = {"body": {"metadata": {"finalizers": ["a"], "annotations": {"retries": "1"}}}}
CHILD = {"verb": "create", "group": "", "resource": "configmaps", "name": "one-config"}


def having(**statuses):
    return {"conditions": [{"type": name, "status": said} for name, said in statuses.items()]}


def baseline(status, write=None, awaited="", *, on=GIVEN[0], call=None, webhook=False):
    story = Story(stays_up={})
    story.add(r.Step(t=0.1, number=0, action="apply", text="", objects=[GIVEN]))
    story.add(r.StepEnd(t=0.2, number=0, outcome="done", webhook=webhook))
    story.write(1, subresource="status")
    meta = {"name": "one", "namespace": "trial-0", "uid": "u"}
    story.change(1.1, {"metadata": meta, "status": status})
    if write:
        story.write(2, **write)
    if call:
        story.add(r.ServiceCall(t=2, id=99, service="db", method=call[0]))
        story.add(r.Reply(t=2, id=99, status=call[1]))
    if awaited:
        story.wait(3, 4, expects=Expectation(on, awaited, *GIVEN[1:]))
    return story.until(9, rest=5)


@pytest.mark.parametrize(
    ("history", "said"),
    [
        (baseline(ERROR), "only reported an error: widgets/one: Ready=False no credentials"),
        (baseline(HALF_READY), "only reported an error"),
        (baseline({"phase": "Failed"}), "only reported an error"),
        (baseline({"app": {"state": "FAILED"}}), "only reported an error"),
        (baseline({"phase": "Done", "error": "no such file"}), "widgets/one: no such file"),
        (baseline(ERROR, FINALIZER), "only reported an error"),
        (baseline(ERROR, CHILD | {"status": 403}), "only reported an error"),
        (baseline(ERROR, CHILD | {"resource": "events"}), "only reported an error"),
        (baseline(ERROR, awaited="create"), "only reported an error"),
        (baseline(ERROR, awaited="jsonpath={.status.conditions}"), "only reported an error"),
        (baseline(ERROR, awaited="condition=Available", on="deployments.apps"), "only reported"),
        (baseline(ERROR, call=("POST", 401)), "only reported an error"),
        (baseline(ERROR, webhook=True), "only reported an error"),
        (baseline(ERROR, call=("", 0)), "only reported an error"),
        (baseline({"phase": "NotReady"}), "no object reached a state such as Ready"),
        (baseline({"phase": "Pending"}), "no object reached a state such as Ready"),
        (baseline({}, awaited="jsonpath={.status.observedGeneration}=1"), "made nothing"),
    ],
)
def test_a_baseline_without_work_says_why_and_nothing_passes(history, said):
    assert said in verdict.flaw_of(history, [])
    judged = verdict.judge(history, [history], [])
    assert judged.verdict == "inconclusive"
    assert said in judged.reason


@pytest.mark.parametrize(
    "history",
    [
        baseline({"conditions": [{"type": "Available", "status": "True"}]}),
        baseline({"phase": "Running"}),
        baseline({"status": "Done", "error": ""}),
        baseline({"health": {"status": "Healthy"}}),
        baseline(having(DatabaseReady="True")),
        baseline(having(Complete="True", Running="False")),
        baseline(ERROR, call=("POST", 201)),
        baseline({}, call=("", 0)),
        baseline({}, webhook=True),
        baseline(ERROR, CHILD),
        baseline({}, {"verb": "patch", "body": {"metadata": {"labels": {"a": "b"}}}}),
        baseline({"size": 1}, awaited="jsonpath={.status.size}=1"),
        baseline(ERROR, awaited="condition=Ready=False"),
    ],
)
def test_work_is_a_change_a_good_state_or_the_state_that_is_waited_for(history):
    assert verdict.flaw_of(history, []) is None
    assert verdict.judge(history, [history], []).verdict == "passed"
