"""A small operator for `init` to prove a draft with. It puts each Widget's text on shelves."""

import json
import os
import ssl
import threading
import time
import urllib.request
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
NAMESPACE = os.environ["WATCH_NAMESPACE"]
for name in os.environ.get("ALSO_NEEDS", "").split():
    os.environ[name]
WIDGETS = f"/apis/example.test/v1/namespaces/{NAMESPACE}/widgets"
PAUSE = 5


def ask(method, path, body=None):
    headers = {"Authorization": f"bearer {(ACCOUNT / 'token').read_text()}"}
    headers["Content-Type"] = "application/apply-patch+yaml"
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(f"https://kubernetes.default.svc{path}", data, headers)
    request.method = method
    tls = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    return urllib.request.urlopen(request, context=tls)


def shelve(widget, is_new):
    """For a new Widget, it pauses before its second shelf."""
    meta, spec = widget["metadata"], widget["spec"]
    owner = {key: widget[key] for key in ("apiVersion", "kind")}
    owner |= {key: meta[key] for key in ("name", "uid")}
    for number in range(spec.get("shelves", 0)):
        time.sleep(PAUSE * is_new * number)
        name = f"{meta['name']}-{number}"
        shelf = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"text": spec["text"]}}
        shelf["metadata"] = {"name": name, "ownerReferences": [owner]}
        ask("PATCH", f"/api/v1/namespaces/{NAMESPACE}/configmaps/{name}?fieldManager=a", shelf)


for event in map(json.loads, ask("GET", f"{WIDGETS}?watch=true")):
    if event["type"] != "DELETED":
        threading.Thread(target=shelve, args=(event["object"], event["type"] == "ADDED")).start()
