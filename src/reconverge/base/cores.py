"""How busy the machine's cores are."""

import os
from pathlib import Path

SAMPLE = 1.0
_SPARE = 0.25
_STAT = Path("/proc/stat")


class IdleCores:
    def __init__(self) -> None:
        self._ticks = _ticks()
        self._spare_samples = 0

    def sample(self) -> None:
        """Call it every SAMPLE seconds."""
        (idle_before, before), (idle, every) = self._ticks, _ticks()
        self._ticks = idle, every
        if every > before:
            is_spare = (idle - idle_before) / (every - before) > _SPARE
        else:
            is_spare = os.getloadavg()[0] < (os.cpu_count() or 1)
        self._spare_samples = self._spare_samples + 1 if is_spare else 0

    def take_spare(self, samples: int) -> bool:
        """Whether the cores were partly idle in so many samples in a row. They count only once."""
        if self._spare_samples < samples:
            return False
        self._spare_samples = 0
        return True


def _ticks() -> tuple[int, int]:
    """The idle and the total CPU ticks so far, if the system tells them."""
    if not _STAT.exists():
        return 0, 0
    counts = [int(word) for word in _STAT.read_text().partition("\n")[0].split()[1:9]]
    return counts[3] + counts[4], sum(counts)
