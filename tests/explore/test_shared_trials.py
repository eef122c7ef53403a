"""Plans that share a trial, on the widgets controller."""

import pytest

from reconverge.explore import shared_trials
from reconverge.explore.derived_plans import ONCE, DerivedPlan, fault
from reconverge.history import records as r
from reconverge.history import store
from reconverge.judge import verdict

import support

CREATE = {"verb": "create", "resource": "configmaps"}
SETTLES = {"create": [{"apply": "widget.yaml"}, {"settle": "500ms", "timeout": "5s"}]}


def everywhere(folder, defect="", **keys):
    run = {"command": ["widgets", "-all-namespaces", f"-defect={defect}"]}
    return support.case(support.widgets(folder, run=run, **keys))


def outcomes(runner, case, *faults):
    folders = shared_trials.baselines(runner, case, lambda: None)
    assert isinstance(folders, list), folders
    plans = [DerivedPlan("create", "k", (each,)) for each in faults]
    return shared_trials.trial(plans, folders, runner, case, lambda: None)


@pytest.mark.parametrize("keys", [{}, {"workloads": SETTLES}])
def test_each_copy_is_judged_apart_and_can_be_judged_again(runner, tmp_path, keys):
    *passed, unproved = outcomes(
        runner,
        everywhere(tmp_path, **keys),
        fault("error", CREATE, ONCE, status=500),
        fault("lost-reply", {"verb": "update"}, ONCE),
        fault("error", {"verb": "delete"}, ONCE, status=500),
    )
    assert unproved == "unproved"
    for result in (outcome.result for outcome in passed):
        history = support.saved(runner, result)
        assert (result.verdict, result.hits) == ("passed", 1)
        assert {w.namespace for w in history.writes(after=0.0)} == {history.header.namespace}
        assert [step.number for step in history.of(r.Step)] == [1, 2]
        usual = [store.read(runner.folder / f / store.FILE) for f in history.baseline_folders]
        assert verdict.judge(history, usual, ()).verdict == "passed"


def test_a_copy_that_ends_otherwise_is_suspected(runner, tmp_path):
    case = everywhere(tmp_path, "remembers")
    assert outcomes(runner, case, fault("error", CREATE, ONCE, status=500)) == ["suspected"]


def test_a_copy_that_is_stuck_does_not_stop_the_others(runner, tmp_path):
    stuck, other = outcomes(
        runner,
        everywhere(tmp_path, timeout="2s"),
        fault("error", CREATE, {"duration": 4}, status=500),
        fault("error", CREATE, ONCE, status=500),
    )
    assert (stuck, other.result.verdict) == ("suspected", "passed")


def test_a_target_that_watches_one_namespace_takes_no_copies(runner, tmp_path):
    case = support.case(support.widgets(tmp_path, timeout="1s"))
    assert "another namespace" in shared_trials.baselines(runner, case, lambda: None)
