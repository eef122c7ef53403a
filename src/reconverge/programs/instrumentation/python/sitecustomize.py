"""Has the requests of a Python target name the lines that sent them, and starts its coverage.

Python runs this as it starts, since its folder is on PYTHONPATH. That is the target's own Python,
which may be older than ours and does not have reconverge.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any
from urllib.parse import quote

_HEADER = "Reconverge-Call-Sites"
_API_HOST = os.environ.get("RECONVERGE_API_HOST")
_OWN_CODE = re.compile(os.environ.get("RECONVERGE_OWN_CODE", ""))


def _call_sites() -> str:
    sites = []
    for frame, line in traceback.walk_stack(sys._getframe()):
        file = frame.f_code.co_filename
        if file == __file__ or file.startswith("<"):
            continue
        found = _OWN_CODE.search(os.path.abspath(file))  # noqa: PTH100 (it must follow no link)
        if found and found.groups():
            sites.append(quote(os.fsencode(f"{found.groups()[-1]}:{line}")))
    return " ".join(sites)


def _call_first(hook: Callable[..., None], owner: type, name: str) -> None:
    method = getattr(owner, name)

    @functools.wraps(method)
    def with_the_hook(*arguments: Any, **keywords: Any) -> Any:
        hook(*arguments, **keywords)
        return method(*arguments, **keywords)

    setattr(owner, name, with_the_hook)


def _in_http_client(module: ModuleType) -> None:
    """This serves urllib3, and so the official client, requests and pykube."""

    def mark(connection: Any, *_: Any, **__: Any) -> None:
        if f"{connection.host}:{connection.port}" == _API_HOST:
            connection.putheader(_HEADER, _call_sites())

    _call_first(mark, module.HTTPConnection, "endheaders")


def _in_aiohttp(module: ModuleType) -> None:
    """This serves kopf and kubernetes_asyncio."""

    def mark(request: Any, *_: Any, **__: Any) -> None:
        if f"{request.url.host}:{request.url.port}" == _API_HOST:
            request.headers[_HEADER] = _call_sites()

    _call_first(mark, module.ClientRequest, "send")


def _in_httpx(module: ModuleType) -> None:
    """This serves kr8s and lightkube."""

    def mark(_: Any, request: Any) -> None:
        if f"{request.url.host}:{request.url.port}" == _API_HOST:
            request.headers[_HEADER] = _call_sites()

    _call_first(mark, module.HTTPTransport, "handle_request")
    _call_first(mark, module.AsyncHTTPTransport, "handle_async_request")


_LIBRARIES = {"http.client": _in_http_client, "aiohttp": _in_aiohttp, "httpx": _in_httpx}


class _AfterImport:
    """Changes each library once the target has imported it. It imports none by itself."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _LIBRARIES else None
        if not spec or not spec.loader:
            return None
        load = spec.loader.exec_module

        def load_and_change(module: ModuleType) -> None:
            load(module)
            # One loader may serve a whole archive. A library that we do not know is left as it is.
            if module.__name__ == name:
                with contextlib.suppress(AttributeError):
                    _LIBRARIES[name](module)

        spec.loader.exec_module = load_and_change  # type: ignore[method-assign]
        return spec


def _count_lines() -> None:
    folder = os.environ.get("RECONVERGE_LINES")
    if folder:
        importlib.import_module("reconverge_lines").start(folder, _OWN_CODE)


def _run_the_one_that_this_hides() -> None:
    sys.path.remove(os.path.dirname(__file__))  # noqa: PTH120
    spec = PathFinder.find_spec(__name__)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _AfterImport())
    _count_lines()
    _run_the_one_that_this_hides()
