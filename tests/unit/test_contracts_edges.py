"""Pairs of histories that differ in one detail, on which a verdict turns."""

import pytest

from reconverge.contracts import catalogue
from reconverge.history import records as r
from reconverge.judge.verdict import judge
from reconverge.kube.expectation import Expectation

from stories import ending, making, obj
from support import Story, violation

ONE = {"of": "widgets.example.test/one", "namespace": "trial-0"}
DOWN = ONE | {"for": "condition=Ready=False"}
GOING = {"deletionTimestamp": "t", "finalizers": ["f"]}


def contract(name, **keys):
    return catalogue.KINDS[name].model_validate(keys)


def breaks(promise, story, baselines=(), end=70):
    return bool(violation(promise, story.until(end, rest=4), baselines))


def test_a_selector_is_kept_when_names_are_resolved():
    found = Expectation("pods", "create", "trial-0", "", "app=trial-0")
    promise = contract("leaves-alone", of="po", selector="app={namespace}")
    assert promise.resolved(lambda _: found).selector == "app=trial-0"


@pytest.mark.parametrize(("verb", "broken"), [("create", False), ("delete", True)])
def test_trying_to_create_what_is_there_leaves_it_alone(verb, broken):
    assert breaks(contract("leaves-alone", **ONE), Story().widget(1, True).write(2, verb)) == broken


@pytest.mark.parametrize(("op", "broken"), [("add", True), ("replace", True), ("test", False)])
def test_a_json_patch_may_lower_a_field_with_an_escaped_name(op, broken):
    story = Story().widget(1, True, **{"a/b~c": 2})
    story.write(2, "patch", body=[{"op": op, "path": "/status/a~1b~0c", "value": 1}])
    assert breaks(contract("monotonic", **ONE, field=".status['a/b~c']"), story) == broken


@pytest.mark.parametrize(("text", "broken"), [("9", True), ("11", False)])
def test_a_number_is_compared_with_text_by_its_digits(text, broken):
    story = Story().widget(1, True, n=10).widget(2, True, n=text)
    assert breaks(contract("monotonic", **ONE, field=".status.n"), story) == broken


@pytest.mark.parametrize(("deleted", "broken"), [(1, False), (3, True)])
def test_a_deletion_from_before_the_promise_does_not_count(deleted, broken):
    promise = contract("never", **ONE, **{"for": "delete"}).made_at(2)
    assert breaks(promise, Story().widget(deleted, True, "DELETED")) == broken


@pytest.mark.parametrize(("ignore", "broken"), [("widgets", False), ("gadgets", True)])
def test_duplicates_are_ignored_by_the_plural_alone(ignore, broken):
    story = Story().write(1, "create", 201).widget(1, True, "ADDED")
    assert breaks(contract("no-duplicates", ignore=ignore), story, [ending()]) == broken


@pytest.mark.parametrize(
    ("event", "meta", "broken"),
    [
        ("MODIFIED", GOING, True),
        ("EXISTING", GOING, False),
        ("MODIFIED", {"deletionTimestamp": "t"}, False),
    ],
)
def test_only_a_finalizer_that_holds_up_this_trials_deletion_hangs(event, meta, broken):
    assert breaks(contract("no-orphans"), Story().change(2, obj("x", meta=meta), event)) == broken


def lifecycle(*events):
    return Story().add(*(r.Lifecycle(t=t, component="c", event=event) for t, event in events))


def test_a_late_word_that_it_was_ready_does_not_bring_a_target_back():
    assert breaks(contract("quiesces"), lifecycle((5, "exited"), (6, "ready")))
    assert not breaks(contract("quiesces"), lifecycle((5, "exited"), (6, "started")))


@pytest.mark.parametrize(("work", "broken"), [(0.05, True), (0.4, False)])
def test_exits_from_before_the_first_step_are_no_crash_loop(work, broken):
    story = lifecycle((0.1, "exited"), (0.2, "exited"), (0.3, "exited"), (0.35, "started"))
    next(record for record in story.records if isinstance(record, r.Phase)).t = work
    assert breaks(contract("quiesces"), story) == broken


def test_writes_at_the_baselines_rate_do_not_prolong_the_recording():
    baseline, story = Story().write(4).write(4.5).until(5, rest=1), Story().write(5).write(9)
    assert contract("quiesces").record_until(story.until(70, rest=4), [baseline])() == 4 + 2


@pytest.mark.parametrize(("namespace", "broken"), [("trial-0", False), ("other", True)])
def test_a_namesake_in_another_namespace_is_no_replacement(namespace, broken):
    story = making(obj("a")).change(3, obj("a"), "DELETED", "configmaps")
    story.write(5, "create", 201, group="", resource="configmaps", name="a", namespace=namespace)
    story.change(5, obj("a", "new", meta={"namespace": namespace}), "ADDED", "configmaps")
    assert breaks(contract("recreates", of="configmaps"), story) == broken


@pytest.mark.parametrize(("outcome", "amiss"), [("done", True), ("expired", False)])
def test_the_end_state_is_amiss_only_once_every_step_is_done(outcome, amiss):
    history = making(obj("a", size=2)).wait(1, 2, outcome).until(9)
    assert (
        contract("same-end-state").is_broken_now(history, [ending(obj("a", size=1))] * 2) == amiss
    )


@pytest.mark.parametrize(
    ("usual", "ours", "broken"),
    [
        ({"ref": {"resourceVersion": "1"}}, {"ref": {"resourceVersion": "2"}}, False),
        ({"all": [{"name": "a", "n": 1}] * 2}, {"all": [{"name": "a", "n": 1}]}, True),
        ({"all": [{"name": "a"}, {"n": 1}]}, {"all": [{"n": 1}, {"name": "a"}]}, False),
    ],
)
def test_what_counts_as_the_same_end_state(usual, ours, broken):
    baselines = [ending(obj("a", **usual))] * 2
    assert breaks(contract("same-end-state"), making(obj("a", **ours)), baselines) == broken


@pytest.mark.parametrize(("end", "broken"), [(30, False), (32, True)])
def test_a_failure_is_not_overdue_until_the_grace_has_passed(end, broken):
    promise = contract("fails-by", **DOWN, deadline=10)
    assert breaks(promise, Story().widget(1, True), end=end) == broken


def test_only_the_last_step_has_to_stay_true():
    story = Story().widget(1, True).wait(1, 1).add(r.Step(t=2, number=2, action="run", text=""))
    assert not breaks(contract("converges"), story.widget(3, False))


@pytest.mark.parametrize(("size", "verdict"), [(1, "passed"), (2, "failed")])
def test_the_verdict_is_reached_with_the_baselines(size, verdict):
    history = making(obj("a", size=size), story=Story(same_end_state={})).until(40, rest=2)
    assert judge(history, [ending(obj("a", size=1))] * 2, []).verdict == verdict


@pytest.mark.parametrize(("since", "verdict"), [(13, "inconclusive"), (18, "failed")])
def test_starvation_excuses_a_deadline_from_half_of_its_time_on(since, verdict):
    story = Story(converges={}).wait(0, 30, "expired").add(r.Starved(t=30, since=since))
    assert judge(story.until(30), [], []).verdict == verdict


def test_an_inconclusive_verdict_gives_the_trouble_as_its_reason():
    history = Story().add(r.Trouble(t=1, message="etcd died.")).until(2)
    assert judge(history, [], []).reason == "etcd died."
