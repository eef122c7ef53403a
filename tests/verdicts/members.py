"""An operator that runs a Store's pods itself: `members.py [BEHAVIOUR...]`.

With no behaviour it is sound. It keeps `size` pods, lists the address and the zone of each in a
ConfigMap, and reports how many are Ready. test_nodes_and_pods.py says what each bug takes to show.
"""

import asyncio
import base64
import contextlib
import json
import os
import ssl
import sys
from pathlib import Path

import aiohttp

ON = set(sys.argv[1:])
KUBECONFIG = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
SERVER = KUBECONFIG["clusters"][0]["cluster"]
NAMESPACE = KUBECONFIG["contexts"][0]["context"]["namespace"]
CORE = f"/api/v1/namespaces/{NAMESPACE}"
STORES = f"/apis/example.test/v1/namespaces/{NAMESPACE}/stores"
FAILURES = (aiohttp.ClientError, OSError, LookupError)


def has(pod, kind, status):
    conditions = pod["status"].get("conditions", ())
    return any((entry["type"], entry["status"]) == (kind, status) for entry in conditions)


class Operator:
    def __init__(self, session):
        self.session = session
        self.changed = asyncio.Event()
        self.addresses = {}
        self.written_off = set()

    async def ask(self, method, path, body=None):
        """None stands for 404."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        keys = {"data": body and json.dumps(body), "headers": {"Content-Type": kind}}
        async with self.session.request(method, path, **keys) as reply:
            if reply.status == 404:
                return None
            reply.raise_for_status()
            return await reply.json()

    async def follow(self, path):
        while True:
            with contextlib.suppress(*FAILURES):
                async with self.session.get(f"{path}?watch=true") as reply:
                    async for _ in reply.content:
                        self.changed.set()
            await asyncio.sleep(0.25)

    async def work(self):
        while await self.changed.wait():
            self.changed.clear()
            try:
                for store in (await self.ask("GET", STORES))["items"]:
                    await self.reconcile(store)
            except FAILURES as error:
                print("the reconcile failed:", repr(error), flush=True)
                await asyncio.sleep(0.5)
                self.changed.set()

    async def reconcile(self, store):
        name = store["metadata"]["name"]
        names = [f"{name}-{number}" for number in range(store["spec"]["size"])]
        pods = [await self.member(store, member) for member in names]
        ready = [pod for pod in pods if self.counts(pod)]
        data = {pod["metadata"]["name"]: await self.entry(pod) for pod in ready}
        path = f"{CORE}/configmaps/{name}-members"
        if not (listed := await self.ask("GET", path)):
            await self.ask("POST", f"{CORE}/configmaps", owned(store, f"{name}-members"))
            listed = {}
        if listed.get("data", {}) != data:
            await self.ask("PATCH", path, {"data": dict.fromkeys(listed.get("data", ())) | data})
        if store.get("status") != (status := {"ready": len(ready)}):
            await self.ask("PATCH", f"{STORES}/{name}/status", {"status": status})

    async def member(self, store, name):
        pod = await self.ask("GET", f"{CORE}/pods/{name}")
        if not pod:
            spec = {"containers": [{"name": "store", "image": "store.invalid/store:1"}]}
            return await self.ask("POST", f"{CORE}/pods", owned(store, name) | {"spec": spec})
        ends = ("Failed",) if "keeps-succeeded" in ON else ("Failed", "Succeeded")
        if pod["status"]["phase"] in ends and "deletionTimestamp" not in pod["metadata"]:
            await self.ask("DELETE", f"{CORE}/pods/{name}")
        node = "looks-up-nodes-first" in ON and pod["spec"].get("nodeName")
        if node and not await self.ask("GET", f"/api/v1/nodes/{node}"):
            raise LookupError(node)
        return pod

    def counts(self, pod):
        name, containers = pod["metadata"]["name"], pod["status"].get("containerStatuses", ())
        is_terminating = "deletionTimestamp" in pod["metadata"]
        troubles = {
            "writes-off-terminating": is_terminating,
            "writes-off-restarted": any(container["restartCount"] for container in containers),
            "writes-off-unschedulable": has(pod, "PodScheduled", "False"),
        }
        if any(troubles.get(behaviour) for behaviour in ON):
            self.written_off.add(name)
        return has(pod, "Ready", "True") and not is_terminating and name not in self.written_off

    async def entry(self, pod):
        address, meta = pod["status"]["podIP"], pod["metadata"]
        if "address-by-uid" in ON:
            address = self.addresses.setdefault(meta["uid"], address)
        if "address-by-name" in ON:
            address = self.addresses.setdefault(meta["name"], address)
        node = await self.ask("GET", f"/api/v1/nodes/{pod['spec']['nodeName']}")
        zone = node["metadata"]["labels"]["topology.kubernetes.io/zone"] if node else "no zone"
        return f"{address} in {zone}"


def owned(store, name):
    owner = {key: store[key] for key in ("apiVersion", "kind")} | {"controller": True}
    owner |= {key: store["metadata"][key] for key in ("name", "uid")}
    return {"metadata": {"name": name, "ownerReferences": [owner]}}


async def main():
    token = KUBECONFIG["users"][0]["user"]["token"]
    trust = ssl.create_default_context(
        cadata=base64.b64decode(SERVER["certificate-authority-data"]).decode()
    )
    async with aiohttp.ClientSession(
        SERVER["server"],
        connector=aiohttp.TCPConnector(ssl=trust),
        headers={"Authorization": f"Bearer {token}"},
        timeout=aiohttp.ClientTimeout(total=None),
    ) as session:
        operator = Operator(session)
        watches = map(operator.follow, (STORES, f"{CORE}/pods"))
        await asyncio.gather(operator.work(), *watches)


asyncio.run(main())
