"""--hold, --attach and --pdb, each worked from a second process as a user would."""

import contextlib
import os
import pty
import re
import subprocess
import sys

import pytest

from reconverge.programs import pinned

import support

pytestmark = [pytest.mark.cluster, pytest.mark.slow]

AS_A_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
EITHER_USER = pytest.mark.parametrize(
    "prefix",
    [
        pytest.param([], id="as-we-are"),
        pytest.param(
            AS_A_USER,
            id="not-root",
            marks=pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs root to give up"),
        ),
    ],
)
OPERATOR = """
from kubernetes import client, config, watch

config.load_kube_config()
api, kind = client.CustomObjectsApi(), ("example.test", "v1")
for event in watch.Watch().stream(api.list_cluster_custom_object, *kind, "widgets"):
    meta = event["object"]["metadata"]
    if event["type"] == "ADDED":
        breakpoint()
        status = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
        api.patch_namespaced_custom_object_status(
            *kind, meta["namespace"], "widgets", meta["name"], status
        )
"""


@contextlib.contextmanager
def talking_to(argv, folder, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, cwd=folder, text=True, **pipes | options) as running:
        try:
            yield running
        finally:
            running.terminate()


def heard(running, pattern):
    said = ""
    for line in running.stdout:
        if found := re.search(pattern, line):
            return found[found.re.groups]
        said += line
    raise AssertionError(f"it ended without saying {pattern!r}:\n{said}")


def names_of_widgets(kubeconfig, prefix=()):
    argv = [*prefix, pinned.kubectl(), f"--kubeconfig={kubeconfig}", "get", "widgets", "-oname"]
    return subprocess.run(argv, capture_output=True, text=True, check=False).stdout.split()


@EITHER_USER
def test_a_held_trial_can_be_looked_at_until_enter_is_pressed(tmp_path, prefix):
    support.widgets(tmp_path, defect="gives-up", timeout=3)
    words = ["check", ".", "--fault=write-throttled", "--hold", "--keep-cluster", "-n2"]
    with talking_to([*prefix, support.RECONVERGE, *words], tmp_path) as check:
        heard(check, "--keep-cluster does nothing")
        heard(check, "-n does nothing")
        assert "got 429, and it did not try again" in heard(check, "they part.*")
        kubeconfig = heard(check, r"export KUBECONFIG=(\S+)")
        heard(check, "press Enter")
        assert names_of_widgets(kubeconfig, prefix) == ["widget.example.test/one"]
        assert "1 failed" in check.communicate("\n")[0]
    assert check.returncode == 1
    assert not os.path.exists(kubeconfig)  # noqa: PTH110


def test_pdb_opens_once_in_the_scenario_while_the_cluster_stands(tmp_path):
    support.widgets(tmp_path)
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["reconverge.plugin"]')
    (tmp_path / "test_it.py").write_text(
        "import pytest\n"
        "@pytest.mark.trial('target.yaml')\n"
        "@pytest.mark.parametrize('size', [41])\n"
        "def test_it(trial, size):\n"
        "    trial.run()\n"
        "    assert not trial.objects('widgets')\n"
    )
    with talking_to([sys.executable, "-um", "pytest", "--pdb"], tmp_path) as run:
        kubeconfig = heard(run, r"export KUBECONFIG=(\S+)")
        heard(run, "entering PDB")
        assert names_of_widgets(kubeconfig) == ["widget.example.test/one"]
        print("p size + 1\ncontinue", file=run.stdin, flush=True)
        # `communicate` would miss what has been read ahead.
        said = run.stdout.read()
        run.wait()
    assert "(Pdb) 42" in said
    assert "entering PDB" not in said
    assert "(size=41)" in said
    assert run.returncode == 1


@EITHER_USER
def test_a_deadline_waits_for_an_attached_operator_at_a_breakpoint(tmp_path, prefix):
    run = {"command": [sys.executable, "widget_operator.py"], "env": {"PYTHONBREAKPOINT": "0"}}
    support.widgets(tmp_path, timeout=5, run=run, contracts=[], recreates=[])
    (tmp_path / "widget_operator.py").write_text(OPERATOR)
    words = ["check", ".", "--fault=none", "--attach"]
    with talking_to([*prefix, support.RECONVERGE, *words], tmp_path) as check:
        source = heard(check, r"environment  (source .*)")
        start = f"{source}; PYTHONBREAKPOINT= exec {sys.executable} -u widget_operator.py"
        with talking_to([*prefix, "bash", "-c", start], tmp_path) as debugger:
            heard(debugger, "^-> ")
            heard(check, "is past its deadline, and waits on")
            debugger.stdin.write("continue\n")
            debugger.stdin.flush()
            heard(check, "^1 passed")
        assert check.wait() == 0


def test_a_terminal_is_told_which_trials_run_and_at_which_step(tmp_path):
    support.widgets(tmp_path, defect="gives-up", timeout=5)
    ours, theirs = pty.openpty()
    argv = [support.RECONVERGE, "check", ".", "--fault=write-throttled"]
    with talking_to(argv, tmp_path, stderr=theirs) as check, open(ours) as check.stdout:  # noqa: PTH123
        os.close(theirs)
        heard(check, "running widgets .*, create as a baseline")
        heard(check, "create under write-throttled: at step 2, wait for widgets/one")
