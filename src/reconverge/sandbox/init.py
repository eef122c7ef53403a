"""Process 1 of a sandbox. It serves its owner's requests, and ends when the owner does."""

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager
from multiprocessing.connection import Connection, wait
from multiprocessing.reduction import send_handle
from pathlib import Path

from reconverge.sandbox import families, linux, view

Inside = Callable[[int], AbstractContextManager[None]]
"""Enters the network of a slot."""


class Init:
    def __init__(
        self,
        requests: Connection,
        exits: Connection,
        inside: Inside | None,
    ) -> None:
        self._requests = requests
        self._exits = exits
        self._inside = inside
        self._children: dict[int, subprocess.Popen[bytes]] = {}

    def serve(self) -> None:
        woken, wake = socket.socketpair()
        wake.setblocking(False)
        signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        try:
            with contextlib.suppress(EOFError, ConnectionError):
                while True:
                    ready = wait([self._requests, woken])
                    if woken in ready:
                        woken.recv(4096)
                        self._reap()
                    if self._requests in ready:
                        self._answer()
        finally:
            for number, child in self._children.items():
                self._kill(number)
                child.wait()
                _tidy_after(child)

    def _answer(self) -> None:
        action, arguments = self._requests.recv()
        made = None
        try:
            if action == "socket":
                made = socket.socket(**arguments)
            elif action == "spawn":
                self._spawn(**arguments)
            elif action == "end_family":
                families.end(**arguments)
            else:
                self._kill(**arguments)
        except (OSError, subprocess.SubprocessError) as error:
            self._requests.send(error)
            return
        self._requests.send(None)
        if made:
            with made:
                send_handle(self._requests, made.fileno(), 0)

    def _spawn(
        self,
        *,
        number: int,
        argv: list[str],
        env: dict[str, str],
        cwd: str,
        log: str,
        output: str,
        slot: int | None,
        folders: dict[str, Path],
        hidden: list[Path],
        family: int | None,
        hostname: str,
    ) -> None:
        def prepare() -> None:
            if hostname:
                linux.unshare(linux.NEW_UTS)
                socket.sethostname(hostname)
            if family:
                families.join(family)
            if hidden:
                view.hide(hidden)
            if folders:
                view.enter(folders)

        with contextlib.ExitStack() as stack:
            if slot is not None and self._inside:
                stack.enter_context(self._inside(slot))
            self._children[number] = subprocess.Popen(
                argv,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=stack.enter_context(Path(output).open("ab")),
                stderr=stack.enter_context(Path(log).open("ab")),
                # No new session: Linux shares the cores by session, which would starve us.
                process_group=0,
                # This process has one thread.
                preexec_fn=prepare if folders or hidden or family or hostname else None,  # noqa: PLW1509
            )

    def _kill(self, number: int, how: int = signal.SIGKILL) -> None:
        if number in self._children:
            _kill_group(self._children[number].pid, how)

    def _reap(self) -> None:
        """Collect our children, and the orphans that process 1 inherits."""
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                for number, child in list(self._children.items()):
                    if child.pid == ended[0]:
                        del self._children[number]
                        # As in a container, what a program started ends with it.
                        _kill_group(child.pid)
                        _tidy_after(child)
                        child.returncode = os.waitstatus_to_exitcode(ended[1])
                        self._exits.send((number, child.returncode))


def _tidy_after(child: subprocess.Popen[bytes]) -> None:
    """PRoot keeps files in /tmp, under its process id, and cannot remove them if it is killed."""
    if isinstance(child.args, list) and Path(child.args[0]).name == "proot":
        for path in Path("/tmp").glob(f"proot*-{child.pid}-??????"):
            subprocess.run(["sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', path], check=False)


def _kill_group(leader: int, how: int = signal.SIGKILL) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, how)
