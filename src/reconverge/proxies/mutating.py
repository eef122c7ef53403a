"""Somebody else's mutating webhook, for the fault `webhook-adds`."""

import base64
import json
from collections.abc import Callable

from aiohttp import web

from reconverge.faults.surroundings import Addition
from reconverge.kube import additions
from reconverge.kube.resources import Object
from reconverge.proxies.http import ProxyServer
from reconverge.sandbox.sandbox import Sandbox

PROBE = "/probe"
"""At this path it labels anybody's object, which shows that the API server has begun to call it."""
_PATCHES = {"label": additions.label, "sidecar": additions.sidecar}


class MutatingWebhook(ProxyServer):
    def __init__(
        self, sandbox: Sandbox, on_trouble: Callable[[str], None], addition: Addition
    ) -> None:
        super().__init__(sandbox, on_trouble)
        self.users: set[str] = set()
        self.changed = 0
        self._patch_for = _PATCHES[addition]

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        review = json.loads(await request.content.read())
        asked = review.pop("request")
        is_a_probe = request.path == PROBE
        patch = list(additions.label(asked["object"])) if is_a_probe else self._patch(asked)
        review["response"] = {"uid": asked["uid"], "allowed": True}
        if patch:
            encoded = base64.b64encode(json.dumps(patch).encode()).decode()
            review["response"] |= {"patchType": "JSONPatch", "patch": encoded}
        return web.json_response(review)

    def _patch(self, asked: Object) -> list[Object]:
        # Some fields are immutable, so an update gets back only what the object had.
        lacked_it = asked.get("oldObject") and any(self._patch_for(asked["oldObject"]))
        if lacked_it or asked["userInfo"]["username"] not in self.users:
            return []
        patch = list(self._patch_for(asked["object"]))
        self.changed += bool(patch)
        return patch
