"""Find and end all that a program started, even what left its process group and its session.

The mark of a family is a resource limit that Linux passes on to every child and never enforces.
It needs no privilege, no cgroup and no namespace. Other systems have no such mark.
"""

import contextlib
import os
import resource
import secrets
import signal
import sys
from pathlib import Path

# The limit on file locks, which has had no effect since Linux 2.4.25.
_RLIMIT_LOCKS = 10


def new() -> int:
    return 2**61 + secrets.randbits(60)


def join(family: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(_RLIMIT_LOCKS, (family, resource.getrlimit(_RLIMIT_LOCKS)[1]))


def end(family: int) -> None:
    """Kill its members, and look again until none has forked meanwhile."""
    killed: set[int] = set()
    while members := _members(family) - killed:
        for pid in members:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        killed |= members


def is_runnable(family: int) -> bool:
    """Whether a thread of one of its members is on a core, or waits for one."""
    for pid in _members(family):
        with contextlib.suppress(OSError):
            threads = Path(f"/proc/{pid}/task").glob("*/stat")
            if any(thread.read_bytes().rpartition(b") ")[2].startswith(b"R") for thread in threads):
                return True
    return False


def _members(family: int) -> set[int]:
    found = set()
    if sys.platform == "linux":
        for pid in (int(entry.name) for entry in os.scandir("/proc") if entry.name.isdecimal()):
            with contextlib.suppress(OSError):
                if resource.prlimit(pid, _RLIMIT_LOCKS)[0] == family:
                    found.add(pid)
    return found
