"""The proxy for a target's own calls to its pods. Faults know those as the service `pods`.

It takes a connection before the pod does, as a service mesh's sidecar would. It reads only plain
HTTP. Of anything else, such as TLS, it notes each burst that the target sends.
"""

import asyncio
import contextlib
import copy
import re
import socket
import struct
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from reconverge.faults.fault import TO_SERVICE
from reconverge.faults.given import Answer
from reconverge.faults.injector import Injector
from reconverge.history.recorder import Recorder
from reconverge.history.records import TO_PODS, Reply, ServiceCall
from reconverge.sandbox import redirects
from reconverge.sandbox.relay import Dial, Relay

LINK = TO_SERVICE + TO_PODS
DialPlace = Callable[[str, int], Awaitable[socket.socket]]
_REQUEST = re.compile(rb"([A-Z]+) (/[^\s?]*)\S* HTTP/1\.[01]\r\n")
_STATUS = re.compile(rb"HTTP/1\.[01] (\d{3})")
_REFUSAL = "HTTP/1.1 {} Error\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_BURST = 0.1
_CHUNK = 2**16


class Callee(NamedTuple):
    """Where a call goes, once a Service has been resolved."""

    host: str
    port: int
    pod: str
    """Empty if it is none of the workload's, such as the target's own."""


@dataclass
class PodLink:
    """The way from the target to its pods, which leads through toxiproxy."""

    history: Recorder
    injector: Injector
    to_toxiproxy: Dial

    def __post_init__(self) -> None:
        self._cuts: dict[str, list[asyncio.Event]] = {}

    async def dial(self, host: str, port: int) -> socket.socket:
        """toxiproxy has one upstream, so the first line tells that where to go."""
        self.injector.passed(LINK, 0, cut=True)
        far = await self.to_toxiproxy()
        await asyncio.get_running_loop().sock_sendall(far, f"{host} {port}\n".encode())
        return far

    def note(self, pod: str, method: str = "", path: str = "") -> ServiceCall:
        """Return the call as the faults are to see it, with any secret still in its path."""
        number = self.history.next_id()
        call = ServiceCall(id=number, service=TO_PODS, pod=pod, method=method, path=path)
        self.history.add(copy.copy(call))
        self.injector.passed(LINK, number)
        return call

    async def cut(self, host: str) -> asyncio.Event:
        """Nothing passes between the target and this address until the event is set."""
        self._cuts.setdefault(host, []).append(healed := asyncio.Event())
        return healed

    async def reachable(self, host: str) -> None:
        for healed in self._cuts.get(host, ()):
            await healed.wait()


class BehindToxiproxy(Relay):
    def __init__(self, listener: socket.socket, dial: DialPlace) -> None:
        super().__init__(listener)
        self._dial_place = dial

    async def _connect(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> socket.socket:
        host, _, port = (await reader.readline()).decode().partition(" ")
        if not port:
            raise ConnectionAbortedError
        return await self._dial_place(host, int(port))


class StraightToPods(BehindToxiproxy):
    """For redirected connections that no fault is to touch."""

    async def _connect(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> socket.socket:
        return await self._dial_place(*redirects.meant_for(writer.get_extra_info("socket")))


class PodProxy(StraightToPods):
    def __init__(
        self,
        listener: socket.socket,
        dial: DialPlace,
        link: PodLink,
        locate: Callable[[str, int], Callee],
    ) -> None:
        """`locate` raises ConnectionRefusedError for a Service with no endpoint."""
        super().__init__(listener, dial)
        self._link = link
        self._locate = locate

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writers.add(writer)
        try:
            callee = self._locate(*redirects.meant_for(writer.get_extra_info("socket")))
            if callee.pod:
                await _Connection(self._link, callee, reader, writer).carry()
            else:
                await super()._serve(reader, writer)
        except (OSError, asyncio.CancelledError):
            with contextlib.suppress(OSError):
                near = writer.get_extra_info("socket")
                near.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            writer.transport.abort()
        finally:
            self._writers.discard(writer)
            writer.close()


class _Connection:
    """Where it ends otherwise than by a close, it raises an OSError."""

    def __init__(
        self,
        link: PodLink,
        callee: Callee,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._link = link
        self._callee = callee
        self._name = f"{callee.pod}:{callee.port}"
        self._reader = reader
        self._writer = writer
        self._last_sent = 0.0
        self._is_http = False
        self._awaited: tuple[asyncio.Future[bytes], asyncio.Event] | None = None
        """For the start of an HTTP reply, and for the moment when the rest of it may follow."""

    async def carry(self) -> None:
        try:
            await self._link.reachable(self._callee.host)
            far = await self._link.dial(self._callee.host, self._callee.port)
            self._from_pod, self._to_pod = await asyncio.open_connection(sock=far)
            with contextlib.closing(self._to_pod):
                async with asyncio.TaskGroup() as self._tasks:
                    outward = self._tasks.create_task(self._outward())
                    await self._inward()
                    outward.cancel()
        except* OSError as errors:
            raise ConnectionResetError from errors
        finally:
            if not self._last_sent:
                self._link.note(self._name)

    async def _outward(self) -> None:
        with contextlib.closing(self._to_pod):
            while data := await self._reader.read(_CHUNK):
                now = self._link.history.now()
                is_a_new_burst, self._last_sent = now > self._last_sent + _BURST, now
                if asked := _REQUEST.match(data):
                    self._is_http, has_left = True, asyncio.Event()
                    call = self._link.note(self._name, *(part.decode() for part in asked.groups()))
                    self._tasks.create_task(self._exchange(call, data, has_left))
                    await has_left.wait()
                    continue
                if is_a_new_burst and not self._is_http:
                    self._link.note(self._name)
                await self._send(data)

    async def _send(self, data: bytes) -> None:
        await self._link.reachable(self._callee.host)
        self._to_pod.write(data)
        await self._to_pod.drain()

    async def _inward(self) -> None:
        has_answered = False
        while data := await self._from_pod.read(_CHUNK):
            has_answered = True
            await self._link.reachable(self._callee.host)
            awaited, self._awaited = self._awaited, None
            if awaited:
                awaited[0].set_result(data)
                await awaited[1].wait()
            else:
                self._writer.write(data)
            await self._writer.drain()
        if self._awaited or not has_answered:
            raise ConnectionResetError

    async def _exchange(self, call: ServiceCall, data: bytes, has_left: asyncio.Event) -> None:
        """Take one HTTP call through the faults, up to the start of its reply."""
        reply, has_begun = Reply(id=call.id, status=0), asyncio.Event()

        async def send() -> Answer:
            start = asyncio.get_running_loop().create_future()
            self._awaited = start, has_begun
            await self._send(data)
            has_left.set()
            status = _STATUS.match(await start)
            reply.stored = int(status[1]) if status else 502
            return Answer(reply.stored, start.result())

        try:
            answer = await self._link.injector.answer_call(call, send) or await send()
            if not answer.status:
                raise ConnectionResetError
            reply.status = answer.status
            self._writer.write(answer.body or _REFUSAL.format(answer.status).encode())
            if not answer.body:
                self._writer.close()
            has_begun.set()
            has_left.set()
        finally:
            self._link.history.add(reply)
