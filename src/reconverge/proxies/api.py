"""The API proxy: it ends TLS, records each request, and lets the faults act on it.

It passes on the caller's own credentials and adds none, so RBAC stays real.
"""

import asyncio
import functools
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Protocol

import aiohttp
from aiohttp import web

from reconverge.faults.errors import failure
from reconverge.faults.given import Answer
from reconverge.faults.injector import Injector, Server
from reconverge.history.recorder import Recorder
from reconverge.history.records import WRITES, Replica, Reply, Request, TokenSource, WatchEnd
from reconverge.kube.client import Client, is_webhook_failure
from reconverge.kube.kubeconfig import Upstream
from reconverge.kube.resources import Resource
from reconverge.proxies import api_wire, http, pod_exec
from reconverge.proxies.api_front import ApiFront, whole
from reconverge.proxies.pods import PodLink
from reconverge.proxies.rival import RivalClient
from reconverge.proxies.watch import WatchRelay
from reconverge.sandbox.sandbox import Sandbox

_DRAIN = 5.0
_CBOR = (
    "the target and the API server talk CBOR, which reconverge cannot read. Turn off the client's "
    "ClientsAllowCBOR, or the feature gate CBORServingAndStorage."
)


class TokenHolders(Protocol):
    def replica_of(self, token: str) -> Replica: ...

    def source_of(self, token: str) -> TokenSource: ...

    def is_revoked(self, token: str) -> bool: ...


@dataclass
class ProxySettings:
    """What the API proxy works with, besides the faults."""

    upstream: Upstream
    rival: Client
    """Makes the competing writes, under its own name."""
    may_write: Callable[[str, str, str], bool]
    """Whether we may write to the object of this resource, namespace and name."""
    on_created: Callable[[Resource, str, str], None]
    """Hears the resource, namespace and name of each object that the target creates."""
    webhook_called_since: Callable[[float], bool]
    bearers: TokenHolders
    to_pods: PodLink | None
    """None if pods run nothing, or are out of our reach."""


@dataclass
class _Exchange:
    http: web.BaseRequest
    request: Request
    body: bytes
    stored: Answer | None = None
    replied: bool = False
    stays_open: bool = False
    sending: asyncio.Task[Answer] | None = None


class ApiProxy(ApiFront):
    def __init__(
        self,
        sandbox: Sandbox,
        on_trouble: Callable[[str], None],
        *,
        history: Recorder,
        injector: Injector,
        settings: ProxySettings,
    ) -> None:
        super().__init__(sandbox, on_trouble, settings.upstream)
        self._history = history
        self._injector = injector
        self._settings = settings
        self._watches = WatchRelay(history, injector)
        self._sending: dict[asyncio.Task[Answer], Request] = {}
        history.before_finishing(self._note_waits_on_a_webhook)

    def _note_waits_on_a_webhook(self) -> None:
        """No reply will tell that a write that outlasts the trial hangs in a webhook."""
        for request in list(self._sending.values()):
            if self._settings.webhook_called_since(self._history.zero + request.t):
                self._history.add(Reply(id=request.id, status=0, webhook=True))

    async def _drain(self) -> None:
        if self._sending:
            await asyncio.wait(list(self._sending), timeout=_DRAIN)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        body = await request.content.read()
        exchange = _Exchange(request, self._history.add(self._parse(request, body)), body)
        try:
            return await self._serve(exchange)
        except (asyncio.CancelledError, ConnectionResetError):
            if not exchange.request.background:
                self._injector.passed("api", exchange.request.id, cut=True)
            raise
        finally:
            if not exchange.replied and exchange.sending and not exchange.sending.done():
                exchange.sending.add_done_callback(lambda _: self._record(exchange, Answer(0)))
            elif not exchange.replied:
                self._record(exchange, Answer(0))
            elif exchange.stays_open:
                self._history.add(WatchEnd(id=exchange.request.id))

    def _parse(self, request: web.BaseRequest, body: bytes) -> Request:
        asked = api_wire.read(self._history.next_id(), request, body)
        bearers, token = self._settings.bearers, _token_of(request)
        asked.component, asked.instance = bearers.replica_of(token)
        asked.token = bearers.source_of(token)
        return asked

    async def _serve(self, exchange: _Exchange) -> web.StreamResponse:
        server = Server(
            functools.partial(self._send, exchange),
            RivalClient(self._settings.rival, exchange.request, self._settings.may_write),
            functools.partial(self._list_with, exchange),
            _token_of(exchange.http),
            exchange.http.query.get("continue", ""),
        )
        answer: Answer | None
        if self._settings.bearers.is_revoked(server.token):
            answer = failure(401, "Unauthorized", "Unauthorized", {})
        else:
            answer = await self._injector.answer(exchange.request, server)
        if not answer and "Upgrade" in exchange.http.headers:
            is_watch = exchange.request.verb == "watch"
            return await (self._websocket(exchange) if is_watch else self._upgrade(exchange))
        if not answer and exchange.request.verb in WRITES:
            answer = await self._send(exchange)
        if not answer:
            async with await self._open(exchange) as upstream:
                if upstream.ok and not _is_one_object(exchange.request):
                    exchange.stored = Answer(upstream.status)
                    self._record(exchange, exchange.stored)
                    if exchange.request.verb == "watch":
                        return await self._watches.over_http(
                            exchange.request, exchange.http, upstream
                        )
                    return await http.stream(exchange.http, upstream)
                answer = exchange.stored = await whole(upstream)
        self._record(exchange, answer)
        return http.respond(exchange.http, answer)

    async def _open(self, exchange: _Exchange) -> aiohttp.ClientResponse:
        # A compressed watch could not be cut into events.
        hidden = ["accept-encoding"] if exchange.request.verb == "watch" else []
        upstream = await self._pass_on(exchange.http, exchange.body, *hidden)
        if upstream.content_type.startswith("application/cbor"):
            self._history.trouble(_CBOR)
        return upstream

    async def _list_with(self, exchange: _Exchange, query: dict[str, str]) -> Answer:
        async with await self._pass_on(exchange.http, b"", query=query) as upstream:
            exchange.stored = await whole(upstream)
        return exchange.stored

    async def _websocket(self, exchange: _Exchange) -> web.StreamResponse:
        """A watch over WebSocket."""
        headers = exchange.http.headers
        try:
            upstream = await self._session.ws_connect(
                self._url_of(exchange.http),
                headers=[
                    (name, value)
                    for name, value in http.passable(headers.items(), "upgrade")
                    if not name.lower().startswith("sec-websocket-")
                ],
                protocols=headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split(),
                ssl=self._upstream.tls,
                server_hostname=self._upstream.server_name,
                max_msg_size=0,
            )
        except aiohttp.WSServerHandshakeError:
            # aiohttp drops the body of a refusal, so ask again and pass it on as it comes.
            return await self._upgrade(exchange)
        async with upstream:
            exchange.stored = Answer(HTTPStatus.SWITCHING_PROTOCOLS.value)
            self._record(exchange, exchange.stored)
            return await self._watches.over_websocket(exchange.request, exchange.http, upstream)

    async def _upgrade(self, exchange: _Exchange) -> web.StreamResponse:
        def began(status: int) -> None:
            exchange.stored = Answer(status)
            self._record(exchange, exchange.stored)

        carry = functools.partial(self._carry_upgrade, exchange.http, exchange.body, began)
        link, request = self._settings.to_pods, exchange.request
        if not link or (request.resource, request.subresource) != ("pods", "exec"):
            return await carry()
        outcome = await pod_exec.run(link, request.name, functools.partial(carry, link.dial))
        if not isinstance(outcome, Answer):
            return outcome
        if exchange.replied:
            return http.drop(exchange.http)
        self._record(exchange, outcome)
        return http.respond(exchange.http, outcome)

    async def _send(self, exchange: _Exchange) -> Answer:
        """A write that has left goes on if its caller leaves, so we still learn what it made."""
        task = exchange.sending = asyncio.create_task(self._store(exchange))
        self._sending[task] = exchange.request
        task.add_done_callback(self._sending.pop)
        # If its caller has left, asyncio would print its error as one that nobody has read.
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def _store(self, exchange: _Exchange) -> Answer:
        async with await self._open(exchange) as upstream:
            answer = exchange.stored = await whole(upstream)
        request = exchange.request
        if name := api_wire.name_created(request, answer):
            self._settings.on_created(api_wire.resource_of(request), request.namespace, name)
        return answer

    def _record(self, exchange: _Exchange, answer: Answer) -> None:
        exchange.replied = True
        request, stored = exchange.request, exchange.stored
        shown = answer if answer.status else stored
        said = api_wire.summary_of(shown) if shown and shown.body else {}
        meta = said.get("metadata") or {}
        message = str(said.get("message", "")) if answer.status >= HTTPStatus.BAD_REQUEST else ""
        called = self._settings.webhook_called_since(self._history.zero + request.t)
        webhook = bool(stored) and request.writes and (called or is_webhook_failure(message))
        exchange.stays_open = request.verb == "watch" and 0 < answer.status < HTTPStatus.BAD_REQUEST
        reply = Reply(
            id=request.id,
            status=answer.status,
            stored=stored.status if stored else 0,
            message=message,
            name=meta.get("name", ""),
            uid=meta.get("uid", ""),
            resource_version=meta.get("resourceVersion", ""),
            webhook=webhook,
            retry_after=api_wire.retry_after(answer),
            stays_open=exchange.stays_open,
        )
        self._history.add(reply)
        if webhook:
            self._injector.passed("webhook", request.id)


def _token_of(request: web.BaseRequest) -> str:
    """The scheme may be in any case. In a pod, the Python client writes `bearer`."""
    return request.headers.get("Authorization", "").rpartition(" ")[2]


def _is_one_object(request: Request) -> bool:
    """Such a reply is short, so it is passed on in one write."""
    return request.verb == "get" and bool(request.name) and not request.subresource
