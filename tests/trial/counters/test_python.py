"""A Python target's coverage, from a process that is killed."""

import json
import subprocess
import sys

import pytest

from reconverge.base import progress
from reconverge.programs import conda
from reconverge.reports.coverage import files, totals
from reconverge.reports.results import summary

import counted
import support

MAIN = """import importlib, sys, threading, time
def work():
    importlib.import_module(
        sys.argv[1])
def idle():
    return 1
thread = threading.Thread(target=work)
thread.start(); thread.join()
print("coverage" in sys.modules, threading.active_count(), flush=True)
time.sleep(60)
"""
RAN = {1: True, 2: True, 3: True, 5: True, 6: False, 7: True, 8: True, 9: True, 10: True}
BRANCHES = """def reconcile(api, client, cache):
    try:
        api.read_namespaced_pod(
            "a")
    except (KeyError, ApiException):
        pass
    except ValueError:
        pass
    try:
        len("a")
        if not cache:
            client.create("a")
    except:
        pass
    try:
        len("a")
    except Exception:
        pass
class Cache:
    def read_namespaced_pod(self, name): ...
reconcile(Cache(), None, True)
"""
OPERATOR = """import base64, json, os, ssl, time, urllib.error, urllib.request
config = json.load(open(os.environ["KUBECONFIG"]))
cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
tls = ssl.create_default_context(
    cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
namespace = config["contexts"][0]["context"]["namespace"]
def send(method, path, body=None):
    url = f"{cluster['server']}/apis/example.test/v1/namespaces/{namespace}/widgets{path}"
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/merge-patch+json"}
    data = body and json.dumps(body).encode()
    return urllib.request.urlopen(
        urllib.request.Request(url, data, headers, method=method), context=tls)
def reconcile(widget):
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    while "status" not in widget:
        try:
            widget = json.load(send("PATCH", "/one/status", ready))
        except urllib.error.HTTPError:
            time.sleep(0.1)
        except ConnectionError:
            time.sleep(0.1)
for line in send("GET", "?watch=1"):
    reconcile(json.loads(line)["object"])
"""


@pytest.fixture
def release(tmp_path):
    sources = {
        "main.py": MAIN,
        "one.py": "import library\n",
        "two.py": "if not __name__:\n    pass\n",
        "branches.py": BRANCHES,
        "site-packages/library.py": "x = 1\n",
        ".coveragerc": "[run]\nomit = *\ndata_file = theirs\n",
    }
    return counted.release_of(counted.project(tmp_path / "my [café]", sources), tmp_path)


def run(release, scratch, module, *, python=(sys.executable,)):
    argv = [*python, "main.py", module]
    variables = {"PYTHONPATH": "site-packages", "PYTHONDONTWRITEBYTECODE": "1"}
    return counted.trial(release, argv, scratch, **variables)


def test_its_own_lines_outlive_a_kill_and_nothing_else_shows(release, tmp_path):
    before = set(release.target.folder.rglob("*"))
    assert run(release, tmp_path / "a", "one") == "False 1\n"
    assert counted.lines_of(tmp_path) == {"main.py": RAN, "one.py": {1: True}}
    assert set(release.target.folder.rglob("*")) == before


def test_a_file_that_git_ignores_is_not_saved(tmp_path):
    sources = {"main.py": MAIN, "login.py": "TOKEN = 'fake'\n", ".gitignore": "login.py\n"}
    folder = counted.project(tmp_path / "my [café]", sources)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    run(counted.release_of(folder, tmp_path), tmp_path / "a", "login")
    assert list(counted.lines_of(tmp_path)) == ["main.py"]


@pytest.mark.slow
@pytest.mark.programs
@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_the_target_may_have_another_python(release, tmp_path, version):
    python = conda.install(f"Python {version}", [f"python ={version}"]) / "python"
    run(release, tmp_path / "a", "one", python=[python])
    assert counted.lines_of(tmp_path)["main.py"] == RAN


def test_trials_and_shards_that_import_different_files_add_up(release, tmp_path):
    shards = []
    for module in ("one", "two"):
        run(release, tmp_path / f"counters of {module}", module)
        shard = counted.release_of(release.target.folder, tmp_path / module)
        run(shard, tmp_path / f"counters of {module}", module)
        shards += files.finish(tmp_path / module)
    assert set(counted.lines_of(tmp_path)) == {"main.py", "one.py", "two.py"}
    [whole], [merged] = files.finish(tmp_path), totals.merged(shards)
    assert (merged.lines, merged.sentence) == (whole.lines, whole.sentence)
    assert whole.sentence.startswith("83% of the statements in the files that it imported ran")
    files.bring([tmp_path / "one", tmp_path / "two"], tmp_path / "one")
    profile = f"coverage/{whole.name}.lcov"
    assert (tmp_path / "one" / profile).read_text() == (tmp_path / profile).read_text()


def test_a_branch_is_an_except_clause_that_may_catch_an_api_calls_error(release, tmp_path):
    run(release, tmp_path / "a", "branches")
    [found] = files.finish(tmp_path)
    assert [(b.line, b.condition, b.call, b.state) for b in found.branches] == [
        (5, "except (KeyError, ApiException)", "branches.py:3", "sent no request"),
        (13, "except", "branches.py:12", "never reached"),
    ]


def test_the_users_own_coverage_run_is_left_alone(release, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "say", (notices := []).append)
    for scratch in "ab":
        python = [sys.executable, "-m", "coverage", "run", "--rcfile=/dev/null"]
        assert run(release, tmp_path / scratch, "one", python=python) == "True 1\n"
    assert files.finish(tmp_path) == []
    [notice] = notices
    assert notice.endswith("it runs under a debugger or under your own coverage.py")


def test_a_module_that_coverage_py_imports_hides_none_of_the_targets(release, tmp_path):
    (release.target.folder / "platform.py").write_text("print('its own', flush=True)\n")
    assert run(release, tmp_path / "a", "platform") == "its own\n"


def test_damaged_counters_are_only_reported(release, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "say", (notices := []).append)
    (tmp_path / "a/other").mkdir(parents=True)
    (tmp_path / "a/other/1.lines").write_text("{")
    run(release, tmp_path / "a", "one")
    assert "a trial is missing from the coverage" in notices[0]


@pytest.mark.slow
@pytest.mark.cluster
def test_a_run_marks_each_except_clause(tmp_path):
    command = {"command": [sys.executable, "main.py"]}
    folder = counted.project(tmp_path, {"op/main.py": OPERATOR}, run=command) / "op"
    for name in ("target.yaml", "crd.yaml", "widget.yaml"):
        (tmp_path / name).rename(folder / name)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    refusal = {"inject": "error", "status": 500, "match": {"verb": "patch"}, "end": {"count": 1}}
    (folder / "plans").mkdir()
    (folder / "plans/refused.yaml").write_text(json.dumps({"faults": [refusal]}))
    done = support.command("check", ".", "--fault=refused", "--out=run", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    [found] = summary.read(folder / "run").coverage
    assert [(b.call, b.state, b.plan) for b in found.branches] == [
        ("op/main.py:17", "ran", "refused"),
        ("op/main.py:17", "never ran", ""),
    ]
    assert "SF:op/main.py\n" in (folder / "run/coverage/widgets-default.lcov").read_text()
    assert "ran under refused" in (folder / "run/coverage/widgets-default.html").read_text()
