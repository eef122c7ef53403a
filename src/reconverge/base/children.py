"""Programs that run on the machine itself. They end when we do, with all that they started."""

import atexit
import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from reconverge.base import reaper

_PATIENCE = 5.0
_LOOK_EVERY = 0.5
_starting = threading.Lock()
_reapers: list[subprocess.Popen[bytes]] = []
"""The one reaper of this process, once it has been needed."""


@contextlib.contextmanager
def started(argv: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """`options` are Popen's. Unless it has exited with 0 after the block, all of it is ended."""
    with _starting:
        if not _reapers:
            _reapers.append(_start_reaper())
        child = subprocess.Popen(argv, **options)
        _tell("watch", child)
    try:
        yield child
    finally:
        _tell("forget" if child.returncode == 0 else "end", child)


def end_with_our_parent() -> None:
    """For a worker, whose results nobody would take after `kill -9` of the command."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(_LOOK_EVERY)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, args=[os.getppid()], name="parent", daemon=True).start()


def _start_reaper() -> subprocess.Popen[bytes]:
    # It has a session of its own, so that Ctrl-C does not reach it.
    return subprocess.Popen(
        [sys.executable, "-P", reaper.__file__],
        bufsize=0,
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _tell(order: str, child: subprocess.Popen[bytes]) -> None:
    assert _reapers[0].stdin
    with contextlib.suppress(OSError, ValueError):
        _reapers[0].stdin.write(f"{order} {child.pid}\n".encode())


@atexit.register
def end_all() -> None:
    """A worker of `multiprocessing` has to call this, since it runs no exit handler."""
    # It is never released, since threads run on for a moment and must start no more.
    _starting.acquire(timeout=_PATIENCE)
    for process in _reapers:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=_PATIENCE)
