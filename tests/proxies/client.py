"""A target that streams its first state, and answers with a JSON patch.

With `tests`, the patch tests the resourceVersion, as kopf's do. With `replaces`, it sets it, as
fabric8's do. With `cbor`, it asks for the replies to its writes in CBOR.
With `too-old` as well, it first watches from a version that the server has dropped. With `locks`,
it takes a Lease as a part of its work.
"""

import base64
import http.client
import json
import os
import ssl
import sys
import time
from pathlib import Path

CONFIG = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
CLUSTER = CONFIG["clusters"][0]["cluster"]
TLS = ssl.create_default_context(
    cadata=base64.b64decode(CLUSTER["certificate-authority-data"]).decode()
)
MAPS = f"/api/v1/namespaces/{CONFIG['contexts'][0]['context']['namespace']}/configmaps"
LEASES = MAPS.replace("/api/", "/apis/coordination.k8s.io/").replace("configmaps", "leases")
STREAM = "?watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=1"


def ask(method, path, body=None, kind="application/json", under=MAPS):
    link = http.client.HTTPSConnection(CLUSTER["server"].removeprefix("https://"), context=TLS)
    headers = {"Authorization": f"Bearer {CONFIG['users'][0]['user']['token']}"}
    headers |= {"Content-Type": kind, "User-Agent": "client"}
    headers |= {"Accept": "application/cbor"} if sys.argv[1] == "cbor" and body else {}
    link.request(method, under + path, body and json.dumps(body), headers)
    return link.getresponse()


def answer(asked):
    if "locks" in sys.argv:
        lease = {"metadata": {"name": "node-1"}, "spec": {"holderIdentity": "repairs"}}
        ask("POST", "", lease, under=LEASES)
    guard = {"op": sys.argv[1].removesuffix("s"), "path": "/metadata/resourceVersion"}
    patch = [
        guard | {"value": asked["metadata"]["resourceVersion"]},
        {"op": "add", "path": "/data/answer", "value": "yes"},
    ]
    ask("PATCH", "/ask", patch, "application/json-patch+json")


if "too-old" in sys.argv:
    # The server began to cache these only when their CRD came.
    too_old = ask("GET", "?watch=1&resourceVersion=1", under="/apis/example.test/v1/widgets")
    print(too_old.read(), flush=True)
while True:
    stream = ask("GET", STREAM)
    for event in map(json.loads, stream if stream.status == 200 else ()):
        thing = event["object"]
        is_asked = event["type"] in ("ADDED", "MODIFIED") and thing["metadata"]["name"] == "ask"
        if is_asked and "answer" not in thing["data"]:
            answer(thing)
    time.sleep(0.2)
