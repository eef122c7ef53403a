"""At a desk: `check --last-failed`, `check --watch` and `accept`, on real runs."""

import shutil
import subprocess

import pytest
import yaml

from reconverge.targets import target as targets

import support

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("the loop")]

REFUSE = """
faults:
  - {inject: error, status: 500, match: {verb: create, resource: configmaps}, end: {count: 1}}
"""
COMMENT = "# Ours, and it stays.\n"


def reconverge(folder, *words, expect, answers=""):
    done = support.command(*words, cwd=folder, input=answers)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr


def verdicts(folder, run="reports/latest"):
    return {
        result["fault"]: result["verdict"] for result in support.summary(folder / run)["results"]
    }


def failed_run(folder, defect):
    support.widgets(folder, defect=defect, timeout=1)
    (folder / "target.yaml").write_text(COMMENT + (folder / "target.yaml").read_text())
    (folder / "refuse.yaml").write_text(REFUSE)
    plans = ("--fault=refuse.yaml", "--fault=stale-watch")
    reconverge(folder, "check", ".", *plans, "-n0", expect=1)
    assert verdicts(folder) == {"refuse": "failed", "stale-watch": "passed"}
    return folder


@pytest.fixture(scope="module")
def with_a_bug(tmp_path_factory):
    return failed_run(tmp_path_factory.mktemp("bug"), "gives-up")


@pytest.fixture
def folder(with_a_bug, tmp_path):
    return shutil.copytree(with_a_bug, tmp_path / "my operator", symlinks=True)


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_only_what_failed_runs_again_even_after_a_build_that_broke(folder):
    change(folder / "controller/main.go", "package main", "package main!")
    assert support.command("check", ".", "--last-failed", "-n0", cwd=folder).returncode in (2, 3)
    change(folder / "controller/main.go", "package main!", "package main")
    change(folder / "target.yaml", "-defect=gives-up", "-defect=none")
    reconverge(folder, "check", ".", "--last-failed", expect=0)
    assert verdicts(folder) == {"refuse": "passed"}


def test_a_bug_is_accepted_narrowly_and_its_run_and_report_are_judged_again(folder):
    said = reconverge(folder, "accept", expect=0, answers="\nIt's stuck: #1\n")
    assert "What is the bug?" in said
    assert verdicts(folder) == {"refuse": "known-bug", "stale-watch": "passed"}
    (bug,) = targets.load(folder).bugs
    assert (bug.title, bug.plan, bug.faulted) == (
        "It's stuck: #1",
        "refuse",
        ("create configmaps",),
    )
    assert {(pattern.resource, pattern.name) for pattern in bug.match} == {("widgets", "one")}
    assert (folder / "plans/refuse.yaml").read_text() == REFUSE

    reconverge(folder, "report", "reports/latest", "--out=report", expect=0)
    shutil.rmtree(folder / "reports")
    reconverge(folder, "report", "report", "--rejudge", "--out=again", expect=0)
    assert verdicts(folder, "again") == verdicts(folder, "report")
    assert verdicts(folder, "again")["refuse"] == "known-bug"


@pytest.mark.slow
def test_an_accepted_bug_shows_as_that_in_the_next_run_and_hides_no_other(folder):
    reconverge(folder, "accept", "--reason=stuck", expect=0)
    (folder / "status.yaml").write_text(
        REFUSE.replace("create, resource: configmaps", "update, resource: widgets").replace(
            "count: 1", "duration: 1s"
        )
    )
    reconverge(folder, "check", ".", "--fault=refuse", "--fault=status.yaml", "-n0", expect=1)
    assert verdicts(folder) == {"refuse": "known-bug", "status": "failed"}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "Give --reason"),
        (["--reason= "], "--reason: is empty"),
        (["--ignore", "--reason=x"], "has no `ignore` for this"),
        (["--fault=stale-watch", "--reason=x"], "Its failures are"),
        (["--target=kopf", "--reason=x"], "the run is of widgets"),
    ],
)
def test_an_acceptance_that_is_refused_changes_nothing(folder, words, said):
    def files():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = files()
    assert said in reconverge(folder, "accept", *words, expect=2)
    assert files() == before


@pytest.mark.slow
def test_a_difference_is_ignored_and_the_file_keeps_its_comments(tmp_path):
    failed_run(tmp_path, "remembers")
    before = (tmp_path / "target.yaml").read_text()
    reconverge(tmp_path, "accept", expect=0, answers="what?\nright\nIt records errors.\n")
    after = (tmp_path / "target.yaml").read_text()
    assert after.startswith(before)
    assert yaml.safe_load(after)["contracts"][-1] == {
        "name": "same-end-state",
        "ignore": ["widgets.status.lastError"],
        "reason": "It records errors.",
    }
    assert verdicts(tmp_path)["refuse"] == "passed"
    reconverge(tmp_path, "check", ".", "--fault=refuse.yaml", "-n0", expect=0)


@pytest.mark.slow
def test_a_watch_keeps_its_cluster_and_tries_the_failure_first_after_each_edit(folder):
    argv = [support.RECONVERGE, "check", ".", "--watch", "-n2"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=folder, text=True, **pipes) as watch:

        def next_verdict():
            return support.until(watch, " under ").splitlines()[-1].partition("] ")[2]

        try:
            assert next_verdict() == "failed: create under refuse"
            support.until(watch, "derived")
            clusters = sorted(folder.glob("reports/latest/clusters/*"))
            change(folder / "controller/main.go", "package main", "package main!")
            assert "syntax error" in support.until(watch, "waiting for an edit")
            change(folder / "target.yaml", "run:", "runn:")
            assert "Did you mean 'run'" in support.until(watch, "waiting for an edit")
            change(folder / "target.yaml", "runn:", "run:")
            support.until(watch, "waiting for an edit")
            mended = (folder / "controller/main.go").read_text().replace("main!", "main")
            (folder / "controller/main.go").write_text(mended.replace('"gives-up"', '"mended"'))
            assert next_verdict() == "passed: create under refuse"
            assert sorted(folder.glob("reports/latest/clusters/*")) == clusters
        finally:
            watch.terminate()
            watch.stderr.read()
    assert verdicts(folder)["refuse"] == "passed"
    assert support.processes_under(folder) == []


@pytest.mark.slow
def test_an_early_look_is_followed_by_a_verdict_that_rests_on_no_old_baseline(folder):
    argv = [support.RECONVERGE, "check", ".", "--watch", "--fault=refuse.yaml", "-n2"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=folder, text=True, **pipes) as watch:
        try:
            support.until(watch, "waiting for an edit")
            source = (folder / "controller/main.go").read_text().replace('"gives-up"', '"mended"')
            source = source.replace('data := object{"size"', 'data := object{"new": "", "size"')
            (folder / "controller/main.go").write_text(source)
            said = support.until(watch, "waiting for an edit")
        finally:
            watch.terminate()
            watch.stderr.read()
    assert "the early look: 1" in said
    histories = [*folder.glob("reports/latest/*/*/history.jsonl")]
    assert [path.parent.parent.name for path in histories].count("trials") == 1
    assert all('"new":""' in path.read_text() for path in histories)
    assert (watch.returncode, verdicts(folder)) == (0, {"refuse": "passed"})
