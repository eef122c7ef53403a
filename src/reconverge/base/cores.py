"""How busy the machine's cores are."""

import os
import time
from pathlib import Path

SAMPLE = 1.0
_SPARE = 0.25
_STAT = Path("/proc/stat")


class IdleCores:
    def __init__(self) -> None:
        self._when, self._ticks = time.monotonic(), _ticks()

    def take_spare(self) -> bool:
        """Whether the cores were partly idle since the last call. True at most once a sample."""
        if time.monotonic() - self._when < SAMPLE:
            return False
        (idle_before, before), (idle, every) = self._ticks, _ticks()
        self._when, self._ticks = time.monotonic(), (idle, every)
        if every > before:
            return (idle - idle_before) / (every - before) > _SPARE
        return os.getloadavg()[0] < (os.cpu_count() or 1)


def _ticks() -> tuple[int, int]:
    """The idle and the total CPU ticks so far, if the system tells them."""
    if not _STAT.exists():
        return 0, 0
    counts = [int(word) for word in _STAT.read_text().partition("\n")[0].split()[1:9]]
    return counts[3] + counts[4], sum(counts)
