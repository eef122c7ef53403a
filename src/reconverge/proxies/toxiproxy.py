"""The real toxiproxy server. The only module that uses toxiproxy-python."""

import asyncio
import fnmatch
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import toxiproxy

from reconverge.base.errors import HarnessError, log_tail
from reconverge.faults.fault import Link, Toxic
from reconverge.programs import pinned
from reconverge.sandbox.sandbox import Process, Sandbox

# toxiproxy-python keeps the server's address in a global, so one call goes at a time.
_ONE_AT_A_TIME = threading.Lock()


class Toxiproxy:
    def __init__(self, sandbox: Sandbox, on_exit: Callable[[Process], None]) -> None:
        self._sandbox = sandbox
        self._proxies: dict[Link, list[Any]] = {}
        self._outages: dict[Link, set[str]] = {}
        _keep_loopback_direct()
        port = sandbox.free_port()
        self._process = sandbox.spawn(
            "toxiproxy",
            [pinned.toxiproxy(), "-host=127.0.0.1", f"-port={port}"],
            env={"LOG_LEVEL": "error", "GOMAXPROCS": "1"},
            on_exit=on_exit,
        )
        self._process.wait_until(lambda: sandbox.accepts("127.0.0.1", port), "listening")
        self._port = sandbox.forward(port)

    def carry(self, link: Link, listen: str, to_port: int) -> None:
        """Make `listen`, a host and port, lead to a port on the sandbox's loopback."""
        with self._server() as server:
            proxy = server.create(f"127.0.0.1:{to_port}", f"{link}-{to_port}", listen)
            self._proxies.setdefault(link, []).append(proxy)

    def clear(self) -> None:
        with self._server() as server:
            self._proxies.clear()
            self._outages.clear()
            server.destroy_all()

    async def set(self, link: Link, name: str, toxic: Toxic | None, *, on: bool) -> None:
        for proxy in fnmatch.filter(self._proxies, link):
            await asyncio.to_thread(self._set, proxy, name, toxic, on=on)

    def _set(self, link: Link, name: str, toxic: Toxic | None, *, on: bool) -> None:
        """toxiproxy-python does not raise on a 500, so each change is read back."""
        label = name.encode().hex()
        with self._server() as server:
            outages = self._outages.setdefault(link, set())
            if not toxic:
                (outages.add if on else outages.discard)(name)
            for proxy in self._proxies.get(link, ()):
                if not toxic:
                    (proxy.disable if outages else proxy.enable)()
                    done = server.get_proxy(proxy.name).enabled != bool(outages)
                else:
                    if on:
                        proxy.add_toxic(name=label, type=toxic.type, attributes=toxic.attributes)
                    else:
                        proxy.destroy_toxic(label)
                    done = (label in proxy.toxics()) == on
                if not done:
                    raise HarnessError(
                        f"toxiproxy did not switch {name}.{log_tail(self._process.log)}"
                    )

    @contextmanager
    def _server(self) -> Iterator[Any]:
        with _ONE_AT_A_TIME:
            server = toxiproxy.Toxiproxy()
            server.update_api_consumer("127.0.0.1", self._port)
            try:
                yield server
            except HarnessError:
                raise
            except Exception as error:  # its errors share no base class
                raise HarnessError(
                    f"toxiproxy failed: {error!r}.{log_tail(self._process.log)}"
                ) from error


def _keep_loopback_direct() -> None:
    """toxiproxy-python follows HTTP_PROXY, and has no setting of its own against it."""
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if not {"*", "127.0.0.1"} & set(direct.split(",")):
        os.environ["no_proxy"] = f"{direct},127.0.0.1".lstrip(",")
