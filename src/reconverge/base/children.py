"""Programs that a background thread runs. No signal reaches that thread, so they end at exit."""

import atexit
import contextlib
import subprocess
import threading
from collections.abc import Callable, Iterator

_PATIENCE = 2.0
_starting = threading.Lock()
_running: set[subprocess.Popen[bytes]] = set()


@contextlib.contextmanager
def ended_at_exit(
    start: Callable[[], subprocess.Popen[bytes]],
) -> Iterator[subprocess.Popen[bytes]]:
    with _starting:
        _running.add(child := start())
    yield child
    _running.discard(child)


@atexit.register
def _end_all() -> None:
    # It is never released, since threads run on for a moment and must start no more.
    _starting.acquire(timeout=_PATIENCE)
    for child in list(_running):
        child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_PATIENCE)
