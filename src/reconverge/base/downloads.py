"""Run a program that downloads, and end it if it stalls. Go, for one, would wait for ever."""

import contextlib
import subprocess
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil

from reconverge.base.errors import HarnessError
from reconverge.base.settings import scaled

PATIENCE = 90.0
# A program that only waits stays below both.
_SOME_SECONDS, _SOME_BYTES = 0.3, 2**15
_LOOKS = 30


class StalledError(HarnessError):
    """A host or a proxy has a connection open, and sends nothing."""


@dataclass
class _Work:
    """What a program and its descendants have done so far."""

    seconds: float = 0.0
    moved: int = 0

    def goes_beyond(self, earlier: "_Work") -> bool:
        return (
            abs(self.seconds - earlier.seconds) > _SOME_SECONDS
            or abs(self.moved - earlier.moved) > _SOME_BYTES
        )


def finish(child: subprocess.Popen[bytes], source: Callable[[], str]) -> tuple[bytes, bytes]:
    """Like `communicate`. `source` names what it downloads from."""
    patience, mark, since = scaled(PATIENCE), _Work(), time.monotonic()
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=patience / _LOOKS)
        if (work := _work_of(child)).goes_beyond(mark):
            mark, since = work, time.monotonic()
        # With no connection, it waits for something else, such as a lock on its own cache.
        elif time.monotonic() - since > patience and (peers := _peers_of(child)):
            raise StalledError(
                f"nothing has come for {patience:.0f} s from {_way_to(source())}, at "
                f"{', '.join(peers)}. Check that it answers, and run again."
            )


def host_of(url: str) -> str:
    """Without the credentials that a URL may hold."""
    return urlsplit(url if "//" in url else f"//{url}").netloc.rpartition("@")[2]


def _way_to(source: str) -> str:
    proxy = urllib.request.getproxies().get("https")
    if proxy and not urllib.request.proxy_bypass(source):
        return f"{source}, through the proxy {host_of(proxy)}"
    return source


def _tree(child: subprocess.Popen[bytes]) -> list[psutil.Process]:
    try:
        root = psutil.Process(child.pid)
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []


def _work_of(child: subprocess.Popen[bytes]) -> _Work:
    work = _Work()
    for process in _tree(child):
        with contextlib.suppress(psutil.Error):
            work.seconds += sum(process.cpu_times()[:4])
            if psutil.LINUX:
                counters = process.io_counters()
                work.moved += counters.read_chars + counters.write_chars
    return work


def _peers_of(child: subprocess.Popen[bytes]) -> list[str]:
    peers = set()
    for process in _tree(child):
        with contextlib.suppress(psutil.Error):
            remote = (connection.raddr for connection in process.net_connections("tcp"))
            peers |= {f"{address.ip}:{address.port}" for address in remote if address}
    return sorted(peers)
