"""Another client, which writes the object of one request under its own name."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from reconverge.history.records import Request
from reconverge.kube.client import Client, RefusedError
from reconverge.kube.resources import Object
from reconverge.proxies import api_wire


@dataclass(frozen=True)
class RivalClient:
    """If the server refuses it, there is no conflict, and so no hit."""

    client: Client
    request: Request
    may_write: Callable[[str, str, str], bool]

    async def read(self) -> Object | None:
        return await self._ask(lambda: self.client.call("GET", self._path))

    async def patch(self, patch: list[dict[str, Any]]) -> bool:
        if not self.may_write(*self.request.identity):
            return False
        return bool(await self._ask(lambda: self.client.patch(self._path, patch)))

    async def give_up_fields(self, stored: Object, manager: str) -> None:
        # With the UID, it cannot bring back an object that has been deleted meanwhile.
        meta = {key: stored["metadata"][key] for key in ("name", "uid")}
        nothing = {"apiVersion": stored["apiVersion"], "kind": stored["kind"], "metadata": meta}
        path = "/".join(filter(None, (self._path, self.request.subresource)))
        await self._ask(lambda: self.client.apply_as(manager, path, nothing))

    @property
    def _path(self) -> str:
        return api_wire.resource_of(self.request).path(self.request.namespace, self.request.name)

    async def _ask(self, call: Callable[[], Object]) -> Object | None:
        try:
            return await asyncio.to_thread(call)
        except RefusedError:
            return None
