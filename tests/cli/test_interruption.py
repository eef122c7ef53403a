"""Ctrl-C and SIGTERM end a command with one line, whatever it is doing, and leave nothing."""

import os
import signal
import subprocess
import sys

import pytest

import support

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
]

# Each is a line of the log that `--verbose` shows.
PHASES = {
    "build": "building widgets",
    "cluster": "starting the embedded cluster",
    "etcd": "starting etcd",
    "steps": "step: ",
    "clean-up": "removing the trial's objects",
}


def as_from_a_terminal():
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize(
    ("words", "phase", "how"),
    [
        *(("check -n0", phase, signal.SIGINT) for phase in PHASES),
        ("check -n2", "cluster", signal.SIGINT),
        ("check -n2", "etcd", signal.SIGTERM),
        ("explore -n1", "build", signal.SIGTERM),
        ("explore -n1", "cluster", signal.SIGINT),
        ("explore -n1", "etcd", signal.SIGTERM),
    ],
)
def test_it_ends_with_one_line(tmp_path, words, phase, how):
    support.widgets(tmp_path, build=["sleep", "600" if phase == "build" else "0"])
    with subprocess.Popen(
        [support.RECONVERGE, *words.split(), ".", "--verbose"],
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=as_from_a_terminal,  # noqa: PLW1509
    ) as running:
        support.until(running, PHASES[phase])
        # Ctrl-C goes to every process of the terminal's group.
        (os.killpg if how == signal.SIGINT else os.kill)(running.pid, how)
        said = running.communicate()[1]
    assert (running.returncode, said.splitlines()[-1]) == (3, "reconverge: interrupted."), said
    assert "Traceback" not in said
    assert support.processes_under(tmp_path) == []
