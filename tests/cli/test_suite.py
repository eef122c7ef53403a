"""`reconverge suite` and the pytest plugin, as a user runs them."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from reconverge.base.bundled import SUITES

import support

SCENARIOS = """
import os
import pytest

@pytest.mark.trial("sound", plan="write-conflict")
def test_passes(trial):
    trial.run()

@pytest.mark.trial("buggy", plan="write-throttled")
def test_is_known(trial):
    trial.run()

@pytest.mark.trial("unrecorded", plan="write-throttled")
def test_breaks(trial):
    trial.run()

@pytest.mark.trial("sound", plan="registry-401")
def test_proves_nothing(trial):
    trial.run()

@pytest.mark.trial("sound")
def test_takes_its_worker_down(trial):
    os._exit(1)

def test_unrelated():
    assert os.getpid()
"""

FORGETTING = """
import gc
import weakref
import pytest

histories = []

@pytest.mark.trial("sound")
@pytest.mark.parametrize("number", range(3))
def test_earlier_histories_are_gone(trial, number):
    gc.collect()
    assert [history() for history in histories[:-1]] == [None] * (number - 1)
    histories.append(weakref.ref(trial._running.history))
"""


def selected(tmp_path, *words):
    done = support.command("suite", "--collect-only", "-q", *words, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    return [line.partition("::")[2] for line in done.stdout.splitlines() if "::" in line]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["-m", "smok"], "unknown marker 'smok'. Did you mean 'smoke'?"),
        (["-m", "not latancy", "-n", "2"], "unknown marker 'latancy'. Did you mean 'latency'?"),
        (["--fault", "registry-402"], "unknown plan 'registry-402'. Did you mean 'registry-401'?"),
        ([SUITES / "olm", "--fault", "bundle-402"], "Did you mean 'bundle-401'?"),
        (["--target-version", "v0.44"], "unknown version 'v0.44'. Did you mean 'v0.44.0'?"),
        (["--cluster", "embeded"], "unknown cluster 'embeded'. Did you mean 'embedded'?"),
        (["--target", "knative"], "unknown target 'knative'."),
    ],
)
def test_an_unknown_name_is_bad_input(tmp_path, words, said):
    done = support.command("suite", *words, cwd=tmp_path)
    assert done.returncode == 2
    assert said in done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    assert not list(tmp_path.iterdir())


def test_a_family_marker_picks_only_its_trials(tmp_path):
    tests = selected(tmp_path, "-m", "registry and knative_serving")
    assert "test_recovers_from_registry_401[v0.42.2]" in tests
    assert all("registry" in test or "digest" in test for test in tests)


def test_a_version_and_repeats_replace_a_scenarios_own(tmp_path):
    tests = selected(tmp_path, "-k", "from_registry", "--target-version=v0.44.0", "--repeat=2")
    assert tests == [f"test_recovers_from_registry_401[v0.44.0-{n}]" for n in (1, 2)]


@pytest.mark.parametrize(
    "words", [["-k", "nothing_has_this_name"], ["--target", support.WIDGETS, "-m", "registry"]]
)
def test_a_run_in_which_nothing_is_left_is_inconclusive(tmp_path, words):
    done = support.command("suite", *words, cwd=tmp_path)
    assert done.returncode == 3
    assert "inconclusive: " in done.stdout


@pytest.mark.programs
def test_a_missing_program_is_named(tmp_path):
    target = support.widgets(tmp_path / "t", run={"command": ["no-such-operator"]})
    done = support.command("suite", "--target", target, cwd=tmp_path)
    assert done.returncode == 2
    assert done.stdout.count("the program 'no-such-operator' is missing") == 1


@pytest.mark.cluster
@pytest.mark.slow
def test_every_verdict_under_plain_pytest_with_workers(tmp_path):
    bug = {
        "title": "Gives up",
        "versions": ["sound"],
        "contracts": ["converges"],
        "workload": "create",
    }
    support.widgets(tmp_path / "sound")
    bugs = [bug | {"plan": "write-throttled"}]
    support.widgets(tmp_path / "buggy", defect="gives-up", timeout="2s", bugs=bugs)
    support.widgets(tmp_path / "unrecorded", defect="gives-up", timeout="2s")
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["reconverge.plugin"]\n')
    (tmp_path / "test_it.py").write_text(SCENARIOS)
    argv = [sys.executable, "-m", "pytest", "-n2"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=False)

    run = tmp_path / "reports" / "latest"
    verdicts = {r["test"].partition("::")[2]: r["verdict"] for r in support.summary(run)["results"]}
    assert verdicts == {
        "test_passes[sound]": "passed",
        "test_is_known[sound]": "known-bug",
        "test_breaks[sound]": "failed",
        "test_proves_nothing[sound]": "inconclusive",
        "test_takes_its_worker_down[sound]": "inconclusive",
    }, done.stdout
    assert done.returncode == 1
    assert "1 failed, 2 passed, 1 xfailed, 2 errors" in done.stdout
    assert 'pytest "test_it.py::test_breaks[sound]"' in done.stdout
    counts = ElementTree.parse(run / "junit.xml").find("testsuite").attrib
    assert [counts[key] for key in ("tests", "failures", "errors", "skipped")] == [
        "5",
        "1",
        "2",
        "1",
    ]
    allure = [json.loads(path.read_text()) for path in run.glob("allure-results/*-result.json")]
    failed = next(result for result in allure if result["status"] == "failed")
    assert [step["status"] for step in failed["steps"] if "wait" in step["name"]] == ["failed"]
    assert "timeline.html" in [attachment["name"] for attachment in failed["attachments"]]


@pytest.mark.slow
def test_a_long_run_does_not_keep_its_histories_in_memory(tmp_path):
    support.widgets(tmp_path / "sound")
    (tmp_path / "test_it.py").write_text(FORGETTING)
    argv = [sys.executable, "-m", "pytest", "-p", "reconverge.plugin"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "3 passed" in done.stdout, done.stdout
