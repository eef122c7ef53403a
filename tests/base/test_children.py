import subprocess
import sys

import pytest

import support

# The first program starts just as Python exits, and the second would start after that.
SCRIPT = """
import atexit, subprocess, threading, time
atexit.register(time.sleep, 0.5)
from reconverge.base import children
begun = threading.Event()

def start():
    begun.set()
    time.sleep(0.2)
    return subprocess.Popen(["sleep", "60"])

def work():
    for _ in range(2):
        with children.ended_at_exit(start) as child:
            child.wait()

threading.Thread(target=work, daemon=True).start()
begun.wait()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_program_that_starts_as_we_exit_is_ended_too(tmp_path):
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, check=True)
    assert support.processes_under(tmp_path) == []
