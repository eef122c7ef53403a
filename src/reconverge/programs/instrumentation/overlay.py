"""Have Go compile net/http with our addition. Neither Go's files nor the target's are changed."""

import contextlib
import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from reconverge.base import progress

QUESTION = ("env", "-json", "GOROOT", "GOMODCACHE", "GOFLAGS", "GOVERSION")
"""Ask `go` this in the module's folder, since the module may choose another toolchain."""
ADDITION = Path(__file__).with_name("call_sites.go.txt").read_text(encoding="utf-8")

_CLIENT = "src/net/http/client.go"
_SEND = re.compile(r"(?m)^func send\(ireq \*Request, .*\{$")
_PACKAGE = re.compile(r"(?m)^package http$")
# The addition uses these imports of the file's, and brings the others.
_NEEDED = ("fmt", "net/url", "strings", "sync")
_IMPORTS = 'import (reconvergeos "os"; reconvergeregexp "regexp"; reconvergeruntime "runtime")'


@dataclass(frozen=True)
class Overlay:
    go: Path
    """The program to build with."""
    variables: dict[str, str]


@contextlib.contextmanager
def made_for(go: Path, answer: str) -> Iterator[Overlay]:
    """`answer` is that of `go` to QUESTION. If there can be no overlay, it says why and is empty.

    Go's cache goes by an overlay's content and not its place, so a later build compiles no more.
    """
    settings = json.loads(answer)
    root = Path(settings["GOROOT"])
    if reason := _why_not(settings):
        progress.say(f"the build is not instrumented, since {reason}")
        yield Overlay(go, {})
        return
    with tempfile.TemporaryDirectory(prefix="reconverge-overlay-") as name:
        folder, variables = Path(name), {}
        if root.is_relative_to(settings["GOMODCACHE"]):
            # Go refuses an overlay in its module cache, where it keeps the toolchains that it
            # fetches. It goes by the path alone, so it takes the same files through a link.
            (folder / "root").symlink_to(root)
            root = folder / "root"
            go, variables = root / "bin/go", {"GOROOT": str(root)}
        client, listing = folder / "client.go", folder / "overlay.json"
        client.write_text(_instrumented(_client_of(root)), encoding="utf-8")
        listing.write_text(json.dumps({"Replace": {str(root / _CLIENT): str(client)}}))
        flag = f"'-overlay={listing}'" if " " in name else f"-overlay={listing}"
        yield Overlay(go, variables | {"GOFLAGS": f"{settings['GOFLAGS']} {flag}".strip()})


def _why_not(settings: Mapping[str, str]) -> str | None:
    if "-overlay" in settings["GOFLAGS"]:
        return "GOFLAGS names an overlay of your own"
    # GOVERSION and overlays both came with Go 1.16.
    if not settings["GOVERSION"]:
        return "its Go is older than 1.16"
    client = _client_of(Path(settings["GOROOT"]))
    if not _SEND.search(client) or any(f'"{name}"' not in client for name in _NEEDED):
        return f"reconverge does not know the net/http of {settings['GOVERSION']}"
    return None


def _client_of(root: Path) -> str:
    path = root / _CLIENT
    return path.read_text(encoding="utf-8") if path.is_file() else ""


def _instrumented(client: str) -> str:
    """Every line keeps its number, and no file is added, for the tools that read Go's source."""
    client = _PACKAGE.sub(rf"\g<0>; {_IMPORTS}", client, count=1)
    return _SEND.sub(r"\g<0> ireq = reconvergeWithCallSites(ireq)", client, count=1) + ADDITION
