"""The registry proxy: a token flow before a real registry, where the faults can act."""

import asyncio
import json
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from aiohttp import web
from yarl import URL

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.faults.given import Answer
from reconverge.faults.injector import Injector
from reconverge.faults.registry import refusal
from reconverge.history.recorder import Recorder
from reconverge.history.records import Pull, Reply
from reconverge.images import oci
from reconverge.images import pull as outside
from reconverge.proxies import http
from reconverge.sandbox.sandbox import Sandbox

StandIn = Callable[[str], oci.Image | None]
"""Gives the image that is to be served in place of one from outside, if there is one."""
_CONTENT = re.compile(
    r"/v2/(?P<name>.+)/(?P<kind>manifests|blobs|tags|referrers)/(?P<reference>[^/]+)"
)
_SCOPE = re.compile(r"repository:([^:]+):")


@dataclass(frozen=True)
class ImagePaths:
    """Where a trial's images are. Each trial has new names, so that no node has them cached."""

    start: Callable[[], int]
    """Starts the real registry if need be, and returns its port."""
    public: str
    """The first part of a repository's name, as this trial's clients see it."""
    stored: str
    """The same part in the registry, where trials share it."""
    prefix: str
    """How that part begins for any trial. Other names belong to registries outside."""
    stand_in: StandIn


class RegistryProxy(http.ProxyServer):
    def __init__(
        self,
        sandbox: Sandbox,
        on_trouble: Callable[[str], None],
        *,
        history: Recorder,
        injector: Injector,
        paths: ImagePaths,
    ) -> None:
        super().__init__(sandbox, on_trouble)
        self._history = history
        self._injector = injector
        self._paths = paths
        self._token = secrets.token_urlsafe()
        self._of_stand_ins: dict[str, bytes | Path] = {}

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        pull = await self._parse(request)
        # Only a cluster's first trial pulls a stand-in, so no plan could count on that pull.
        registry = request.query.get("ns")
        if registry and (answer := await asyncio.to_thread(self._stand_in, registry, pull)):
            return http.respond(request, answer)
        owner, _, repository = pull.repository.partition("/")
        name = pull.repository
        if owner == self._paths.public:
            pull.repository = repository
        elif owner.startswith(self._paths.prefix):
            # The node may still be pulling for an earlier trial's pod.
            return http.respond(request, refusal(HTTPStatus.NOT_FOUND, "token"))
        self._history.add(pull)
        reply = Reply(id=pull.id, status=0)
        try:
            answer = await self._answer(request, pull)
            if not answer and name and owner != self._paths.public:
                answer = await asyncio.to_thread(self._pull_through, registry, pull)
            if not answer:
                return await self._pass_on(request, reply)
            if answer.status == HTTPStatus.UNAUTHORIZED and pull.endpoint != "token":
                scope = f',scope="repository:{name}:pull"' if name else ""
                challenge = (
                    f'Bearer realm="http://{request.host}/token",service="reconverge"{scope}'
                )
                answer.headers.append(("WWW-Authenticate", challenge))
            reply.status = answer.status
            return http.respond(request, answer)
        finally:
            self._history.add(reply)

    async def _parse(self, request: web.BaseRequest) -> Pull:
        agent = request.headers.get("User-Agent", "")
        pull = Pull(
            id=self._history.next_id(), endpoint="other", method=request.method, agent=agent
        )
        if request.path == "/token":
            form = await request.post() if request.method == "POST" else request.query
            scope = _SCOPE.search(str(form.get("scope", "")))
            pull.endpoint, pull.repository = "token", scope[1] if scope else ""
        elif request.path.rstrip("/") == "/v2":
            pull.endpoint = "ping"
        elif found := _CONTENT.fullmatch(request.path):
            pull.repository, pull.reference = found["name"], found["reference"]
            if found["kind"] in ("manifests", "blobs"):
                pull.endpoint = "manifest" if found["kind"] == "manifests" else "blob"
        return pull

    async def _answer(self, request: web.BaseRequest, pull: Pull) -> Answer | None:
        """The proxy's reply to a pull, or None if the real registry should give it."""
        self._injector.passed("registry", pull.id)
        if pull.endpoint != "token":
            if request.headers.get("Authorization") != f"Bearer {self._token}":
                return refusal(HTTPStatus.UNAUTHORIZED)
            if request.method not in ("GET", "HEAD") or not (
                pull.repository or pull.endpoint == "ping"
            ):
                return refusal(HTTPStatus.FORBIDDEN)
        answer = await self._injector.answer_pull(pull)
        if answer or pull.endpoint != "token":
            return answer
        grant = json.dumps({"token": self._token, "access_token": self._token, "expires_in": 300})
        return Answer(HTTPStatus.OK, grant.encode(), [("Content-Type", "application/json")])

    def _stand_in(self, registry: str, pull: Pull) -> Answer | None:
        known, name = self._of_stand_ins, f"{registry}/{pull.repository}:{pull.reference}"
        is_by_tag = pull.endpoint == "manifest" and ":" not in pull.reference
        if is_by_tag and (image := self._paths.stand_in(name)):
            known.update({oci.digest(image.manifest): image.manifest, **image.blobs})
            return _found(image.manifest, pull)
        return _found(known[pull.reference], pull) if pull.reference in known else None

    def _pull_through(self, registry: str | None, pull: Pull) -> Answer:
        """containerd says in `ns` which registry it would have asked."""
        if not registry or pull.endpoint not in ("manifest", "blob"):
            return refusal(HTTPStatus.NOT_FOUND, "token")
        repository = f"{registry}/{pull.repository}"
        try:
            if pull.endpoint == "blob":
                return _found(outside.blob(repository, pull.reference), pull)
            joint = "@" if ":" in pull.reference else ":"
            return _found(outside.manifest(repository + joint + pull.reference), pull)
        except BadInputError as error:
            # A workload may well name an image that does not exist.
            said = {"errors": [{"code": "NAME_UNKNOWN", "message": str(error)}]}
            return Answer(HTTPStatus.NOT_FOUND, json.dumps(said).encode())
        except HarnessError as error:
            self._history.trouble(str(error))
            return Answer(HTTPStatus.BAD_GATEWAY)

    async def _pass_on(self, request: web.BaseRequest, reply: Reply) -> web.StreamResponse:
        public, stored = f"/v2/{self._paths.public}/", f"/v2/{self._paths.stored}/"
        port = await asyncio.to_thread(self._paths.start)
        url = URL(
            f"http://127.0.0.1:{port}{request.raw_path.replace(public, stored, 1)}", encoded=True
        )
        headers = http.passable(request.headers.items(), "authorization")
        async with self._session.request(request.method, url, headers=headers) as upstream:
            reply.status = reply.stored = upstream.status
            if "Link" not in upstream.headers:
                return await http.stream(request, upstream)
            # The link to the next page of a list must have the trial's own name.
            named = [(k, v.replace(stored, public)) for k, v in upstream.headers.items()]
            return http.respond(request, Answer(upstream.status, await upstream.read(), named))


def _found(part: bytes | Path, pull: Pull) -> Answer:
    content = part.read_bytes() if isinstance(part, Path) else part
    kind, digest = "application/octet-stream", pull.reference
    if pull.endpoint == "manifest":
        kind, digest = oci.media_type(content), oci.digest(content)
    headers = [("Content-Type", kind), ("Docker-Content-Digest", digest)]
    return Answer(HTTPStatus.OK, content, headers)
