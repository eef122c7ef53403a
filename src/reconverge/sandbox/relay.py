"""Carry TCP connections from one listening socket to an address, byte for byte."""

import asyncio
import contextlib
import socket
import time
from collections.abc import Awaitable, Callable

Dial = Callable[[], Awaitable[socket.socket]]
_CHUNK = 2**18


def dialer(new_socket: Callable[[], socket.socket], host: str, port: int) -> Dial:
    """Connects from whichever network `new_socket` belongs to."""

    async def dial() -> socket.socket:
        far = new_socket()
        try:
            far.setblocking(False)
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await asyncio.get_running_loop().sock_connect(far, (host, port))
        except BaseException:
            far.close()
            raise
        return far

    return dial


class Relay:
    """The two ends may be in different network namespaces. Use it on the event loop."""

    def __init__(self, listener: socket.socket, dial: Dial | None = None) -> None:
        """Without `dial`, a subclass must say where to connect."""
        self.port: int = listener.getsockname()[1] if listener.family != socket.AF_UNIX else 0
        self.last_sent = 0.0
        """When a client last sent anything, on the monotonic clock."""
        self.on_sent: Callable[[], None] = lambda: None
        self._listener = listener
        self._dial = dial
        self._writers: set[asyncio.StreamWriter] = set()

    async def start(self) -> None:
        self._server = await asyncio.start_server(self._serve, sock=self._listener, backlog=1024)

    async def close(self) -> None:
        self._server.close()
        for writer in list(self._writers):
            writer.transport.abort()

    async def _connect(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> socket.socket:
        assert self._dial
        return await self._dial()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ends = [writer]
        # A refused connection is passed on as a closed one. Before Python 3.12, asyncio logs a
        # handler that ends by being cancelled as an error.
        with contextlib.suppress(OSError, asyncio.CancelledError):
            far = await self._connect(reader, writer)
            far_reader, far_writer = await asyncio.open_connection(sock=far)
            ends.append(far_writer)
            self._writers.update(ends)
            await asyncio.gather(
                self._pump(reader, far_writer, outward=True),
                self._pump(far_reader, writer, outward=False),
            )
        self._writers.difference_update(ends)
        for end in ends:
            end.close()

    async def _pump(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, outward: bool
    ) -> None:
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(_CHUNK):
                if outward:
                    self.last_sent = time.monotonic()
                    self.on_sent()
                writer.write(data)
                await writer.drain()
