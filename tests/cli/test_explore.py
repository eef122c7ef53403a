"""`reconverge explore`, on the widgets controller with a bug planted in it."""

import json
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
import yaml

import support
from support import exploring, until

pytestmark = pytest.mark.cluster


def state(run):
    return json.loads((run / "explore.json").read_text())


@pytest.mark.slow
def test_an_interruption_keeps_a_finding_whose_plan_and_test_replay_it(tmp_path):
    support.widgets(tmp_path / "widgets", defect="random-names")
    with exploring(tmp_path, "widgets", "--out=run") as running:
        until(running, "confirmed:")
        running.send_signal(signal.SIGTERM)
        printed = running.communicate()[0]
    assert running.returncode == 1, printed
    assert not support.processes_under(tmp_path)
    finding = state(tmp_path / "run")["findings"][0]
    assert (finding["contract"], finding["replays"][0] > 1) == ("no-duplicates", True)
    results = support.summary(tmp_path / "run")["results"]
    assert {"passed", "failed"} <= {result["verdict"] for result in results}
    assert len(list(tmp_path.glob("run/allure-results/*-result.json"))) == len(results)
    folder = tmp_path / "run" / finding["folder"]
    assert "2 configmaps" in (folder / "report.md").read_text()
    assert (folder / "timeline.html").exists()

    assert support.command(*shlex.split(finding["again"])[1:], cwd=tmp_path).returncode == 1
    shutil.copytree(folder, tmp_path / "tests")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "tests"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "1 failed" in done.stdout, done.stdout
    assert "no-duplicates: the target created" in done.stdout


@pytest.mark.slow
def test_known_bugs_are_recognised_and_a_later_search_goes_on(tmp_path):
    bug = {"title": "Twins", "versions": "sound", "contracts": ["no-duplicates", "same-end-state"]}
    bugs = [bug | {"workload": "create", "plan": "lost-reply", "match": {"resource": "configmaps"}}]
    support.widgets(tmp_path, defect="random-names", bugs=bugs)
    for words, last in (
        (["--out=first"], "known bug"),
        (["--resume=first", "--out=second"], "trials"),
    ):
        with exploring(tmp_path, ".", *words) as running:
            until(running, last)
            running.send_signal(signal.SIGTERM)
            assert running.wait() == 3
    assert state(tmp_path / "first")["known_bugs"] == ["Twins"]
    assert state(tmp_path / "first")["findings"] == []
    first, second = (
        {r["fault"] for r in support.summary(tmp_path / n)["results"]} for n in ("first", "second")
    )
    assert first.isdisjoint(second)
    assert set(state(tmp_path / "first")["done"]) < set(state(tmp_path / "second")["done"])


def test_a_baseline_that_fails_stops_the_search(tmp_path):
    support.widgets(tmp_path, run={"command": ["sh", "-c", "echo no licence key; exit 3"]})
    done = support.command("explore", ".", "-n1", cwd=tmp_path)
    assert (done.returncode, "no licence key" in done.stdout) == (3, True), (
        done.stdout + done.stderr
    )


@pytest.mark.slow
def test_lasting_trouble_in_the_harness_stops_the_search(tmp_path):
    setup = [{"apply": "crd.yaml"}, {"run": ["test", "!", "-e", "broken"]}]
    support.widgets(tmp_path, setup=setup)
    with exploring(tmp_path, ".") as running:
        until(running, "derived")
        (tmp_path / "broken").touch()
        printed = running.communicate()[0]
    assert (running.returncode, "8 trials in a row had trouble" in printed) == (3, True), printed


@pytest.mark.slow
def test_a_failure_that_needs_no_fault_is_a_finding(tmp_path):
    support.widgets(tmp_path, defect="forgets", timeout="1s")
    spec = yaml.safe_load((tmp_path / "target.yaml").read_text())
    comes_back = {"wait": "configmaps/one", "for": "create", "timeout": "1s"}
    spec["workloads"]["create"] += [{"delete": "configmaps/one"}, comes_back]
    (tmp_path / "target.yaml").write_text(yaml.safe_dump(spec))
    done = support.command("explore", ".", "-n1", "--out=run", cwd=tmp_path)
    assert done.returncode == 1, done.stdout + done.stderr
    (finding,) = state(tmp_path / "run")["findings"]
    assert (finding["contract"], finding["faults"]) == ("converges", "no fault")


@pytest.mark.slow
def test_a_failure_that_is_not_confirmed_is_no_success(tmp_path):
    steps = yaml.safe_load((support.WIDGETS / "target.yaml").read_text())["workloads"]["create"]
    fails_once = {"run": ["sh", "-c", "! rm fail-next"]}
    support.widgets(tmp_path, workloads={"create": [fails_once, *steps]})
    with exploring(tmp_path, ".", "--budget=12s", "--out=run") as running:
        until(running, "derived")
        (tmp_path / "fail-next").touch()
        printed = running.communicate()[0]
    assert (running.returncode, "not confirmed: converges" in printed) == (3, True), printed


def test_a_search_that_decides_few_plans_says_so(tmp_path):
    support.widgets(tmp_path, timeout="1s")
    done = support.command("explore", ".", "-n1", "--budget=1ms", cwd=tmp_path)
    assert (done.returncode, "too few to say" in done.stdout) == (3, True), done.stdout
