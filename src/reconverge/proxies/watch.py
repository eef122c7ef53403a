"""Pass on a watch's events one by one, over HTTP or WebSocket, and let the faults act on each."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable

import aiohttp
from aiohttp import web

from reconverge.faults.injector import Injector
from reconverge.history.recorder import Recorder
from reconverge.history.records import Delivery, Request
from reconverge.proxies import api_wire, http

_CLIENT_GO = re.compile(r"\S+ \(\w+/\w+\) kubernetes/")
# To a real server client-go speaks HTTP/2, and its pings find a dead connection within this time.
_PINGS = 45.0


def _patience_of(caller: web.BaseRequest) -> float:
    """How long the caller would put up with a connection that has gone silent."""
    return _PINGS if _CLIENT_GO.match(caller.headers.get("User-Agent", "")) else math.inf


class WatchRelay:
    def __init__(self, history: Recorder, injector: Injector) -> None:
        self._history = history
        self._injector = injector

    async def over_http(
        self, watch: Request, caller: web.BaseRequest, upstream: aiohttp.ClientResponse
    ) -> web.StreamResponse:
        async def frames() -> AsyncIterator[bytes]:
            cutter = api_wire.WatchFrames(upstream.headers.get("Content-Type", ""))
            async for chunk in upstream.content.iter_any():
                for frame in cutter.feed(chunk):
                    yield frame

        response = await http.begin(caller, upstream)
        await self._relay(
            watch, frames(), response.write, lambda: asyncio.sleep(_patience_of(caller))
        )
        return response

    async def over_websocket(
        self, watch: Request, caller: web.BaseRequest, upstream: aiohttp.ClientWebSocketResponse
    ) -> web.StreamResponse:
        """Each message is one event: JSON as text, or protobuf without its length."""

        async def frames() -> AsyncIterator[bytes]:
            async for message in upstream:
                if message.type == aiohttp.WSMsgType.TEXT:
                    yield message.data.encode()
                elif message.type == aiohttp.WSMsgType.BINARY:
                    yield api_wire.with_length(message.data)

        async def send(frame: bytes) -> None:
            if api_wire.is_json(frame):
                await response.send_str(frame.decode())
            else:
                await response.send_bytes(frame[api_wire.LENGTH :])

        async def answer_pings() -> None:
            async for _ in response:
                pass

        async def stay_silent() -> None:
            # A dead connection answers no ping either.
            answering.cancel()
            await asyncio.sleep(math.inf)

        protocols = [upstream.protocol] if upstream.protocol else []
        response = web.WebSocketResponse(protocols=protocols, compress=False)
        await response.prepare(caller)
        answering = asyncio.create_task(answer_pings())
        try:
            await self._relay(watch, frames(), send, stay_silent)
            await response.close()
        finally:
            answering.cancel()
        return response

    async def _relay(
        self,
        watch: Request,
        frames: AsyncIterator[bytes],
        send: Callable[[bytes], Awaitable[None]],
        stay_silent: Callable[[], Awaitable[None]],
    ) -> None:
        """Keep reading while an event is withheld, to learn when the later ones happened."""
        queue: asyncio.Queue[tuple[float, bytes] | None] = asyncio.Queue()

        async def read() -> None:
            try:
                async for frame in frames:
                    queue.put_nowait((self._history.now(), frame))
            finally:
                queue.put_nowait(None)

        reading, is_first_state = asyncio.create_task(read()), watch.streams
        try:
            while item := await queue.get():
                happened, frame = item
                event = api_wire.decode_event(frame)
                # A stream's first state comes as ADDED events, and a bookmark follows them.
                is_first_state = is_first_state and event["type"] == "ADDED"
                is_a_change = not is_first_state and event["type"] not in ("BOOKMARK", "ERROR")
                ending = await self._injector.before_event(watch, happened) if is_a_change else None
                if ending == "silent":
                    await stay_silent()
                if ending == "expired":
                    await send(api_wire.expired(frame))
                if ending:
                    return
                await send(frame)
                meta = event["object"].get("metadata") or {}
                delivery = Delivery(
                    id=watch.id,
                    happened=happened,
                    event=event["type"],
                    namespace=meta.get("namespace", ""),
                    name=meta.get("name", ""),
                    resource_version=meta.get("resourceVersion", ""),
                    is_first_state=is_first_state,
                )
                self._history.add(delivery)
            await reading
        finally:
            if not reading.cancel() and not reading.cancelled():
                reading.exception()
