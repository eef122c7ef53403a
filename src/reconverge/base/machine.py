"""What kind of machine this is, and how much of it is ours."""

import math
import os
import platform
import sys
from pathlib import Path

# A container sees its own limits here: in cgroup v2's files, or else in v1's.
CGROUP = Path("/sys/fs/cgroup")


def architecture(name: str = platform.machine().lower()) -> str:
    """An architecture, by default this machine's, as Go and image configs name it."""
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(name, name)


def cores() -> int:
    """Within this process's affinity and its container's quota."""
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    limit = _numbers("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    # Where there is no quota, only the period is a number.
    return min(usable, math.ceil(limit[0] / limit[1])) if limit[1:] else usable


def memory() -> int:
    """In bytes, within the container's limit."""
    whole = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([whole, *_numbers("memory.max", "memory/memory.limit_in_bytes")])


def _numbers(*names: str) -> list[int]:
    files = filter(Path.is_file, (CGROUP / name for name in names))
    return [int(word) for file in files for word in file.read_text().split() if word.isdecimal()]
