"""Start processes in a sandbox, and reach its network from outside."""

import contextlib
import itertools
import logging
import multiprocessing
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any

from reconverge.base.errors import HarnessError, log_tail
from reconverge.base.settings import scaled
from reconverge.sandbox import abilities, addresses, cgroups, leftovers
from reconverge.sandbox.loop import Loop
from reconverge.sandbox.relay import Relay, dialer

_log = logging.getLogger(__name__)

_KILLED = -9
_PATIENCE = 60.0
# Start-up is polled, because a port that opens or a health check that passes sends no event.
_POLL = 0.025
# The ports that we hand out: below the kernel's ephemeral ports, and below NodePorts.
_PORTS = range(20_000, 30_000)
_FOR_THE_KEEPER = ("PATH", "HOME", "PYTHON", "LD_", "DYLD_", "LANG", "LC_")


class Process:
    """A program in a sandbox."""

    def __init__(self, name: str, log: Path, send: Callable[[int], object]) -> None:
        self.name = name
        self.log = log
        self.code: int | None = None
        self.stopped = False
        """Whether we ended it ourselves."""
        self.ended = threading.Event()
        self.send = send
        """Sends a signal to its process group."""

    def kill(self) -> None:
        """End it as a crash would."""
        self.send(signal.SIGKILL)

    def stop(self) -> None:
        self.stopped = True
        if not self.ended.is_set():
            self.kill()
            self.ended.wait(_PATIENCE)

    def exit_message(self) -> str:
        code = self.code or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
        return f"{self.name} {how}.{log_tail(self.log)}"

    def wait_until(self, ready: Callable[[], bool], what: str) -> None:
        """Wait until the program is `what`; fail with the end of its log if it never is."""
        deadline = time.monotonic() + scaled(_PATIENCE)
        while not ready():
            if self.ended.wait(_POLL):
                raise HarnessError(self.exit_message())
            if time.monotonic() > deadline:
                raise HarnessError(
                    f"{self.name} was not {what} after {scaled(_PATIENCE):.0f} s."
                    + log_tail(self.log)
                )


class Sandbox:
    """Private namespaces where the system allows them; else plain processes on loopback."""

    def __init__(
        self, on_trouble: Callable[[str], None], *, node: bool, logs: Path, isolate: bool = True
    ) -> None:
        """Without `isolate`, it shares the machine's network."""
        self.logs = logs
        self.has_a_node = node
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._running: dict[int, tuple[Process, Callable[[Process], None]]] = {}
        self._ports: deque[int] = deque(maxlen=len(_PORTS) // 2)
        self._relays: list[Relay] = []
        self._closed = False
        logs.mkdir(parents=True, exist_ok=True)
        abilities.allow_many_files()
        self.has_namespaces = not abilities.why_no_namespaces()
        mode = "isolated" if isolate else "open"
        if node:
            mode = "node"
        self.folder = Path(tempfile.mkdtemp(prefix=leftovers.PREFIX, dir=leftovers.PARENT))
        try:
            self._start_keeper(mode if self.has_namespaces else "plain")
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise
        self.loop = Loop(on_trouble)
        try:
            self._requests.recv()
        except BaseException as error:
            self.close()
            if not isinstance(error, EOFError):
                raise
            tail = log_tail(logs / "sandbox.log")
            raise HarnessError(f"could not make the cluster's namespaces.{tail}") from None
        self.isolated = isolate and self.has_namespaces
        self.address = addresses.HOST if self.isolated else "127.0.0.1"
        """Where processes and pods in the sandbox reach one another."""
        threading.Thread(target=self._follow_exits, name="exits", daemon=True).start()

    def _start_keeper(self, mode: str) -> None:
        self._requests, their_requests = multiprocessing.Pipe()
        self._exits, their_exits = multiprocessing.Pipe()
        theirs = [their_requests.fileno(), their_exits.fileno()]
        argv = [sys.executable, "-m", f"{__package__}.keeper", str(self.folder), *map(str, theirs)]
        if mode == "node" and cgroups.is_systemds():
            argv = ["systemd-run", "--quiet", "--scope", "--property=Delegate=yes", *argv]
        with their_requests, their_exits, (self.logs / "sandbox.log").open("ab") as log:
            self._keeper = subprocess.Popen(
                [*argv, mode],
                cwd="/",
                # What runs in the sandbox can read the environment of its process 1.
                env={k: v for k, v in os.environ.items() if k.startswith(_FOR_THE_KEEPER)},
                pass_fds=theirs,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def close(self) -> None:
        """End every process, and wait until nothing of the sandbox is left."""
        if self._closed:
            return
        self._closed = True
        for process, _ in list(self._running.values()):
            process.stopped = True
        with self._lock:
            self._requests.close()
        self._keeper.wait(_PATIENCE)
        shutil.rmtree(self.folder, ignore_errors=True)
        for relay in self._relays:
            self.loop.run(relay.close())
        self.loop.close()

    def spawn(
        self,
        name: str,
        argv: Sequence[str | Path],
        *,
        on_exit: Callable[[Process], None] = lambda _: None,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        log: Path | None = None,
        output: Path | None = None,
        slot: int | None = None,
        folders: Mapping[str, Path] | None = None,
        hidden: Sequence[Path] = (),
        family: int | None = None,
        hostname: str = "",
    ) -> Process:
        """Start a program. `on_exit` hears of an exit that we did not cause.

        What it prints goes to `log`; with `output`, only its errors do.
        With a `slot` it gets a network of its own, where no other program holds its ports.
        For it alone, each of `folders` appears at another path, and each of `hidden` is empty,
        if the sandbox has namespaces.
        With a `family`, `end_family` ends whatever it starts, even in a session of its own.
        """
        number = next(self._numbers)
        log = log or self.logs / f"{name}.log"
        process = Process(name, log, lambda how: self._ask("kill", number=number, how=how))
        self._running[number] = (process, on_exit)
        _log.debug("starting %s: %s", name, " ".join(map(str, argv)))
        try:
            self._ask(
                "spawn",
                number=number,
                argv=[str(argument) for argument in argv],
                env={"PATH": os.environ.get("PATH", os.defpath), **(env or {})},
                cwd=str(cwd or self.folder),
                log=str(log),
                output=str(output or log),
                slot=slot,
                family=family,
                hostname=hostname,
                folders=dict(folders or {}) if self.has_namespaces else {},
                hidden=list(hidden) if self.has_namespaces else [],
            )
        except (FileNotFoundError, PermissionError) as error:
            del self._running[number]
            raise HarnessError(
                f"{name} could not start: {error.filename}: {error.strerror}. "
                "Install the program, or correct its name or its permissions."
            ) from None
        except subprocess.SubprocessError:
            del self._running[number]
            raise HarnessError(f"{name} could not be given its volumes.{log_tail(log)}") from None
        return process

    def run(self, argv: Sequence[str | Path], env: Mapping[str, str] | None = None) -> None:
        """Run a short command of our own to its end. It must succeed."""
        process = self.spawn(Path(argv[0]).name, argv, env=env)
        if not process.ended.wait(scaled(_PATIENCE)):
            process.stop()
        if process.code:
            raise HarnessError(process.exit_message())

    def end_family(self, family: int) -> None:
        # If the sandbox has ended, so has the family.
        with contextlib.suppress(ConnectionError):
            self._ask("end_family", family=family)

    def address_of(self, slot: int | None) -> str:
        return addresses.guest(slot) if slot is not None and self.isolated else self.address

    def new_socket(self) -> socket.socket:
        """A TCP socket that belongs to the sandbox's network, wherever it is used."""
        made = socket.socket(fileno=self._ask("socket"))
        made.set_inheritable(False)
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return made

    def new_raw_socket(self) -> socket.socket:
        """One that gets a copy of each TCP packet that arrives in the sandbox's own network."""
        handle = self._ask("socket", type=socket.SOCK_RAW, proto=socket.IPPROTO_TCP)
        os.set_inheritable(handle, False)
        return socket.socket(fileno=handle)

    def listen(self, host: str = "127.0.0.1", port: int = 0) -> socket.socket:
        """A listening socket in the sandbox."""
        listener = self.new_socket()
        if port:
            # The connections of the last trial may still be closing.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen(1024)
        return listener

    def free_port(self) -> int:
        """A port for a program to listen on. It is not handed out again for a long time."""
        while True:
            port = random.SystemRandom().choice(_PORTS)
            with self.new_socket() as probe:
                try:
                    probe.bind((self.address, port))
                except OSError:
                    continue
            if port not in self._ports:
                self._ports.append(port)
                return port

    def accepts(self, host: str, port: int) -> bool:
        with self.new_socket() as probe:
            probe.settimeout(1)
            return probe.connect_ex((host, port)) == 0

    def forward(self, port: int) -> int:
        """A port on the machine's loopback that leads to `port` on the sandbox's."""
        if not self.isolated:
            return port
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.keep(Relay(listener, dialer(self.new_socket, "127.0.0.1", port)))

    def forward_out(self, port: int) -> int:
        """A port on the sandbox's loopback that leads to `port` on the machine's."""
        if not self.isolated:
            return port
        return self.keep(Relay(self.listen(), dialer(socket.socket, "127.0.0.1", port)))

    def keep(self, relay: Relay) -> int:
        """Run a relay for as long as the sandbox lasts. Return its port."""
        self.loop.run(relay.start())
        self._relays.append(relay)
        return relay.port

    def _ask(self, action: str, **arguments: Any) -> Any:
        with self._lock:
            try:
                self._requests.send((action, arguments))
                error = self._requests.recv()
                handle = recv_handle(self._requests) if action == "socket" and not error else None
            except (EOFError, OSError):
                raise ConnectionError("the cluster's sandbox has ended") from None
            except BaseException:
                # After an interrupt, the next request would read this one's reply. So close.
                self._requests.close()
                raise
        if error:
            raise error
        return handle

    def _follow_exits(self) -> None:
        with contextlib.suppress(EOFError, OSError), self._exits:
            while True:
                self._ended(*self._exits.recv())
        for number in list(self._running):
            self._ended(number, _KILLED)

    def _ended(self, number: int, code: int) -> None:
        process, on_exit = self._running.pop(number)
        cause = ", stopped by us" if process.stopped else ""
        _log.debug("%s ended with %s%s", process.name, code, cause)
        process.code = code
        process.ended.set()
        if not process.stopped:
            on_exit(process)
