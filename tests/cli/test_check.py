"""`reconverge check`, as a user runs it."""

import shlex

import pytest

import support


@pytest.mark.cluster
def test_it_shows_progress_a_table_and_a_command_that_repeats_each_failure(tmp_path):
    support.widgets(tmp_path / "my operator", defect="gives-up", timeout="1s")
    plan = "faults: [{inject: error, status: 500, match: {verb: create}, end: {count: 1}}]"
    (tmp_path / "my plan.yml").write_text(plan)
    plans = ["--fault", "my plan.yml", "--fault", "none"]
    done = support.command("check", "my operator", *plans, "-n", "2", cwd=tmp_path)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "passed: create under none" in done.stderr
    table, _, failure = done.stdout.partition("create under my plan")
    assert "1 failed, 1 passed" in table
    assert "converges: widgets/one was not Ready" in failure
    source = (support.WIDGETS / "controller/main.go").read_text()
    line = source.rpartition('r.call("POST"')[0].count("\n") + 1
    assert f"the error of the create at main.go:{line} was never retried" in failure
    assert "instrumented to name source lines: widgets sound" in table
    assert (tmp_path / "reports/latest/junit.xml").exists()

    again = shlex.split(failure.partition("run again")[2].splitlines()[0])
    assert support.command(*again[1:], cwd=tmp_path).returncode == 1
    assert [r["fault"] for r in support.summary(tmp_path / "reports/latest")["results"]] == [
        "my plan"
    ]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["nowhere"], "unknown target 'nowhere'"),
        ([".", "--fault", "lost-replies"], "Did you mean 'lost-reply'"),
        ([".", "--workload", "craete"], "Did you mean 'create'"),
        ([".", "--version", "2"], "unknown version '2'"),
        ([".", "--cluster", "knid"], "Did you mean 'kind'"),
        ([".", "--repeat", "0"], "Give 1 or more"),
    ],
)
def test_a_wrong_name_is_refused_before_anything_starts(tmp_path, words, said):
    done = support.command("check", *words, cwd=support.widgets(tmp_path))
    assert (done.returncode, said in done.stderr) == (2, True), done.stdout + done.stderr
    assert not (tmp_path / "reports").exists()


@pytest.mark.cluster
def test_one_cause_that_stops_every_trial_is_told_once(tmp_path):
    support.widgets(tmp_path, run={"command": ["sh", "-c", "echo no licence key; exit 3"]})
    done = support.command("check", ".", "-n", "0", cwd=tmp_path)
    assert done.returncode == 3
    assert done.stdout.count("no licence key") == 1, done.stdout
    assert "trials could not begin" in done.stdout


@pytest.mark.slow
def test_a_plain_check_derives_plans_and_says_which_it_did_not_reach(tmp_path):
    support.widgets(tmp_path, defect="gives-up", timeout="1s")
    done = support.command("check", ".", "--budget=3s", "-n3", "--out=run", cwd=tmp_path)
    assert done.returncode == 1, done.stdout + done.stderr
    summary = support.summary(tmp_path / "run")
    derived = [result for result in summary["results"] if result["is_derived"]]
    failed = min((r for r in derived if r["verdict"] == "failed"), key=lambda r: r["seconds"])
    unreached = {entry["fault"] for entry in summary["left_out"] if "--budget" in entry["reason"]}
    assert "crash-step1-create-configmaps-one" in unreached
    assert unreached.isdisjoint(result["fault"] for result in summary["results"])
    assert "the budget ended first" in done.stdout
    assert len(list(tmp_path.glob("run/allure-results/*-result.json"))) == len(summary["results"])
    assert failed["fault"] in (tmp_path / "run/junit.xml").read_text()
    again = support.command(*shlex.split(failed["again"])[1:], cwd=tmp_path)
    assert (again.returncode, failed["fault"] in again.stdout) == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("defect", "verdict"), [("looks-first", "passed"), ("looks-once", "failed")]
)
def test_a_plain_check_fails_a_read_that_leads_to_a_write(tmp_path, defect, verdict):
    support.widgets(tmp_path, defect=defect)
    support.command("check", ".", "-n3", "--out=run", cwd=tmp_path)
    results = support.summary(tmp_path / "run")["results"]
    assert [r["verdict"] for r in results if r["fault"].startswith("fail-read")] == [verdict]
