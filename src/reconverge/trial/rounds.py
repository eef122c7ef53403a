"""For `check --watch`: each edit begins a round, and ends the trials of the one before."""

import threading

from reconverge.history.recorder import Recorder


class Rounds:
    """A worker's. An overtaken trial ends at its next wait, and cleans up as it always does."""

    def __init__(self) -> None:
        self.current = 0
        """That of the job at hand."""
        self._newest = 0
        self._history: Recorder | None = None
        self._lock = threading.Lock()

    def follow(self, history: Recorder) -> None:
        with self._lock:
            self._history = history
            self._end_if_overtaken()

    def overtake(self, newest: int) -> None:
        """Any thread may call it."""
        with self._lock:
            self._newest = newest
            self._end_if_overtaken()

    def _end_if_overtaken(self) -> None:
        if self._history and self._newest > self.current:
            self._history.trouble("the target was edited meanwhile.")
