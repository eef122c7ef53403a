"""What the proxies in front of the API server share: passing one request on to it."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Mapping

import aiohttp
from aiohttp import web
from yarl import URL

from reconverge.faults.given import Answer
from reconverge.kube.kubeconfig import Upstream
from reconverge.proxies import http, upgrade
from reconverge.sandbox.relay import dialer
from reconverge.sandbox.sandbox import Sandbox


class ApiFront(http.ProxyServer):
    def __init__(
        self, sandbox: Sandbox, on_trouble: Callable[[str], None], upstream: Upstream
    ) -> None:
        super().__init__(sandbox, on_trouble)
        self._upstream = upstream

    def _url_of(self, request: web.BaseRequest) -> URL:
        return URL(self._upstream.url + request.raw_path, encoded=True)

    async def _pass_on(
        self,
        request: web.BaseRequest,
        body: bytes,
        *hidden: str,
        query: Mapping[str, str] | None = None,
    ) -> aiohttp.ClientResponse:
        """`hidden` names headers to leave out, and `query` holds parameters to replace."""
        url = self._url_of(request)
        return await self._session.request(
            request.method,
            url.update_query(query) if query else url,
            headers=http.passable(request.headers.items(), *hidden),
            data=body or None,
            ssl=self._upstream.tls,
            server_hostname=self._upstream.server_name,
            allow_redirects=False,
        )

    async def _carry_upgrade(
        self,
        request: web.BaseRequest,
        body: bytes,
        began: Callable[[int], None],
        dial: Callable[[str, int], Awaitable[socket.socket]] | None = None,
        ending: upgrade.Ending | None = None,
    ) -> web.StreamResponse:
        """`dial` is another way to the API server than the straight one."""
        upstream, url = self._upstream, URL(self._upstream.url)
        place = url.host or "", url.port or 0
        far = await (dial(*place) if dial else dialer(self._sandbox.new_socket, *place)())
        server = await asyncio.open_connection(
            sock=far, ssl=upstream.tls, server_hostname=upstream.server_name or url.host
        )
        return await upgrade.carry(request, body, server, began, ending)


async def whole(upstream: aiohttp.ClientResponse) -> Answer:
    return Answer(upstream.status, await upstream.read(), list(upstream.headers.items()))
