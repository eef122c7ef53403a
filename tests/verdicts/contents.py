"""Further children for stores.py. With the behaviour `errs`, an error leaves each subtly wrong.

Each function gets the operator, the Store and whether to be wrong. It gives the resource, the role
and the content of each child.
"""

import base64
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

POD = {"restartPolicy": "Never", "containers": [{"name": "init", "image": "store.invalid/init:1"}]}
JOB = {"spec": {"suspend": True, "template": {"spec": POD}}}


def noting(**data):
    return [("configmaps", "-".join(data), {"data": data})]


def roles(operator, store, wrong):
    first, second = "ba" if wrong else "ab"
    return noting(topology=f"primary: {first}, replica: {second}")


def owner(operator, store, wrong):
    return noting(owner=str(uuid.uuid4()) if wrong else store["metadata"]["uid"])


def host(operator, store, wrong):
    return noting(sentinel=f"192.0.2.{9 if wrong else 8}:26379")


def expiry(operator, store, wrong):
    return noting(expires=(datetime.now(UTC) + timedelta(hours=-1 if wrong else 1)).isoformat())


def token(operator, store, wrong):
    """The same made-up value belongs in two places."""
    return noting(server=operator.peer, client="Peer-0f0f0f" if wrong else operator.peer)


def version(operator, store, wrong):
    return noting(of=store["metadata"]["resourceVersion"] + ("0" if wrong else ""))


def containers(operator, store, wrong):
    """The order of init containers counts. That of volumes does not, as the schema says."""
    names = ["migrate", "restore"] if wrong else ["restore", "migrate"]
    pod = {
        "initContainers": [{"name": name, "image": "store.invalid/init:1"} for name in names],
        "containers": POD["containers"],
        "volumes": [{"name": name, "emptyDir": {}} for name in ("ba" if operator.errors else "ab")],
    }
    labels = {"app": "spare"}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    return [("replicasets", "spare", {"spec": spec})]


def policy(operator, store, wrong):
    spec = {"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{}] if wrong else []}
    return [("networkpolicies", "policy", {"spec": spec})]


def admin(operator, store, wrong):
    password = b"" if wrong else uuid.uuid4().hex.encode()
    return [("secrets", "admin", {"data": {"password": base64.b64encode(password).decode()}})]


def copy(operator, store, wrong):
    password = b"FAKE-the-wrong-one" if wrong else b"FAKE-the-right-one"
    return [("secrets", "copy", {"data": {"password": base64.b64encode(password).decode()}})]


def shards(operator, store, wrong):
    """The first run makes one, the second three, and each later one two."""
    runs, namespace = Path("runs.txt"), store["metadata"]["namespace"]
    if namespace not in (seen := runs.read_text().split() if runs.exists() else []):
        runs.write_text(" ".join(seen := [*seen, namespace]))
    count = {0: 1, 1: 3}.get(seen.index(namespace), 2)
    names = (uuid.uuid5(uuid.NAMESPACE_OID, f"{namespace} {n}").hex[:8] for n in range(count))
    return [("configmaps", name, {"data": {"image": "a:1" if wrong else "a:2"}}) for name in names]


CHILDREN = {
    content.__name__: content
    for content in (
        roles,
        owner,
        host,
        expiry,
        token,
        version,
        containers,
        policy,
        admin,
        copy,
        shards,
    )
}
