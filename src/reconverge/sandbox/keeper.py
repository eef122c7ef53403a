"""Makes a sandbox's namespaces, waits outside them, and removes what outlasts them.

It runs in a session of its own, so it still tidies up after Ctrl-C or `kill -9` of its owner.
"""

import contextlib
import os
import shutil
import signal
import socket
import sys
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

from reconverge.sandbox import cgroups, leftovers, linux, mounts
from reconverge.sandbox.init import Init

_PRIVATE = linux.NEW_MOUNTS | linux.NEW_NET | linux.NEW_UTS | linux.NEW_IPC


def main(folder: Path, requests: Connection, exits: Connection, mode: str) -> None:
    node = mode == "node"
    groups = cgroups.plan(folder.name) if node else {}
    try:
        leftovers.mark(folder, groups)
        cgroups.create(groups)
        isolated = _isolate(required=node)
        child = os.fork()
        if not child:
            try:
                _be_init(requests, exits, groups, isolated=isolated, network=mode != "open")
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


def _isolate(*, required: bool) -> bool:
    """Have the next child start a PID namespace, if this user may make one."""
    if sys.platform != "linux":
        return False
    if required:
        linux.unshare(linux.NEW_PID)
        return True
    # Try it in a child first: some systems grant a useless user namespace, and it cannot be left.
    if not (probe := os.fork()):
        with contextlib.suppress(OSError):
            _become_able()
            linux.unshare(_PRIVATE)
            mounts.make_private()
            os._exit(0)
        os._exit(1)
    if os.waitpid(probe, 0)[1]:
        return False
    _become_able()
    linux.unshare(linux.NEW_PID)
    return True


def _become_able() -> None:
    user, group = os.geteuid(), os.getegid()
    if user:
        linux.unshare(linux.NEW_USER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _be_init(
    requests: Connection,
    exits: Connection,
    groups: dict[str, Path],
    *,
    isolated: bool,
    network: bool,
) -> None:
    inside = None
    if isolated:
        from reconverge.sandbox.network import Network  # noqa: PLC0415 (Linux only)

        linux.die_with_parent()
        alone = cgroups.unified()
        cgroups.join(groups)
        linux.unshare(
            (_PRIVATE if network else linux.NEW_MOUNTS) | (linux.NEW_CGROUP if groups else 0)
        )
        mounts.make_private()
        mounts.mount_proc()
        if network:
            socket.sethostname("node")
            inside = Network().inside
        if groups:
            mounts.prepare_node()
            cgroups.mount(groups, alone=alone)
    requests.send(isolated)
    Init(requests, exits, inside).serve()


if __name__ == "__main__":
    _folder, _requests, _exits, _mode = sys.argv[1:]
    main(Path(_folder), Connection(int(_requests)), Connection(int(_exits)), _mode)
