"""Release the leader locks of a component that has exited, so that it need not wait for them to
expire after its restart. A lock is a Lease, or a record on a ConfigMap or Endpoints.
"""

import contextlib
import json
import logging
from collections.abc import Iterator

from reconverge.base.errors import HarnessError
from reconverge.environment.environment import Environment
from reconverge.history.records import Replica, Reply, Request
from reconverge.kube import locks
from reconverge.kube.resources import Object

_log = logging.getLogger(__name__)

_RECORD = "/metadata/annotations/" + locks.ANNOTATION.replace("/", "~1")

Release = tuple[str, list[Object]]
"""A lock's path, and the JSON patch that frees it if its holder is still the same."""


def held_by(env: Environment, replica: Replica) -> list[Release]:
    history, observer = env.history, env.cluster.observer
    stored = {reply.id for reply in history.of(Reply) if reply.stored in (200, 201)}
    last = {r.identity: r.replica for r in history.of(Request) if r.claims_lock and r.id in stored}
    mine = [lock for lock, holder in last.items() if holder == replica]
    return [
        (observer.resources.named(key).path(namespace, name), patch)
        for key, namespace, name in mine
        for patch in _freeing(observer.get(key, name, namespace) or {})
    ]


def release(env: Environment, held: list[Release]) -> None:
    for path, patch in held:
        _log.info("releasing the leader lock %s", path)
        # It is refused if the successor holds it already. A dead cluster is reported elsewhere.
        with contextlib.suppress(HarnessError):
            env.cluster.client.patch(path, patch)


def _freeing(lock: Object) -> Iterator[list[Object]]:
    if holder := lock.get("spec", {}).get("holderIdentity"):
        yield _swap("/spec/holderIdentity", holder, "")
    if record := lock.get("metadata", {}).get("annotations", {}).get(locks.ANNOTATION):
        with contextlib.suppress(ValueError, TypeError):
            yield _swap(_RECORD, record, json.dumps(json.loads(record) | {"holderIdentity": ""}))


def _swap(path: str, old: str, new: str) -> list[Object]:
    return [
        {"op": "test", "path": path, "value": old},
        {"op": "replace", "path": path, "value": new},
    ]
