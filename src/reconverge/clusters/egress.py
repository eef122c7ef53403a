"""Lets an API server that has no network of its own call webhooks on loopback.

An endpoint may not be a loopback address. So endpoints name an address that does not exist here,
and the API server is told to make its calls through this HTTP proxy, which keeps only their port.
"""

import asyncio
import json
import socket
from pathlib import Path

from reconverge.sandbox import addresses
from reconverge.sandbox.relay import Relay, dialer
from reconverge.sandbox.sandbox import Sandbox


class _ToLoopback(Relay):
    async def _connect(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> socket.socket:
        try:
            # CONNECT HOST:PORT HTTP/1.1
            where = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
            port = int(where.rpartition(":")[2])
        except (EOFError, asyncio.LimitOverrunError, LookupError, ValueError):
            raise ConnectionAbortedError from None
        # An exec into a simulated pod must not reach a real kubelet on this machine.
        if where.startswith(addresses.SIMULATED_NODES):
            raise ConnectionAbortedError
        far = await dialer(socket.socket, "127.0.0.1", port)()
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return far


def start(sandbox: Sandbox) -> Path:
    """Return the file for --egress-selector-config-file."""
    # Over TCP, the API server takes only a proxy with TLS.
    address = str(sandbox.folder / "egress.socket")
    sandbox.keep(_ToLoopback(socket.create_server(address, family=socket.AF_UNIX)))
    transport = {"uds": {"udsName": address}}
    connection = {"proxyProtocol": "HTTPConnect", "transport": transport}
    config = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    }
    path = sandbox.folder / "egress.json"
    path.write_text(json.dumps(config))
    return path
