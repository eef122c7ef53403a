"""exec, attach and port-forward: a connection that stops being HTTP, carried byte for byte."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import cast

from aiohttp import web

from reconverge.proxies.http import CALL_SITES

_END_OF_HEAD = b"\r\n\r\n"
_CHUNK = 2**16
# A command's last output and its exit code come within so long of the connection's end.
_LAST_WORDS = 0.3
Ending = Callable[[], Awaitable[bool]]
"""Is awaited once the server has ended. It returns whether its last words are to arrive."""


class _Client(asyncio.Protocol):
    """Takes the caller's connection over from aiohttp."""

    def __init__(self, transport: asyncio.Transport, server: asyncio.StreamWriter) -> None:
        self.writable = asyncio.Event()
        self.writable.set()
        self._transport = transport
        self._server = server
        self._draining: asyncio.Future[None] | None = None

    def data_received(self, data: bytes) -> None:
        self._server.write(data)
        if self._server.transport.get_write_buffer_size() > _CHUNK:
            self._transport.pause_reading()
            self._draining = asyncio.ensure_future(self._server.drain())
            self._draining.add_done_callback(self._drained)

    def _drained(self, draining: asyncio.Future[None]) -> None:
        if not draining.cancelled() and not draining.exception():
            self._transport.resume_reading()

    def pause_writing(self) -> None:
        self.writable.clear()

    def resume_writing(self) -> None:
        self.writable.set()

    def connection_lost(self, _: Exception | None) -> None:
        self.writable.set()
        self._server.close()


async def carry(
    request: web.BaseRequest,
    body: bytes,
    server: tuple[asyncio.StreamReader, asyncio.StreamWriter],
    on_status: Callable[[int], None],
    ending: Ending | None = None,
) -> web.StreamResponse:
    """Pass the request on as it came, and then everything in both directions until one ends."""
    reader, writer = server
    transport = cast(asyncio.Transport, request.transport)
    lines = [f"{request.method} {request.raw_path} HTTP/1.1".encode()]
    headers = (header for header in request.raw_headers if header[0].lower() != CALL_SITES.encode())
    lines += [name + b": " + value for name, value in headers]
    ours, theirs = _Client(transport, writer), transport.get_protocol()
    transport.set_protocol(ours)
    try:
        writer.write(b"\r\n".join(lines) + _END_OF_HEAD + body)
        data = await reader.readuntil(_END_OF_HEAD)
        on_status(int(data.split()[1]))
        while data and not transport.is_closing():
            if ending:
                data += await _until_a_pause(reader)
                if reader.at_eof() and not await ending():
                    transport.abort()
                    break
            transport.write(data)
            await ours.writable.wait()
            data = await reader.read(_CHUNK)
    finally:
        writer.close()
        transport.close()
        asyncio.get_running_loop().call_soon(theirs.connection_lost, None)
    return web.Response()


async def _until_a_pause(reader: asyncio.StreamReader) -> bytes:
    data = b""
    with contextlib.suppress(TimeoutError):
        while more := await asyncio.wait_for(reader.read(_CHUNK), _LAST_WORDS):
            data += more
    return data
