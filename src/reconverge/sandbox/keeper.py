"""Makes a sandbox's namespaces, waits outside them, and removes what outlasts them.

It runs in a session of its own, so it still tidies up after Ctrl-C or `kill -9` of its owner.
With no arguments it only tries to make them, and exits with 0 if it can.
"""

import os
import shutil
import signal
import socket
import sys
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

from reconverge.sandbox import cgroups, leftovers, linux, mounts
from reconverge.sandbox.init import Init, Inside

_PRIVATE = linux.NEW_MOUNTS | linux.NEW_NET | linux.NEW_UTS | linux.NEW_IPC


def main(folder: Path, requests: Connection, exits: Connection, mode: str) -> None:
    groups = cgroups.plan(folder.name) if mode == "node" else {}
    try:
        leftovers.mark(folder, groups)
        cgroups.create(groups)
        if isolated := mode != "plain":
            _start_a_pid_namespace()
        child = os.fork()
        if not child:
            try:
                inside = _enter_the_rest(groups, network=mode != "open") if isolated else None
                requests.send(None)
                Init(requests, exits, inside).serve()
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        requests.close()
        exits.close()
        signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGKILL))
        # When process 1 ends, the kernel ends everything in its namespace before we wake.
        os.waitpid(child, 0)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        cgroups.remove(groups)


def _probe() -> int:
    """Take every step, since a system may grant a user namespace and refuse what it is for."""
    _start_a_pid_namespace()
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    _enter_the_rest({}, network=True)
    return 0


def _start_a_pid_namespace() -> None:
    """The next child is its process 1."""
    user, group = os.geteuid(), os.getegid()
    if user:
        linux.unshare(linux.NEW_USER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    linux.unshare(linux.NEW_PID)


def _enter_the_rest(groups: dict[str, Path], *, network: bool) -> Inside | None:
    from reconverge.sandbox.network import Network  # noqa: PLC0415 (Linux only)

    linux.die_with_parent()
    alone, inside = cgroups.unified(), None
    cgroups.join(groups)
    linux.unshare((_PRIVATE if network else linux.NEW_MOUNTS) | (linux.NEW_CGROUP if groups else 0))
    mounts.make_private()
    mounts.mount_proc()
    if network:
        socket.sethostname("node")
        inside = Network(has_a_node=bool(groups)).inside
    if groups:
        mounts.prepare_node()
        cgroups.mount(groups, alone=alone)
    return inside


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(_probe())
    _folder, _requests, _exits, _mode = sys.argv[1:]
    main(Path(_folder), Connection(int(_requests)), Connection(int(_exits)), _mode)
