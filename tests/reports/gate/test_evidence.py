"""The gate passes only what is evidence of this code under faults."""

import errno
import json
import shutil
from pathlib import Path

import pytest

from reconverge import cli
from reconverge.reports import report
from reconverge.reports.results import folder
from reconverge.reports.results.summary import Summary


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")  # Without Allure, a report is quick.

    def command(*words):
        try:
            code = cli.main(list(words))
        except SystemExit as stop:
            code = stop.code
        return code, "".join(capsys.readouterr())

    return command


def save(name, *, minute=0, shard=0, **keys):
    names = {"target": "t", "version": "1", "cluster": "embedded", "workload": "w", "fault": "p"}
    figures = {"hits": 1, "seconds": 5.0, "recovery_seconds": 1.0, "families": ["errors"]}
    result = names | figures | {"verdict": "passed", "broken": [], "code": "aaaa"} | keys
    shards = {"count": 2, "present": [shard], "division": ""} if shard else None
    started = f"2030-01-01T12:0{minute}:00+00:00"
    Path(name).mkdir(parents=True, exist_ok=True)
    Summary(format=1, started=started, shards=shards, results=[result]).write(Path(name))
    Path(name, "junit.xml").write_text(
        '<?xml version="1.0"?><testsuites><testsuite name="reconverge"'
    )


def test_it_prints_what_the_run_covered(run):
    save("a", untouched_writes=["create secrets"])
    code, text = run("gate", "a")
    assert code == 0
    assert "t 1: trials: 1; workloads: w; plans that fired: 1; families: errors" in text
    assert "code: aaaa" in text
    assert "no fault touched these writes: t 1, w: create secrets" in text


def test_a_run_with_no_fault_is_refused(run):
    save("a", fault="none", hits=0)
    code, text = run("gate", "a")
    assert (code, "No fault was tried on t" in text) == (1, True)


@pytest.mark.parametrize(
    ("keys", "refused"),
    [
        ({"target": "other"}, True),
        ({"fault": "q", "verdict": "failed"}, True),
        ({"fault": "q", "verdict": "inconclusive"}, True),
        ({"fault": "q", "verdict": "failed", "test": "explore::1[w-q]"}, True),
        ({"verdict": "failed"}, False),
        ({"fault": "q"}, False),
    ],
)
def test_a_report_that_drops_a_target_or_a_failure_is_refused(run, keys, refused):
    save("a", **keys)
    save("b", minute=1)
    assert ("not in this report" in run("report", "a", "b", "--out=both")[1]) == refused
    assert run("gate", "both")[0] == refused
    save("c", minute=2)
    run("report", "both", "c", "--out=next")
    assert run("gate", "next")[0] == 0


@pytest.mark.parametrize(("other", "refused"), [("aaaa", False), ("bbbb", True)])
def test_shards_of_different_code_do_not_merge(run, other, refused):
    save("s1", shard=1)
    save("s2", shard=2, minute=1, fault="q", code=other)
    run("report", "s1", "s2", "--out=whole")
    code, text = run("gate", "whole")
    assert (code, "Shards of different code" in text) == (refused, refused)


@pytest.mark.parametrize(
    "words",
    [("check", "typo.yaml"), ("explore", "typo.yaml"), ("check", ".", "--no-such-flag")],
    ids=" ".join,
)
def test_an_old_run_that_a_failed_command_left_is_refused(run, words):
    save("a")
    run("report", "a")
    assert run(*words, "--out", "a")[0] == 2
    run("report", "a", "--out=later")
    for name in ("a", "a/report", "later"):
        code, text = run("gate", name)
        assert (code, "holds an old run" in text) == (1, True)
    with folder.taken(Path("a")):
        save("a")
    assert run("gate", "a")[0] == 0


def test_so_are_an_old_latest_and_an_old_report(run):
    save("reports/1")
    folder.point_latest_at(Path("reports/1"))
    run("report", "reports/latest", "--out=whole")
    run("check", "typo.yaml")
    run("report", "absent", "--out=whole")
    assert [run("gate", name)[0] for name in ("reports/latest", "whole", "reports/1")] == [1, 1, 0]
    folder.point_latest_at(Path("reports/1"))
    run("report", "reports/latest", "--out=whole")
    assert run("gate", "whole")[0] == 0


def test_a_run_under_way_is_not_marked_by_a_command_that_it_keeps_out(run):
    with folder.taken(Path("a")):
        save("a")
        run("check", "typo.yaml", "--out=a")
    assert run("gate", "a")[0] == 0


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, "passes"),
        ({"coverage": {"error": {"tried": 1, "not_reached": 9}}}, "ran only 1 of 10"),
        ({"unconfirmed": ["converges"]}, "neither confirmed nor explained"),
        ({"unexplained": 1}, "neither confirmed nor explained"),
        ({"awaiting_replay": ["an error"]}, "not yet replayed"),
    ],
)
def test_a_search_is_refused_where_explore_would_not_exit_with_0(run, keys, said):
    save("e")
    names = {"format": 1, "target": "t", "version": "1", "stopped": "", "coverage": {}}
    empty = dict.fromkeys(("findings", "known_bugs", "unconfirmed", "done", "due"), ())
    counts = {"seed": 0, "seconds": 1, "trials": 1}
    Path("e/explore.json").write_text(json.dumps(names | empty | counts | keys))
    run("report", "e", "--out=whole")
    for name in ("e", "whole"):
        code, text = run("gate", name)
        assert (code, said in text) == (bool(keys), True)


def test_a_trial_that_was_saved_as_its_run_was_killed_is_reported(run):
    pinned = Path(__file__).parents[2] / "released/format-2/runs/passed"
    shutil.copytree(pinned, "killed")
    whole = json.loads(Path("killed/summary.json").read_text())
    Path("killed/summary.json").write_text(json.dumps(whole | {"results": [], "finished": False}))
    run("report", "killed", "--out=after")
    after = json.loads(Path("after/summary.json").read_text())
    assert len(after["results"]) == len(whole["results"]) > 0
    assert run("gate", "after")[0] == 1


def test_a_full_disk_is_not_blamed_on_the_file_that_was_read(run, monkeypatch):
    def write(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device", "a/summary.json")

    save("a")
    monkeypatch.setattr(report, "write", write)
    code, text = run("report", "a", "--out=full")
    assert (code, "full: No space left" in text) == (2, True)
