"""What this machine lets a sandbox do."""

import contextlib
import functools
import os
import resource
import subprocess
import sys
from pathlib import Path

from reconverge.sandbox import cgroups

_CAP_SYS_ADMIN = 21
_UBUNTUS_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# macOS refuses more, whatever its hard limit says.
_MOST_FILES = 10_240


@functools.cache
def why_no_namespaces() -> str | None:
    """The reason that a sandbox cannot be private, with the way round it."""
    if sys.platform != "linux":
        return "only Linux has namespaces"
    argv = [sys.executable, "-m", f"{__package__}.keeper"]
    if not subprocess.run(argv, cwd="/", capture_output=True, check=False).returncode:
        return None
    if os.geteuid() and _UBUNTUS_SWITCH.exists() and _UBUNTUS_SWITCH.read_text().strip() == "1":
        fix = f"sudo sysctl -w kernel.{_UBUNTUS_SWITCH.name}=0"
        return f"AppArmor denies this user namespaces (`{fix}` allows them)"
    return "this user may not make namespaces (root may, and in a container it takes --privileged)"


def why_no_node() -> str | None:
    """The reason that this process cannot run a kubelet, if there is one."""
    if sys.platform != "linux":
        return "the embedded node needs Linux"
    if os.geteuid():
        return "the embedded node needs root"
    held = Path("/proc/self/status").read_text().partition("CapEff:")[2].split()[0]
    if not int(held, 16) >> _CAP_SYS_ADMIN & 1 or why_no_namespaces():
        return "the embedded node needs CAP_SYS_ADMIN, as in a privileged container"
    return None if cgroups.is_systemds() else cgroups.why_undivided()


def allow_many_files() -> None:
    """Each watch takes some file descriptors, and the usual soft limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
