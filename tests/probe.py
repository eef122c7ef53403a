"""Asks a cluster the same things through two kubeconfigs, and saves the answers."""

import base64
import gzip
import http.client
import itertools
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path

VARYING = re.compile(
    r'"(uid|resourceVersion|continue|\w*[tT]ime(stamp)?)": ?"[^"]*"'
    r"|\$[0-9a-f-]{36}2\x03\d+8\x00B\x08.{8}|Z\x02v1|\"\x08\x08.{5}\x10\x00",
    re.DOTALL,
)
JSON, PROTOBUF = "application/json", "application/vnd.kubernetes.protobuf"
PAYLOAD = os.urandom(2**20)


def asker(kubeconfig):
    config = json.loads(Path(kubeconfig).read_text())
    cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
    tls = ssl.create_default_context(
        cadata=base64.b64decode(cluster["certificate-authority-data"]).decode()
    )
    maps = f"/api/v1/namespaces/{config['contexts'][0]['context']['namespace']}/configmaps"

    def ask(method, path, body=None, kind=JSON, **headers):
        link = http.client.HTTPSConnection(cluster["server"].removeprefix("https://"), context=tls)
        headers |= {"Authorization": f"Bearer {token}", "User-Agent": "probe"}
        headers |= {"Content-Type": kind} if body else {}
        link.request(
            method,
            path.replace("~", maps),
            body and json.dumps(body),
            {k.replace("_", "-"): v for k, v in headers.items()},
        )
        reply = link.getresponse()
        said, content = {k.lower(): v for k, v in reply.getheaders()}, reply.read()
        text = (gzip.decompress(content) if "content-encoding" in said else content).decode(
            "latin-1"
        )
        # These are new in each reply, or are about its framing. Our HTTP library adds `server`.
        for name in ("date", "audit-id", "content-length", "transfer-encoding", "server"):
            said.pop(name, None)
        return {"status": reply.status, "headers": said, "body": VARYING.sub("", text), "raw": text}

    return ask


def requests(kubeconfig):
    ask, ours = asker(kubeconfig), "labelSelector=probe"

    def named(name, **data):
        meta = {"name": name, "labels": {"probe": "yes"}}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": meta, "data": data}

    stale = named("a")
    stale["metadata"]["resourceVersion"] = "1"
    initial = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"
    found = {
        "create": ask("POST", "~", named("a", k="1")),
        "update": ask("PUT", "~/a", named("a", k="2")),
        "conflict": ask("PUT", "~/a", stale),
        "merge": ask("PATCH", "~/a", {"data": {"m": "é"}}, "application/merge-patch+json"),
        "strategic": ask(
            "PATCH", "~/a", {"data": {"s": "1"}}, "application/strategic-merge-patch+json"
        ),
        "json patch": ask(
            "PATCH", "~/a", [{"op": "remove", "path": "/data/s"}], "application/json-patch+json"
        ),
        "apply": ask(
            "PATCH",
            "~/b?fieldManager=probe",
            named("b", big="x" * 200_000),
            "application/apply-patch+yaml",
        ),
        "get": ask("GET", "~/a"),
        "missing": ask("GET", "~/none"),
        "gzip": ask("GET", "~/b", Accept_Encoding="gzip"),
        "protobuf": ask("GET", "/api/v1/namespaces/default", Accept=PROTOBUF),
        "table": ask("GET", "~/a", Accept=f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1"),
        "page 1": ask("GET", f"~?{ours}&limit=1"),
        "streaming list": ask("GET", f"~?{ours}&watch=1&timeoutSeconds=1&{initial}"),
        "discovery": ask(
            "GET", "/apis", Accept=f"{JSON};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
        ),
        "version": ask("GET", "/version"),
    }
    token = json.loads(found["page 1"]["raw"])["metadata"]["continue"]
    found["page 2"] = ask("GET", f"~?{ours}&limit=1&continue={token}")
    found["delete"] = ask("DELETE", "~/a")
    found["delete all"] = ask("DELETE", f"~?{ours}")
    return {name: {k: v for k, v in answer.items() if k != "raw"} for name, answer in found.items()}


def streams(kubeconfig):
    kubectl = ["kubectl", f"--kubeconfig={kubeconfig}"]
    found = {"logs": subprocess.check_output([*kubectl, "logs", "echo"], text=True)}
    for websockets in ("true", "false"):
        os.environ["KUBECTL_REMOTE_COMMAND_WEBSOCKETS"] = websockets
        os.environ["KUBECTL_PORT_FORWARD_WEBSOCKETS"] = websockets
        back = subprocess.check_output(
            [*kubectl, "exec", "-i", "echo", "--", "/bin/echo", "-"], input=PAYLOAD
        )
        found[f"exec {websockets}"] = "intact" if back == PAYLOAD else f"{len(back)} bytes"
        argv = [*kubectl, "port-forward", "--address=127.0.0.1", "echo", ":7"]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as forwarding:
            port = int(re.search(r":(\d+)", forwarding.stdout.readline())[1])
            with socket.create_connection(("127.0.0.1", port)) as link:
                link.sendall(PAYLOAD[:50_000])
                back = link.makefile("rb").read(50_000)
            forwarding.terminate()
        found[f"forward {websockets}"] = (
            "intact" if back == PAYLOAD[:50_000] else f"{len(back)} bytes"
        )
    return found


def clients(kubeconfig):
    """What client-go, through kubectl, and the Python client make of the replies."""
    import kubernetes  # noqa: PLC0415 (slow to import)

    def kubectl(words):
        argv = ["kubectl", f"--kubeconfig={kubeconfig}", *words.split()]
        done = subprocess.run(argv, capture_output=True, text=True, check=False)
        return done.returncode, VARYING.sub("", done.stdout + done.stderr)

    Path("map.json").write_text('{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"}}')
    found = {
        words: kubectl(words)
        for words in (
            "create configmap a --from-literal=k=1 -ojson",
            "apply --server-side -f map.json -ojson",
            "label configmap a b probe=yes",
            "get configmap -lprobe --chunk-size=1 -ojson",
            "get configmap none",
        )
    }
    api = kubernetes.client.CoreV1Api(kubernetes.config.new_client_from_config(kubeconfig))
    here = json.loads(Path(kubeconfig).read_text())["contexts"][0]["context"]["namespace"]
    listed = api.list_namespaced_config_map(here, label_selector="probe")
    found["patched"] = api.patch_namespaced_config_map("a", here, {"data": {"k": "2"}}).data
    found["deleted"] = kubectl("delete configmap a b")
    events = kubernetes.watch.Watch().stream(
        api.list_namespaced_config_map,
        here,
        resource_version=listed.metadata.resource_version,
        label_selector="probe",
    )
    found["events"] = [(e["type"], e["object"].metadata.name) for e in itertools.islice(events, 3)]
    return found


probe = {"requests": requests, "streams": streams, "clients": clients}[sys.argv[1]]
# The same user asks both ways.
direct = json.loads(Path("direct.kubeconfig").read_text())
direct["users"][0]["user"] = json.loads(Path(os.environ["KUBECONFIG"]).read_text())["users"][0][
    "user"
]
Path("direct.kubeconfig").write_text(json.dumps(direct))
both = {"proxied": probe(os.environ["KUBECONFIG"]), "direct": probe("direct.kubeconfig")}
Path("answers.json").write_text(json.dumps(both))
subprocess.run(["kubectl", "create", "configmap", "probed"], check=True)
signal.pause()
