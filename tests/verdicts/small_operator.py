"""What members.py and ledgers.py share: a loop that reconciles each Store at every event."""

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


class StoreOperator:
    looks_again_after = None

    def __init__(self, session):
        self.session = session
        self.changed = asyncio.Event()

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
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.changed.wait(), self.looks_again_after)
            self.changed.clear()
            try:
                for store in (await self.ask("GET", STORES))["items"]:
                    await self.reconcile(store)
            except FAILURES as error:
                print("the reconcile failed:", repr(error), flush=True)
                await asyncio.sleep(0.5)
                self.changed.set()


def owned(store, name):
    owner = {key: store[key] for key in ("apiVersion", "kind")} | {"controller": True}
    owner |= {key: store["metadata"][key] for key in ("name", "uid")}
    return {"metadata": {"name": name, "ownerReferences": [owner]}}


async def run(kind):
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
        operator = kind(session)
        watches = map(operator.follow, (STORES, f"{CORE}/pods"))
        await asyncio.gather(operator.work(), *watches)
