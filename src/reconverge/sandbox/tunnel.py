"""TCP connections in both directions, over the standard input and output of one command.

Through `docker exec` or `podman exec` this joins a container's network to ours in the same way
on every engine, whether it is rootless or inside a virtual machine, and opens no port outside it.
"""

import asyncio
import contextlib
import itertools
import socket
import struct
import subprocess
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any

from reconverge.base.errors import HarnessError, log_tail
from reconverge.sandbox.relay import Dial

_LISTEN, _UNLISTEN, _OPEN, _DATA, _END = range(5)
_HEADER = struct.Struct("!BII")
_CHUNK = 2**16
_GOODBYE = 2.0


class Tunnel:
    """Use it on the event loop. Its far end is pins/tunnel."""

    def __init__(self, argv: Sequence[str], log: Path, on_end: Callable[[str], None]) -> None:
        self._argv = argv
        self._log = log
        self._on_end = on_end
        self._ids = itertools.count(2, 2)
        self._streams: dict[int, asyncio.Queue[bytes]] = {}
        self._ports: dict[int, Dial] = {}
        self._answers: dict[int, asyncio.Future[bytes]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs, self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._argv,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=log,
                start_new_session=True,
            )
        self._reader, self._writer = await asyncio.open_connection(sock=ours)
        self._spawn(self._receive())

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._writer.write_eof()
        with contextlib.suppress(subprocess.TimeoutExpired):
            await asyncio.to_thread(self._process.wait, _GOODBYE)
        self._process.kill()
        self._process.wait()
        self._writer.close()

    async def listen(self, port: int, dial: Dial) -> None:
        """Have connections to a port at the far end lead to what `dial` connects to."""
        self._ports[port] = dial
        answer = self._answers[port] = asyncio.get_running_loop().create_future()
        self._send(_LISTEN, port)
        if problem := await answer:
            raise HarnessError(f"the tunnel into the node failed: {problem.decode()}")

    async def unlisten(self, port: int) -> None:
        self._send(_UNLISTEN, port)

    async def dial(self, host: str, port: int) -> socket.socket:
        """A connection to an address at the far end."""
        ours, theirs = socket.socketpair()
        number = next(self._ids)

        async def connected() -> socket.socket:
            return ours

        self._open(number, connected)
        self._send(_OPEN, number, f"{host}:{port}".encode())
        return theirs

    def _open(self, number: int, dial: Dial) -> None:
        self._streams[number] = asyncio.Queue()
        self._spawn(self._carry(number, dial))

    def _send(self, kind: int, number: int, payload: bytes = b"") -> None:
        if not self._writer.is_closing():
            self._writer.write(_HEADER.pack(kind, number, len(payload)) + payload)

    async def _receive(self) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, OSError):
            while True:
                kind, number, size = _HEADER.unpack(await self._reader.readexactly(_HEADER.size))
                payload = await self._reader.readexactly(size)
                if kind == _LISTEN:
                    self._answers.pop(number).set_result(payload)
                elif kind == _OPEN:
                    self._open(number, self._ports[int(payload)])
                elif number in self._streams:
                    self._streams[number].put_nowait(payload)
        self._writer.close()
        for answer in self._answers.values():
            answer.set_result(f"it ended.{log_tail(self._log)}".encode())
        await asyncio.to_thread(
            self._on_end, f"the tunnel into the node ended.{log_tail(self._log)}"
        )

    async def _carry(self, number: int, dial: Dial) -> None:
        with contextlib.suppress(OSError):
            reader, writer = await asyncio.open_connection(sock=await dial())
            self._spawn(_deliver(self._streams[number], writer))
            while chunk := await reader.read(_CHUNK):
                self._send(_DATA, number, chunk)
                await self._writer.drain()
        self._streams.pop(number).put_nowait(b"")
        self._send(_END, number)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


async def _deliver(queue: asyncio.Queue[bytes], writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while chunk := await queue.get():
            writer.write(chunk)
            await writer.drain()
