"""What the API proxy and the registry proxy share: serving, and passing requests on unchanged."""

import asyncio
import logging
import socket
import ssl
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

import aiohttp
from aiohttp import web

from reconverge.base.errors import explain
from reconverge.faults.given import Answer
from reconverge.sandbox.sandbox import Sandbox

CALL_SITES = "reconverge-call-sites"
"""The header in which an instrumented target names its lines. It is only for us."""
_HOP_BY_HOP = {"connection", "keep-alive", "transfer-encoding", "te", "trailer", "host", "expect"}
# aiohttp logs here too. Expect an error when a Go client first tries TLS on a plain registry port.
_log = logging.getLogger(__name__)


def passable(headers: Iterable[tuple[str, str]], *but: str) -> list[tuple[str, str]]:
    hidden = {*_HOP_BY_HOP, CALL_SITES, *but}
    return [(name, value) for name, value in headers if name.lower() not in hidden]


def drop(request: web.BaseRequest) -> web.StreamResponse:
    """Break the connection in place of a reply."""
    if request.transport:
        request.transport.abort()
    return web.Response()


def respond(request: web.BaseRequest, answer: Answer) -> web.StreamResponse:
    if not answer.status:
        return drop(request)
    headers = passable(answer.headers, "content-length")
    return web.Response(status=answer.status, body=answer.body, headers=headers)


async def begin(request: web.BaseRequest, upstream: aiohttp.ClientResponse) -> web.StreamResponse:
    response = web.StreamResponse(
        status=upstream.status, headers=passable(upstream.headers.items())
    )
    await response.prepare(request)
    return response


async def stream(request: web.BaseRequest, upstream: aiohttp.ClientResponse) -> web.StreamResponse:
    response = await begin(request, upstream)
    async for chunk in upstream.content.iter_any():
        await response.write(chunk)
    return response


class ProxyServer(ABC):
    """A server on the sandbox's loopback, for one trial. Start and close it on the loop."""

    def __init__(self, sandbox: Sandbox, on_trouble: Callable[[str], None]) -> None:
        self._sandbox = sandbox
        self._on_trouble = on_trouble
        self._listener = sandbox.listen()
        self.port: int = self._listener.getsockname()[1]

    async def start(self, tls: ssl.SSLContext | None = None) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, family=socket.AF_INET, socket_factory=lambda _: self._sandbox.new_socket()
            ),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        )
        self._server = web.Server(
            self._guarded,
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,
            logger=_log,
            max_line_size=2**20,
            max_field_size=2**20,
        )
        loop = asyncio.get_running_loop()
        self._accepting = await loop.create_server(
            self._server, sock=self._listener, ssl=tls, backlog=1024
        )

    async def close(self) -> None:
        self._on_trouble = lambda _: None
        self._accepting.close()
        for connection in self._server.connections:
            if connection.transport:
                connection.transport.abort()
        await self._drain()
        await self._session.close()

    async def _drain(self) -> None:  # noqa: B027
        """Before closing, wait for the requests that must not be cut off."""

    @abstractmethod
    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse: ...

    async def _guarded(self, request: web.BaseRequest) -> web.StreamResponse:
        """Handle a request. If we fail, report trouble and drop the connection, and send no 500."""
        try:
            return await self._handle(request)
        except Exception as error:
            caller_left = request.transport is None or request.transport.is_closing()
            if not caller_left:
                _log.exception("%s %s failed in the proxy", request.method, request.path)
                what = f"{type(self).__name__} failed on {request.method} {request.path}"
                await asyncio.to_thread(self._on_trouble, f"{what}: {explain(error)}")
            return drop(request)
