"""How a client's connections are made, and how long they may stay idle."""

import socket
import time
from collections.abc import Callable
from typing import Any

import urllib3
from urllib3.connection import HTTPSConnection

NewSocket = Callable[[], socket.socket]

# An API server closes an idle one after 90 s, and a load balancer in front of it often after 60.
# That would break a request that is being sent.
_LONGEST_IDLE = 45.0


def configure(manager: urllib3.PoolManager, new_socket: NewSocket | None) -> None:
    """With `new_socket`, connections begin in the network that its sockets belong to."""

    class Connection(HTTPSConnection):
        _used = 0.0

        def request(self, *words: Any, **keys: Any) -> None:
            self._used = time.monotonic()
            super().request(*words, **keys)

        @property
        def is_connected(self) -> bool:
            return time.monotonic() - self._used < _LONGEST_IDLE and super().is_connected

        def _new_conn(self) -> socket.socket:
            if not new_socket:
                return super()._new_conn()
            made = new_socket()
            try:
                made.settimeout(urllib3.Timeout.resolve_default_timeout(self.timeout))
                made.connect((self.host, self.port))
            except BaseException:
                made.close()
                raise
            return made

    class ConnectionPool(urllib3.HTTPSConnectionPool):
        ConnectionCls = Connection

    # A SOCKS proxy has pools of its own.
    if manager.pool_classes_by_scheme["https"] is urllib3.HTTPSConnectionPool:
        manager.pool_classes_by_scheme = manager.pool_classes_by_scheme | {"https": ConnectionPool}
