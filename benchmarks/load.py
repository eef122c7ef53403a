"""The client for path.py. It asks the same things directly and through the fault path, in turns."""

import base64
import http.client
import json
import os
import ssl
import statistics
import threading
import time
from pathlib import Path

_RATE, _GETS = 200, 400
_WRITERS, _WRITES = 4, 300
_OBJECT = 2**19
_ROUNDS = 5


class Way:
    """One connection to the API server."""

    def __init__(self, kubeconfig: str) -> None:
        config = json.loads(Path(kubeconfig).read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self._link = http.client.HTTPSConnection(
            cluster["server"].removeprefix("https://"),
            context=ssl.create_default_context(cadata=authority),
        )
        self._maps = (
            f"/api/v1/namespaces/{config['contexts'][0]['context']['namespace']}/configmaps"
        )
        self._headers = {"Authorization": f"Bearer {user['token']}"}

    def open(self, method: str, path: str, body: object = None) -> http.client.HTTPResponse:
        headers = self._headers | {"Content-Type": "application/json"}
        self._link.request(method, self._maps + path, body and json.dumps(body), headers)
        reply = self._link.getresponse()
        if reply.status >= 400:
            raise SystemExit(reply.read().decode())
        return reply

    def time(self, path: str) -> float:
        began = time.perf_counter()
        reply = self.open("GET", path)
        while reply.read(2**20):
            pass
        return time.perf_counter() - began

    def put(self, name: str, text: str, *, new: bool = True, **labels: str) -> None:
        body = {"metadata": {"name": name, "labels": labels}, "data": {"text": text}}
        self.open(*(("POST", "") if new else ("PUT", f"/{name}")), body).read()


def gets(kubeconfig: str) -> list[float]:
    way, began, took = Way(kubeconfig), time.perf_counter(), []
    way.time("/small")
    for number in range(_GETS):
        time.sleep(max(0.0, began + number / _RATE - time.perf_counter()))
        took.append(way.time("/small"))
    return took


def events(kubeconfig: str, writing: str) -> float:
    """How many arrive in a second, while several clients write as fast as the server lets them."""
    way = Way(kubeconfig)
    version = json.load(way.open("GET", "?labelSelector=busy"))["metadata"]["resourceVersion"]
    stream = way.open("GET", f"?labelSelector=busy&watch=1&resourceVersion={version}")

    def write(name: str) -> None:
        writer = Way(writing)
        for number in range(_WRITES):
            writer.put(name, str(number), new=False, busy="yes")

    began, seen = time.perf_counter(), {f"busy-{n}": [] for n in range(_WRITERS)}
    for name in seen:
        threading.Thread(target=write, args=(name,)).start()
    for _ in range(_WRITERS * _WRITES):
        event = json.loads(stream.readline())["object"]
        seen[event["metadata"]["name"]].append(int(event["data"]["text"]))
    if any(numbers != list(range(_WRITES)) for numbers in seen.values()):
        raise SystemExit("events were lost or reordered.")
    return _WRITERS * _WRITES / (time.perf_counter() - began)


def main() -> None:
    ways = {"direct": os.environ["KUBECONFIG"], "proxied": "proxied.kubeconfig"}
    admin = Way(ways["direct"])
    admin.put("small", "x" * 1000)
    for number in range(_WRITERS):
        admin.put(f"busy-{number}", "x" * 1000, busy="yes")
    took, rates = ({name: [] for name in ways} for _ in range(2))
    for name in [*ways] * _ROUNDS:
        took[name] += gets(ways[name])
    for name in [*ways] * _ROUNDS:
        rates[name].append(events(ways[name], ways["direct"]))
    for number in range(100):
        admin.put(f"big-{number}", "x" * _OBJECT, big=str(number // 10))
    proxied = Way(ways["proxied"])
    found = {
        "median": {name: statistics.median(each) for name, each in took.items()},
        "slowest": {name: statistics.quantiles(each, n=100)[-1] for name, each in took.items()},
        "rate": {name: statistics.median(each) for name, each in rates.items()},
        "list": [
            min(proxied.time(f"?labelSelector={selector}") for _ in range(_ROUNDS))
            for selector in ("big=0", "big")
        ],
    }
    Path("found.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main()
