"""What a run does to the machine, and what the machine may do to a run."""

import contextlib
import os
import select
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from reconverge.sandbox import addresses

import support

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
]
AS_ROOT = pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs root")
TESTS = """
import signal
import pytest

# A shell starts a background job with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

@pytest.mark.trial("sound", plan="write-conflict")
def test_first(trial):
    trial.run()

@pytest.mark.trial("sound")
def test_second(trial):
    sandbox = trial._running.cluster.sandbox
    print("sandbox", sandbox._keeper.pid, sandbox.folder, flush=True)
    input()
"""
FROZEN = """
import os, signal, pytest

@pytest.mark.trial("sound")
def test_frozen(trial):
    trial.inject("watch-silent", match={"resource": "widgets"}, end={"count": 1})
    trial.run(steps=1)

    def freeze(record):
        if getattr(record, "action", "") == "wait":
            os.kill(os.getpid(), signal.SIGSTOP)

    trial._running.history.listen(freeze)
    trial.wait("widgets/one", "condition=Ready", timeout=2)
"""


@contextlib.contextmanager
def in_its_second_trial(folder, *words):
    """The run, its sandbox's folder, and a handle that is readable once its keeper has ended."""
    support.widgets(folder / "sound", cluster={"node": support.CAN_RUN_A_NODE})
    (folder / "test_it.py").write_text(TESTS)
    argv, pipe = [support.RECONVERGE, "suite", "test_it.py", "-s", *words], subprocess.PIPE
    with subprocess.Popen(argv, cwd=folder, stdin=pipe, stdout=pipe, text=True) as running:
        keeper, sandbox = next(line for line in running.stdout if "sandbox " in line).split()[-2:]
        with os.fdopen(os.pidfd_open(int(keeper))) as ended:
            yield running, Path(sandbox), ended


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_results_and_leaves_nothing(tmp_path, how):
    with in_its_second_trial(tmp_path, "--out=run") as (running, sandbox, ended):
        assert support.processes_under(sandbox)
        running.send_signal(how)
        assert running.wait() == (-how if how == signal.SIGKILL else 3)
        select.select([ended], [], [], 60)

    summary = support.summary(tmp_path / "run")
    assert ([r["verdict"] for r in summary["results"]], summary["finished"]) == (["passed"], False)
    assert not support.processes_under(sandbox)
    assert not sandbox.exists()
    assert sandbox.name not in Path("/proc/self/mounts").read_text()
    assert not list(Path("/sys/fs/cgroup").glob(f"**/{sandbox.name}"))


@AS_ROOT
def test_a_run_shares_nothing_with_another_run_or_another_user(tmp_path):
    with in_its_second_trial(tmp_path) as (running, sandbox, _):
        other = support.command("check", "sound", "--fault=lost-reply", cwd=tmp_path)
        assert other.returncode == 0, other.stdout

        private = [*sandbox.rglob("*kubeconfig"), *sandbox.glob("*.key"), sandbox / "users.csv"]
        assert {oct(path.stat().st_mode & 0o777) for path in private} == {"0o600"}
        etcd = sandbox / "etcd:2379"
        assert etcd.is_socket()
        assert subprocess.run(["test", "-e", etcd], user="nobody", cwd="/", check=False).returncode
        # The kubelet's address exists only in the sandbox's own network.
        with socket.socket() as probe, pytest.raises(OSError, match="Cannot assign"):
            probe.bind((addresses.HOST, 0))
        running.communicate("\n")
    assert running.returncode == 0
    assert len(list(tmp_path.glob("reports/2*/summary.json"))) == 2


def test_a_deadline_that_passes_while_the_machine_stands_still_blames_nobody(tmp_path):
    support.widgets(tmp_path / "sound")
    (tmp_path / "test_it.py").write_text(FROZEN)
    argv = [support.RECONVERGE, "suite", "test_it.py"]
    with subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as running:
        os.waitid(os.P_PID, running.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        time.sleep(3)  # The freeze itself.
        running.send_signal(signal.SIGCONT)
        assert "the machine was too starved to judge a deadline" in running.communicate()[0]
    assert running.returncode == 3


@AS_ROOT
def test_a_full_disk_is_named_and_the_run_is_not_green(tmp_path):
    script = 'mount -t tmpfs -o size=60k small "$0" && exec "$@"'
    words = ["suite", "--target", support.WIDGETS, "-k", "write", f"--out={tmp_path}/run"]
    argv = ["unshare", "--mount", "sh", "-c", script, tmp_path, support.RECONVERGE, *words]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert done.returncode == 3
    assert "the disk is full" in done.stdout
    assert "INTERNALERROR" not in done.stdout
