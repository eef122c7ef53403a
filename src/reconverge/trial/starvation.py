"""Notice when the machine is too starved for a deadline to say anything about the target."""

import contextlib
import hashlib
import threading
import time
from collections.abc import Iterator

from reconverge.history.recorder import Recorder
from reconverge.history.records import Starved

_BEAT = 0.5
# Seconds of work in each check. The kernel favours a waking thread for a shorter time than this.
_WORK = 0.004
# Hashing this much lets go of the GIL, so our other threads do not count as a busy machine.
_BLOCK = bytes(2**20)
_LEAST_SHARE = 1 / 25


class StarvationMonitor:
    """Twice a second it does a little work, and sees what share of a core it was given."""

    def __init__(self, history: Recorder) -> None:
        self._history = history
        self._last = history.now()
        self._stopped = threading.Event()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._history.before_finishing(self._catch_up)
        threading.Thread(target=self._run, name="starvation", daemon=True).start()
        try:
            yield
        finally:
            self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.wait(_BEAT):
            began = time.thread_time()
            while (spent := time.thread_time() - began) < _WORK:
                hashlib.sha256(_BLOCK)
            self._note(_BEAT + spent / _LEAST_SHARE)

    def _catch_up(self) -> None:
        """Check once more as the history ends, in case a freeze has kept the thread from it."""
        self._note(2 * _BEAT)

    def _note(self, allowed: float) -> None:
        since, self._last = self._last, self._history.now()
        if self._last - since > allowed:
            self._history.add(Starved(since=since))
