"""Release the leader locks of a component that has exited, so that it need not wait for them to
expire after its restart. A lock is a Lease, or a record on a ConfigMap or Endpoints.
"""

import contextlib
import json
import logging
from dataclasses import dataclass

from reconverge.base.errors import HarnessError
from reconverge.clusters.observer import Observer
from reconverge.history.history import History
from reconverge.history.records import Replica
from reconverge.kube import locks
from reconverge.kube.client import Client
from reconverge.kube.resources import Object

_log = logging.getLogger(__name__)

_RECORD = "/metadata/annotations/" + locks.ANNOTATION.replace("/", "~1")

HeldLock = tuple[str, str]
"""A lock's path, and the name under which it is held."""


@dataclass
class LeaderLocks:
    history: History
    observer: Observer
    client: Client

    def held_by(self, replica: Replica) -> list[HeldLock]:
        stored = (exchange.request for exchange in self.history.exchanges if exchange.was_stored)
        last = {request.identity: request.replica for request in stored if request.claims_lock}
        mine = [
            lock for lock in last if last[lock] == replica and lock in self.history.leader_locks
        ]
        return [
            (self.observer.resources.named(key).path(namespace, name), holder)
            for key, namespace, name in mine
            if (holder := _holder_of(self.observer.get(key, name, namespace) or {}))
        ]

    def release(self, held: list[HeldLock]) -> None:
        for path, holder in held:
            _log.info("releasing the leader lock %s", path)
            # This fails if the successor has just taken it. A dead cluster is reported elsewhere.
            with contextlib.suppress(HarnessError):
                # A last renewal may have been stored since the holder was looked up.
                if _holder_of(lock := self.client.call("GET", path)) == holder:
                    self.client.patch(path, _freeing(lock))


def _record_of(lock: Object) -> str:
    return str(lock.get("metadata", {}).get("annotations", {}).get(locks.ANNOTATION, ""))


def _holder_of(lock: Object) -> str:
    with contextlib.suppress(ValueError, AttributeError):
        return str((lock.get("spec") or json.loads(_record_of(lock))).get("holderIdentity") or "")
    return ""


def _freeing(lock: Object) -> list[Object]:
    if lock.get("spec"):
        return _swap("/spec/holderIdentity", _holder_of(lock), "")
    record = _record_of(lock)
    return _swap(_RECORD, record, json.dumps(json.loads(record) | {"holderIdentity": ""}))


def _swap(path: str, old: str, new: str) -> list[Object]:
    return [
        {"op": "test", "path": path, "value": old},
        {"op": "replace", "path": path, "value": new},
    ]
