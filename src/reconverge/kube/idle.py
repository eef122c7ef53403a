"""Close idle connections before the server does, which would break a request being sent."""

import time
from typing import Any

import urllib3
from urllib3.connection import HTTPSConnection

# An API server waits 90 s, and a load balancer in front of it often 60.
_LONGEST = 45.0


class _Connection(HTTPSConnection):
    _used = 0.0

    def request(self, *words: Any, **keys: Any) -> None:
        self._used = time.monotonic()
        super().request(*words, **keys)

    @property
    def is_connected(self) -> bool:
        return time.monotonic() - self._used < _LONGEST and super().is_connected


class _Pool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _Connection


def limit(manager: urllib3.PoolManager) -> None:
    # A SOCKS proxy has pools of its own.
    if manager.pool_classes_by_scheme["https"] is urllib3.HTTPSConnectionPool:
        manager.pool_classes_by_scheme = manager.pool_classes_by_scheme | {"https": _Pool}
