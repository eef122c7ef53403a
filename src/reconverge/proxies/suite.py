"""The proxy for a user's own test suite. It records the suite's writes, and injects no fault."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus

from aiohttp import web

from reconverge.faults.given import Answer
from reconverge.history.recorder import Recorder
from reconverge.history.records import Request, UserWrite
from reconverge.kube.client import is_webhook_failure
from reconverge.proxies import api_wire, http
from reconverge.proxies.api import ProxySettings
from reconverge.proxies.api_front import ApiFront, whole
from reconverge.sandbox.sandbox import Sandbox

# For this long after a fault has healed, the target's webhook may still be starting.
_WEBHOOK_PATIENCE = 30.0
_BETWEEN_ATTEMPTS = 0.2


class SuiteProxy(ApiFront):
    def __init__(
        self,
        sandbox: Sandbox,
        on_trouble: Callable[[str], None],
        *,
        history: Recorder,
        settings: ProxySettings,
    ) -> None:
        super().__init__(sandbox, on_trouble, settings.upstream)
        self._history = history
        self._on_created = settings.on_created

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        body = await request.content.read()
        if "Upgrade" in request.headers:
            return await self._carry_upgrade(request, body, lambda _: None)
        if not (asked := api_wire.read(0, request, body)).writes:
            async with await self._pass_on(request, body) as upstream:
                return await http.stream(request, upstream)
        # It is recorded ahead of what the target does about it, unless its name is to be generated.
        if is_named := bool(asked.name) or asked.verb != "create":
            self._record(asked, asked.name)
        answer = await self._write(request, body)
        if name := api_wire.name_created(asked, answer):
            self._on_created(api_wire.resource_of(asked), asked.namespace, name)
            if not is_named:
                self._record(asked, name)
        return http.respond(request, answer)

    def _record(self, asked: Request, name: str) -> None:
        self._history.add(
            UserWrite(verb=asked.verb, resource=asked.key, namespace=asked.namespace, name=name)
        )

    async def _write(self, request: web.BaseRequest, body: bytes) -> Answer:
        """Send it again while a fault keeps a webhook from answering."""
        while True:
            async with await self._pass_on(request, body) as upstream:
                answer = await whole(upstream)
            said = api_wire.summary_of(answer) if answer.status >= HTTPStatus.BAD_REQUEST else {}
            if not is_webhook_failure(str(said.get("message"))):
                return answer
            healed = self._history.healed()
            if healed is not None and self._history.now() > (healed and healed + _WEBHOOK_PATIENCE):
                return answer
            await asyncio.sleep(_BETWEEN_ATTEMPTS)
