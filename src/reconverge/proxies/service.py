"""The proxy for an outside HTTP service: it records each call, and lets the faults act on it."""

import asyncio
import copy
import re
import ssl
from collections.abc import Callable
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from yarl import URL

from reconverge.faults.given import Answer
from reconverge.faults.injector import Injector
from reconverge.history.recorder import Recorder
from reconverge.history.records import Reply, ServiceCall
from reconverge.proxies import http
from reconverge.proxies.api_front import whole
from reconverge.sandbox.sandbox import Sandbox

_CREDENTIAL = re.compile(r"auth|token|key|secret|passw|cookie|signature|credential", re.IGNORECASE)


@dataclass(frozen=True)
class HttpService:
    name: str
    port: int
    """On the sandbox's loopback."""
    is_https: bool
    address: str
    """Its own host and port, if it runs elsewhere. Only then is its certificate checked."""


class ServiceProxy(http.ProxyServer):
    def __init__(
        self,
        sandbox: Sandbox,
        on_trouble: Callable[[str], None],
        *,
        history: Recorder,
        injector: Injector,
        service: HttpService,
    ) -> None:
        super().__init__(sandbox, on_trouble)
        self._history = history
        self._injector = injector
        self._service = service
        self._tls: ssl.SSLContext | bool = bool(service.address) and ssl.create_default_context()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        body = await request.content.read()
        for name, value in (*request.headers.items(), *request.query.items()):
            if _CREDENTIAL.search(name):
                self._history.secrets.learn(value.rpartition(" ")[2])
        number = self._history.next_id()
        call = ServiceCall(
            id=number, service=self._service.name, method=request.method, path=request.path
        )
        # The faults match on the path as it was sent, and the history hides what is secret in it.
        self._history.add(copy.copy(call))
        reply = Reply(id=number, status=0)

        async def send() -> Answer:
            async with await self._open(request, body) as upstream:
                reply.stored = upstream.status
                return await whole(upstream)

        try:
            # A call that has left goes on if its caller leaves.
            if answer := await self._injector.answer_call(call, lambda: asyncio.shield(send())):
                reply.status = answer.status
                return http.respond(request, answer)
            async with await self._open(request, body) as upstream:
                reply.status = reply.stored = upstream.status
                return await http.stream(request, upstream)
        finally:
            self._history.add(reply)

    async def _open(self, request: web.BaseRequest, body: bytes) -> aiohttp.ClientResponse:
        service = self._service
        scheme = "https" if service.is_https else "http"
        origin = f"{scheme}://127.0.0.1:{service.port}"
        host = service.address or request.host
        return await self._session.request(
            request.method,
            URL(origin + request.raw_path, encoded=True),
            headers=[*http.passable(request.headers.items()), ("Host", host)],
            data=body or None,
            ssl=self._tls,
            server_hostname=URL(f"//{host}").host if service.is_https else None,
            allow_redirects=False,
        )
