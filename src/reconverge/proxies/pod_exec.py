"""An `exec` is a request to the API server, and also a call that takes a service's faults."""

import asyncio
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from aiohttp import web

from reconverge.faults.errors import failure
from reconverge.faults.given import Answer
from reconverge.history.records import Reply
from reconverge.proxies.pods import PodLink
from reconverge.proxies.upgrade import Ending

Carry = Callable[[Ending | None], Awaitable[web.StreamResponse]]
"""Carries the exec through the link to the pods. It raises an OSError if it cannot begin."""


async def run(link: PodLink, pod: str, carry: Carry) -> web.StreamResponse | Answer:
    """Return an Answer if the exec has not begun."""
    call = link.note(pod, "EXEC")
    reply, has_ended = Reply(id=call.id, status=0), asyncio.Event()
    may_finish: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
    carrying: list[asyncio.Future[web.StreamResponse]] = []

    async def ending() -> bool:
        has_ended.set()
        return await may_finish

    async def send() -> Answer:
        carrying.append(asyncio.ensure_future(carry(ending)))
        carrying[0].add_done_callback(lambda _: has_ended.set())
        await has_ended.wait()
        # If the caller has left, or the connection has broken, there is no reply to lose.
        reply.stored = 0 if carrying[0].done() else HTTPStatus.OK.value
        return Answer(reply.stored or HTTPStatus.SWITCHING_PROTOCOLS.value)

    try:
        answer = await link.injector.answer_call(call, send)
        reply.status = answer.status if answer else HTTPStatus.OK.value
        if answer and not carrying:
            return _refusal(answer.status)
        may_finish.set_result(bool(reply.status))
        return await (carrying[0] if carrying else carry(None))
    except OSError:
        reply.status = HTTPStatus.INTERNAL_SERVER_ERROR.value
        return _refusal(reply.status)
    finally:
        for task in carrying:
            task.cancel()
        link.history.add(reply)


def _refusal(status: int) -> Answer:
    """What the API server says when it cannot get through to a kubelet."""
    return failure(status, "InternalError", "error dialing backend: EOF", {})
