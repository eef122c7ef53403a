"""Understand the Kubernetes API's paths, bodies and watch streams."""

import functools
import gzip
import json
import re
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from aiohttp import web

from reconverge.base import yaml_loader
from reconverge.base.errors import BadInputError
from reconverge.faults.errors import failure
from reconverge.faults.given import Answer
from reconverge.history.records import Request
from reconverge.kube import protobuf
from reconverge.kube.resources import Object, Resource
from reconverge.proxies.http import CALL_SITES

_PATH = re.compile(r"/(?:api|apis/(?P<group>[^/]+))/(?P<version>[^/]+)/(?P<rest>.+?)/?")
_BY_NAME = re.compile(r"(?:^|,)metadata\.name==?([^,]+)")
_VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}
_STREAMS = ("exec", "attach", "portforward")
# Libraries that are kept in the target's folder, and the clients that client-gen writes there.
_NOT_ITS_OWN = re.compile(r"(^|/)(vendor|site-packages|lib/python[\d.]+|typed/[^/]+/v\d\w*)/")
# kube-rs sends no User-Agent.
_NEVER_FALLS_BACK = re.compile(r"$|fabric8")
_MOST_SITES = 8
LENGTH = 4


def read(number: int, request: web.BaseRequest, body: bytes) -> Request:
    asked = parse_request(number, request.method, request.path, request.query)
    if asked.verb == "watch":
        view = [request.query.get(key, "") for key in ("labelSelector", "fieldSelector")]
        if "PartialObjectMetadata" in request.headers.get("Accept", ""):
            view.append("metadata")
        asked.view = " ".join(filter(None, view))
        # When its stream is refused, client-go lists at version 0 instead.
        agent = request.headers.get("User-Agent", "")
        asked.may_be_stale = asked.streams and not _NEVER_FALLS_BACK.match(agent)
    if request.headers.get("Content-Type", "").startswith("application/apply-patch"):
        asked.manager = request.query.get("fieldManager", "")
        asked.forces = request.query.get("force", "false").lower() not in ("false", "0")
    if CALL_SITES in request.headers:
        asked.sites = sites_in(request.headers[CALL_SITES])
    if body:
        asked.body = decode_body(body, request.headers.get("Content-Type", ""))
    if isinstance(asked.body, dict):
        asked.name = asked.name or (asked.body.get("metadata") or {}).get("name") or ""
        # A delete has its options in its body.
        asked.dry_run |= asked.verb.startswith("delete") and bool(asked.body.get("dryRun"))
    return asked


@functools.lru_cache(maxsize=1024)
def sites_in(header: str) -> tuple[str, ...]:
    sites = (unquote(word) for word in header.split())
    own = (site for site in sites if re.fullmatch(r".+:[0-9]{1,9}", site))
    return tuple(site for site in own if not _NOT_ITS_OWN.search(site))[:_MOST_SITES]


def resource_of(request: Request) -> Resource:
    return Resource(request.group, request.version, request.resource, "", bool(request.namespace))


def name_created(request: Request, answer: Answer) -> str:
    """The name of the object that a request has created, if it has."""
    if answer.status != HTTPStatus.CREATED or request.subresource or request.dry_run:
        return ""
    return str(summary_of(answer).get("metadata", {}).get("name", ""))


def parse_request(number: int, method: str, path: str, query: Mapping[str, str]) -> Request:
    """Name a request as the API server's authorizer does."""
    request = Request(id=number, verb=_VERBS.get(method, "get"), path=path)
    found = _PATH.fullmatch(path)
    if not found:
        return request
    request.dry_run = bool(query.get("dryRun"))
    parts = found["rest"].split("/")
    watching = query.get("watch", "false").lower() not in ("false", "0")
    if parts[0] == "watch" and parts[1:]:
        watching, parts = True, parts[1:]
    if parts[0] == "namespaces" and parts[2:] and parts[2] not in ("status", "finalize"):
        request.namespace, parts = parts[1], parts[2:]
    request.group, request.version = found["group"] or "", found["version"]
    request.resource, request.name, request.subresource = [*parts, "", ""][:3]
    if request.subresource in _STREAMS:
        # A client opens these with POST or GET, as it likes. They store nothing.
        request.verb = "get"
    elif request.verb == "get" and (watching or not request.name):
        request.verb = "watch" if watching else "list"
        request.streams = watching and query.get("sendInitialEvents") == "true"
        request.may_be_stale = not watching and query.get("resourceVersion") == "0"
        # The server's cache answers a list at version 0 whole, whatever its limit.
        has_a_limit = query.get("limit", "0") != "0"
        request.in_pages = has_a_limit and not watching and not request.may_be_stale
        if re.fullmatch(r"[0-9]{1,9}", query.get("timeoutSeconds", "")):
            request.timeout = int(query["timeoutSeconds"])
        if named := _BY_NAME.search(query.get("fieldSelector", "")):
            request.name = named[1]
    elif request.verb == "delete" and not request.name:
        request.verb = "deletecollection"
    return request


def decode_body(body: bytes, kind: str) -> Any:
    """A request's body as JSON data, or None if it cannot be read."""
    try:
        if kind.startswith(protobuf.MEDIA_TYPE):
            return protobuf.decoder().decode(body)
        if "yaml" in kind and not body.lstrip().startswith(b'{"'):
            return json.loads(
                json.dumps(yaml_loader.load_first(Path("request"), body), default=str)
            )
        return json.loads(body)
    except (ValueError, BadInputError):
        return None


def summary_of(answer: Answer) -> Object:
    """The metadata of a reply's object, or the message of its error."""
    headers = {name.lower(): value for name, value in answer.headers}
    body = (
        gzip.decompress(answer.body) if headers.get("content-encoding") == "gzip" else answer.body
    )
    try:
        if headers.get("content-type", "").startswith(protobuf.MEDIA_TYPE):
            return protobuf.decoder().summary_of(body)
        found = json.loads(body)
    except ValueError:
        return {"message": body[:500].decode(errors="replace").strip()}
    return found if isinstance(found, dict) else {}


def retry_after(answer: Answer) -> int:
    """The API server gives it in seconds, and never as a date."""
    values = (value for name, value in answer.headers if name.lower() == "retry-after")
    return next((int(value) for value in values if value.isdecimal()), 0)


class WatchFrames:
    """Cuts a watch's bytes into events, however they were cut into chunks."""

    def __init__(self, kind: str) -> None:
        self._protobuf = kind.startswith(protobuf.MEDIA_TYPE)
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._buffer += chunk
        while size := self._next_size():
            frame = bytes(self._buffer[:size])
            del self._buffer[:size]
            yield frame

    def _next_size(self) -> int:
        if not self._protobuf:
            return self._buffer.find(b"\n") + 1
        size = LENGTH + int.from_bytes(self._buffer[:LENGTH])
        return size if len(self._buffer) >= size else 0


def is_json(frame: bytes) -> bool:
    """Whether a frame is JSON. A protobuf frame begins with its length, which is never a `{`."""
    return frame.startswith(b"{")


def decode_event(frame: bytes) -> Object:
    event: Object = (
        json.loads(frame) if is_json(frame) else protobuf.decoder().watch_event(frame[LENGTH:])
    )
    return event


def expired(missed: bytes) -> bytes:
    """What the server sends in place of an event when a watch has fallen too far behind."""
    version = int(decode_event(missed)["object"]["metadata"]["resourceVersion"])
    status = json.loads(
        failure(410, "Expired", f"too old resource version: {version - 1} ({version})", {}).body
    )
    if is_json(missed):
        return json.dumps({"type": "ERROR", "object": status}).encode() + b"\n"
    return with_length(protobuf.decoder().error_event(status))


def with_length(event: bytes) -> bytes:
    """A protobuf event as a frame."""
    return len(event).to_bytes(LENGTH) + event
