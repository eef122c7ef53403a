"""Slow and stuck are told apart, on a real controller whose clock is moved on."""

import pytest

from reconverge.reports import runs
from reconverge.reports.results.summary import Summary
from reconverge.trial import slow_or_stuck

import support

REFUSAL = {"inject": "error", "status": 500, "match": {"verb": "create"}, "end": {"count": 1}}
SETTLE = {"settle": "300ms", "timeout": "3s"}
GROW = {"patch": "widgets/one", "with": {"spec": {"size": 2}}}


def tried(runner, folder, **keys):
    return runner.run(
        support.case(support.widgets(folder, **keys), REFUSAL, tells_slow_from_stuck=True)
    )


@pytest.mark.parametrize(
    ("defect", "said", "word"),
    [
        ("naps", "recovers after 5 minutes, at its own retry", "slow: 5 minutes"),
        ("naps-by-the-wall-clock", "recovers after 5 minutes", "slow: 5 minutes"),
        ("gives-up", "had not recovered in 24 hours", "stuck"),
    ],
)
def test_a_missed_deadline_says_what_happens_later(runner, tmp_path, defect, said, word):
    result = tried(runner, tmp_path, defect=defect, timeout="2s")
    assert result.verdict == "failed"
    assert said in result.message
    assert "lost         the error was last handled after the call at main.go" in result.message
    assert (result.later.word, result.later.is_all_that_broke) == (word, True)
    assert not (runner.folder / result.folder / slow_or_stuck.FOLDER).exists()
    part = runs.Part(runner.folder, Summary(format=1, results=[result]))
    runs.rejudge(part)
    assert part.summary.results[0].later == result.later


def test_a_later_step_that_wakes_the_target_does_not_count_as_its_own_retry(runner, tmp_path):
    workloads = {"grow": [{"apply": "widget.yaml"}, SETTLE, GROW, SETTLE]}
    result = tried(runner, tmp_path, defect="gives-up", workloads=workloads)
    assert (result.broken, result.later.word) == (["same-end-state"], "stuck")


@pytest.mark.slow
def test_what_it_first_writes_elsewhere_after_the_end_is_seen_and_put_back(runner, tmp_path):
    run = {"command": ["widgets", "-defect=naps", "-elsewhere"]}
    result = tried(runner, tmp_path, run=run, workloads={"one": [{"apply": "widget.yaml"}, SETTLE]})
    assert (result.broken, result.later.word) == (["same-end-state"], "slow: 5 minutes")
    cluster = runner.cluster_for(support.case(tmp_path)).cluster
    assert (
        "widgets" not in cluster.client.get("/api/v1/namespaces/kube-public")["metadata"]["labels"]
    )


@pytest.mark.slow
def test_a_wrong_end_state_is_looked_at_after_the_last_step(runner, tmp_path):
    result = tried(runner, tmp_path, defect="remembers")
    assert (result.broken, result.later.word) == (["same-end-state"], "stuck")


def test_a_pass_takes_no_second_trial(runner, tmp_path):
    result = tried(runner, tmp_path)
    assert (result.verdict, result.later) == ("passed", None)
    assert not (runner.folder / result.folder / slow_or_stuck.FOLDER).exists()


@pytest.mark.slow
def test_nor_does_a_scenario_whose_own_fault_the_plan_would_not_bring_back(runner, tmp_path):
    def scenario(trial):
        trial.inject(REFUSAL["inject"], **{k: v for k, v in REFUSAL.items() if k != "inject"})
        trial.run()

    workloads = {"grow": [{"apply": "widget.yaml"}, SETTLE, GROW, SETTLE]}
    target = support.widgets(tmp_path, defect="naps", workloads=workloads)
    result = runner.run(support.case(target, tells_slow_from_stuck=True), scenario)
    assert (result.verdict, result.later) == ("failed", None)
    assert not (runner.folder / result.folder / slow_or_stuck.FOLDER).exists()


def test_a_slow_target_is_not_vouched_for_in_the_steps_that_it_never_got_to(runner, tmp_path):
    ready = {"wait": "widgets/one", "for": "condition=Ready", "timeout": "2s"}
    workloads = {"grow": [{"apply": "widget.yaml"}, ready, GROW, SETTLE]}
    later = tried(runner, tmp_path, defect="naps", workloads=workloads).later
    assert (later.word, later.is_all_that_broke) == ("slow: 5 minutes", False)


def test_a_known_bug_is_timed_too(runner, tmp_path):
    bug = {"title": "It naps", "evidence": "Planted.", "versions": ["sound"], "plan": "write-error"}
    bug |= {"contracts": ["converges"], "workload": "create", "match": {"resource": "widgets"}}
    result = tried(runner, tmp_path, defect="naps", timeout="1s", bugs=[bug])
    assert (result.verdict, result.later.word) == ("known-bug", "slow: 5 minutes")
