"""What we start on the machine ends when we do, however we end."""

import signal
import subprocess
import sys

import psutil
import pytest

import support

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# The first program starts just as Python exits, and the second would start after that.
AS_WE_EXIT = """
import atexit, subprocess, threading, time
atexit.register(time.sleep, 0.5)
from reconverge.base import children
begun, popen = threading.Event(), subprocess.Popen

def slowly(*words, **options):
    begun.set()
    time.sleep(0.2)
    return popen(*words, **options)

def work():
    for _ in range(2):
        with children.started(["sleep", "60"]) as child:
            child.wait()

subprocess.Popen = slowly
threading.Thread(target=work, daemon=True).start()
begun.wait()
"""
WITH_A_GRANDCHILD = """
import signal
from reconverge.base import children
signal.signal(signal.SIGTERM, signal.default_int_handler)
with children.started(["sh", "-c", "read go; sleep 60 & echo $!; wait"]) as child:
    print("started", flush=True)
    child.wait()
"""
A_WORKER = """
import os, time
from reconverge.base import children
if not os.fork():
    children.end_with_our_parent()
    print(os.getpid(), flush=True)
time.sleep(60)
"""


def ends(process):
    try:
        process.wait(20)
    except psutil.TimeoutExpired:
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_program_that_starts_as_we_exit_is_ended_too(tmp_path):
    subprocess.run([sys.executable, "-c", AS_WE_EXIT], cwd=tmp_path, check=True)
    assert support.processes_under(tmp_path) == []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_what_a_program_started_is_ended_with_it(how):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WITH_A_GRANDCHILD], **pipes) as owner:
        owner.stdout.readline()
        owner.stdin.close()
        grandchild = psutil.Process(int(owner.stdout.readline()))
        owner.send_signal(how)
    assert ends(grandchild)


def test_a_worker_ends_when_its_command_is_killed():
    with subprocess.Popen([sys.executable, "-c", A_WORKER], stdout=subprocess.PIPE) as command:
        worker = psutil.Process(int(command.stdout.readline()))
        command.kill()
    assert ends(worker)
