"""An operator for Stores, with behaviours that can be switched on: `stores.py [BEHAVIOUR...]`.

With none it is sound. For each Store it keeps a ConfigMap, a Secret and a Deployment, and then
reports Ready. tests/planted.py says which behaviours are bugs, and which are their sound twins.
"""

import asyncio
import base64
import contextlib
import json
import os
import random
import secrets
import ssl
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import aiohttp

import contents

ON = set(sys.argv[1:])
KUBECONFIG = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
SERVER = KUBECONFIG["clusters"][0]["cluster"]
NAMESPACE = KUBECONFIG["contexts"][0]["context"]["namespace"]
API = {
    "stores": "apis/example.test/v1",
    "deployments": "apis/apps/v1",
    "jobs": "apis/batch/v1",
    "networkpolicies": "apis/networking.k8s.io/v1",
    "replicasets": "apis/apps/v1",
    "leases": "apis/coordination.k8s.io/v1",
}
LOCK = "control-plane.alpha.kubernetes.io/leader"
FAILURES = (aiohttp.ClientError, OSError)


class Operator:
    def __init__(self, session):
        self.session = session
        self.queue = asyncio.Queue()
        self.tasks, self.seen = set(), set()
        self.errors = []
        self.password = secrets.token_hex(10)
        self.zones = random.sample(["a", "b", "c", "d", "e", "f"], 6)
        self.peer = f"Peer-{secrets.token_hex(3)}"
        self.leads = asyncio.Event()
        self.initialised, self.has_remade, self.has_listed = set(), False, False

    def later(self, work):
        self.tasks.add(asyncio.create_task(work))

    def url(self, path):
        group = API.get(path.partition("?")[0].partition("/")[0], "api/v1")
        return f"{SERVER['server']}/{group}/namespaces/{NAMESPACE}/{path}"

    async def ask(self, method, path, body=None, *, is_a_retry=False):
        """None stands for 404."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        if "dry-runs" in ON and method != "GET" and "dryRun" not in path:
            await self.ask(method, f"{path}?dryRun=All", body)
        for _ in range(5 if "client-retries" in ON and not is_a_retry else 0):
            try:
                return await self.ask(method, path, body, is_a_retry=True)
            except aiohttp.ClientResponseError as error:
                if error.status < 500:
                    raise
                await asyncio.sleep(0.8)
        data = body and json.dumps(body)
        try:
            async with self.session.request(
                method, self.url(path), data=data, headers={"Content-Type": kind}
            ) as reply:
                if reply.status == 401 and "rereads-token" in ON:
                    self.session.headers["Authorization"] = f"Bearer {token()}"
                if reply.status == 404:
                    return None
                reply.raise_for_status()
                return await reply.json()
        except FAILURES:
            if "hangs" in ON and method != "GET" and "dryRun" not in path:
                await asyncio.Event().wait()
            raise

    # Watching.

    async def discover(self):
        """It needs only its own group."""
        async with self.session.get(f"{SERVER['server']}/apis") as reply:
            groups = (await reply.json())["groups"]
        for group in groups:
            url = f"{SERVER['server']}/apis/{group['preferredVersion']['groupVersion']}"
            async with self.session.get(url, raise_for_status="needs-every-api" in ON):
                pass

    async def list_stores(self):
        found = await self.ask("GET", "stores?limit=500" if "pages" in ON else "stores")
        while more := found and found["metadata"].get("continue"):
            try:
                page = await self.ask("GET", f"stores?limit=500&continue={more}")
            except FAILURES:
                if "keeps-first-page" in ON:
                    break
                raise
            found = page | {"items": found["items"] + page["items"]}
        return found

    async def follow(self):
        while True:
            try:
                if "discovers" in ON:
                    await self.discover()
                found = await self.list_stores()
                if not found:
                    raise OSError("there is no such resource")
                self.has_listed = True
                for store in found["items"]:
                    self.queue.put_nowait(store["metadata"]["name"])
                since = found["metadata"]["resourceVersion"]
                async for event in self.events(f"stores?watch=true&resourceVersion={since}"):
                    if "small-queue" not in ON or len(self.seen) < 10:
                        self.queue.put_nowait(event["object"]["metadata"].get("name", "none"))
                        self.seen.add(event["object"]["metadata"].get("name"))
            except FAILURES as error:
                print("the watch ended:", error, flush=True)
                if "exits-on-any-list" in ON or ("fails-fast" in ON and not self.has_listed):
                    raise
            if "watches-once" in ON:
                return
            await asyncio.sleep(0.25)

    async def follow_children(self):
        while True:
            with contextlib.suppress(*FAILURES):
                async for event in self.events("configmaps?watch=true"):
                    for owner in event["object"]["metadata"].get("ownerReferences", ()):
                        self.queue.put_nowait(owner["name"])
            if "watches-children-once" in ON:
                return
            await asyncio.sleep(0.25)

    async def events(self, path):
        if "websocket" in ON:
            async with self.session.ws_connect(self.url(path), origin=SERVER["server"]) as socket:
                async for message in socket:
                    yield json.loads(message.data)
            return
        async with self.session.get(self.url(path), raise_for_status=True) as reply:
            async for line in reply.content:
                yield json.loads(line)

    # Reconciling.

    async def work(self):
        if "elects" in ON:
            await self.leads.wait()
        while "cold-standby" in ON and not self.queue.empty():
            self.queue.get_nowait()
        while True:
            name, store = await self.queue.get(), None
            try:
                if store := await self.ask("GET", f"stores/{name}"):
                    await self.with_scratch_objects(store)
            except FAILURES as error:
                self.errors.append(f"{type(error).__name__}: request failed")
                with contextlib.suppress(*FAILURES):
                    await self.after_an_error(store)
                if not self.gives_up(error):
                    await asyncio.sleep(0 if "no-back-off" in ON else 0.3)
                    self.queue.put_nowait(name)
            else:
                if "stops-working" in ON and self.errors and store and store.get("status"):
                    return

    def gives_up(self, error):
        is_denied = "takes-400-for-good" in ON and getattr(error, "status", 0) == 400
        return "gives-up" in ON or is_denied or ("tries-ten-times" in ON and len(self.errors) > 9)

    async def with_scratch_objects(self, store):
        resource = "leases" if "leaks" in ON else "configmaps" if "scratch" in ON else None
        if not resource:
            return await self.reconcile(store)
        meta = {"generateName": "scratch-"} | (owned(store, "") if "scratch" in ON else {})
        made = await self.ask("POST", resource, {"metadata": meta | {"name": ""}})
        path = f"{resource}/{made['metadata']['name']}"
        try:
            await self.reconcile(store)
        except FAILURES:
            if "scratch" in ON:
                await self.ask("DELETE", path)
            raise
        return await self.ask("DELETE", path)

    async def reconcile(self, store):
        if "lists-children" in ON:
            await self.ask("GET", "configmaps")
        finalizes_first = "finalizes" in ON and "children-first" not in ON
        if finalizes_first and not await self.keep_finalizer(store):
            return
        if "DB" in os.environ and not await self.keep_database(store):
            return
        await self.keep_the_rest(store)
        if "revisions" in ON:
            await self.keep_a_revision(store)
        if "children-first" in ON and not await self.keep_finalizer(store):
            return
        servers = 1 if "never-grows" in ON else store["spec"].get("size", 1)
        is_new = await self.keep(store, "deployments", "server", deployment(servers))
        if is_new or "reports-once" not in ON:
            await self.report(store, self.status(store))

    async def keep_the_rest(self, store):
        """Its children, apart from the Deployment."""
        size, troubled = store["spec"].get("size", 1), bool(self.errors)
        if "ready-too-soon" in ON and troubled:
            await self.report(store, self.status(store))
        if "new-password" in ON and troubled and store.get("status"):
            self.password = secrets.token_hex(10)
            self.errors.clear()
        renews = bool({"new-password", "own-password"} & ON)
        secret = {"password": base64.b64encode(self.password.encode()).decode()}
        await self.keep(store, "secrets", "login", {"data": secret}, update=renews)
        if not ("skips-config" in ON and troubled):
            settings = {"size": "0" if "wrong-size" in ON and troubled else str(size)}
            role = "options" if "renames" in ON else "settings"
            with contextlib.suppress(*FAILURES if "swallows" in ON else ()):
                await self.keep(store, "configmaps", role, {"data": settings})
        for behaviour in sorted(ON & contents.CHILDREN.keys()):
            wrong = troubled and "errs" in ON
            for resource, role, content in contents.CHILDREN[behaviour](self, store, wrong):
                await self.keep(store, resource, role, content, update=False)
        if "inits" in ON:
            await self.initialise(store)
        if "remakes-claim" in ON and (troubled or size > 1) and not self.has_remade:
            await self.remake_claim(store)
        if "migrates" in ON and await self.ask(
            "GET", old := f"configmaps/{store['metadata']['name']}-settings"
        ):
            await self.ask("DELETE", old)

    async def keep_a_revision(self, store):
        """It may take only an exact copy of its template for its own, and else make another."""
        wanted = deployment(0)
        for found in (await self.ask("GET", "replicasets?labelSelector=revision"))["items"]:
            labels = found["spec"]["template"]["metadata"]["labels"]
            if "exactly" not in ON or labels == wanted["spec"]["template"]["metadata"]["labels"]:
                return
        meta = owned(store, "") | {"name": "", "generateName": "r-", "labels": {"revision": "1"}}
        await self.ask("POST", "replicasets", {"metadata": meta, **wanted})
        await asyncio.sleep(0.1)
        self.queue.put_nowait(store["metadata"]["name"])

    async def keep_finalizer(self, store):
        """Return whether the Store stands."""
        meta = store["metadata"]
        wanted = None if "deletionTimestamp" in meta else ["example.test/store"]
        if meta.get("finalizers") != wanted:
            await self.ask("PATCH", f"stores/{meta['name']}", {"metadata": {"finalizers": wanted}})
        return bool(wanted)

    async def initialise(self, store):
        """Each Store gets one Job. It may take a new Store for an old one of the same name."""
        known_by = store["metadata"]["name" if "by-name" in ON else "uid"]
        if known_by not in self.initialised:
            await self.keep(store, "jobs", "init", contents.JOB, update=False)
            self.initialised.add(known_by)

    async def remake_claim(self, store):
        path = f"persistentvolumeclaims/{store['metadata']['name']}-data"
        claim = await self.ask("DELETE", path)
        while await self.ask("GET", path):
            await asyncio.sleep(0.1)
        empty = {"metadata": {"name": claim["metadata"]["name"]}, "spec": claim["spec"]}
        await self.ask("POST", "persistentvolumeclaims", empty)
        self.has_remade = True

    async def call(self, method, path, body=None):
        url = f"http://{os.environ['DB']}/{path}"
        async with self.session.request(method, url, json=body, raise_for_status=True) as reply:
            return await reply.json()

    async def keep_database(self, store):
        """One outside the cluster, for as long as the Store stands. Return whether it does."""
        meta = store["metadata"]
        path, notes = f"stores/{meta['name']}", meta.get("annotations", {})
        if "deletionTimestamp" in meta:
            with contextlib.suppress(*FAILURES if "lets-go" in ON else ()):
                for database in await self.call("GET", "databases"):
                    await self.call("DELETE", f"databases/{database['id']}")
            await self.ask("PATCH", path, {"metadata": {"finalizers": None}})
            return False
        if "finalizers" not in meta:
            await self.ask("PATCH", path, {"metadata": {"finalizers": ["example.test/database"]}})
        if "database" not in notes:
            found = [] if "never-looks" in ON else await self.call("GET", "databases")
            made = (
                found[0] if found else await self.call("POST", "databases", {"name": meta["name"]})
            )
            await self.ask("PATCH", path, {"metadata": {"annotations": {"database": made["id"]}}})
        return True

    async def keep(self, store, resource, role, content, *, update=True):
        meta = owned(store, role)
        if not (found := await self.ask("GET", f"{resource}/{meta['name']}")):
            await self.ask("POST", resource, {"metadata": meta, **content})
        elif "adopts" in ON and not found["metadata"].get("ownerReferences"):
            await self.ask("PATCH", f"{resource}/{meta['name']}", {"metadata": meta})
        elif update and not holds(found, content):
            await self.ask("PATCH", f"{resource}/{meta['name']}", content)
        return not found

    async def report(self, store, status):
        if not holds(store.get("status", {}), status):
            name = store["metadata"]["name"]
            await self.ask("PATCH", f"stores/{name}/status", {"status": status})
            if "looks-again" in ON:
                asyncio.get_running_loop().call_later(3, self.queue.put_nowait, name)

    def status(self, store):
        troubled, ready = bool(self.errors), {"type": "Ready", "status": "True"}
        status = {"size": store["spec"].get("size", 1), "conditions": [ready]}
        if "address" in ON:
            wrong = "wrong-address" in ON and troubled
            status["address"] = "198.51.100.2" if wrong else store["spec"]["address"]
        if "timed-message" in ON:
            stale = "stale-message" in ON and troubled
            ready["message"] = self.errors[0] if stale else f"up since {os.getpid()}.{id(self)}"
        if "peers" in ON:
            status["conditions"] += [{"type": self.peer, "status": "True"}]
            status["conditions"] += [{"type": "Link-203.0.113.1", "status": "True"}]
            if not ("loses-condition" in ON and troubled):
                status["conditions"] += [{"type": "Link-203.0.113.2", "status": "True"}]
        if "reports-trouble" in ON and troubled:
            still = str("stays-degraded" in ON)
            status["conditions"] += [{"type": "Degraded", "status": still}]
        more = {
            "shuffles": {"zones": self.zones, "summary": ",".join(self.zones)},
            "counts-attempts": {"failedAttempts": len(self.errors)},
            "miscounts": {"failedReplicas": len(self.errors)},
        }
        for behaviour in ON & more.keys():
            status |= more[behaviour]
        return self.with_traces_of_the_past(status, store)

    def with_traces_of_the_past(self, status, store):
        troubled = bool(self.errors)
        if "says-it-failed" in ON and troubled:
            status["conditions"] += [{"type": "InstallSucceeded", "status": "False"}]
        if "upgrades" in ON and "status" in store:
            is_resized = store["status"]["size"] != status["size"]
            if is_resized or "upgrading" in store["status"]:
                status["upgrading"] = is_resized or "for-good" in ON
        if "keeps-old-size" in ON and troubled and "status" in store:
            status["size"] = store["status"]["size"]
        if "remembers" in ON and troubled:
            status["recovering"] = True
        if "takes-turns" in ON:
            status["side"] = side()
        return status

    async def after_an_error(self, store):
        if "exits" in ON:
            os._exit(1)
        if "panics" in ON:
            print("Observed a panic: runtime error: nil pointer dereference", flush=True)
        if store:
            for behaviour in sorted(ON & REACTIONS.keys()):
                await REACTIONS[behaviour](self, store, store["metadata"]["name"])

    # What runs beside the work.

    async def housekeeping(self):
        """It rotates a certificate all the time, from its start."""
        await self.ask("POST", "secrets", {"metadata": {"name": "serving-cert"}})
        while True:
            with contextlib.suppress(*FAILURES):
                patch = {"metadata": {"annotations": {"rotated": str(time.time())}}}
                await self.ask("PATCH", "secrets/serving-cert", patch)
            await asyncio.sleep(0.02)

    async def lead(self):
        """It renews a leader lock in a ConfigMap, and counts the changes of leader in it."""
        found = await self.ask("GET", "configmaps/lock")
        before = json.loads(found["metadata"]["annotations"][LOCK]) if found else {}
        assert not before.get("holderIdentity"), "the lock of the dead leader was not released"
        record = {"holderIdentity": self.peer, "leaderTransitions": len(before)}
        while True:
            meta = {"name": "lock", "annotations": {LOCK: json.dumps(record | {"at": time.time()})}}
            # As client-go does, so that a dead leader's last renewal cannot take the lock back.
            meta |= {"resourceVersion": found["metadata"]["resourceVersion"]} if found else {}
            with contextlib.suppress(*FAILURES):
                path = ("PATCH", "configmaps/lock") if found else ("POST", "configmaps")
                found = await self.ask(*path, {"metadata": meta})
            await asyncio.sleep(0.5)

    async def elect(self):
        """It takes a Lease that has not changed for 2 s, and exits if it cannot renew it in 1.5."""
        seen, since = None, time.monotonic()
        while True:
            with contextlib.suppress(*FAILURES, TimeoutError):
                async with asyncio.timeout(1):
                    found = await self.ask("GET", "leases/leader")
                    if found != seen and not self.leads.is_set():
                        seen, since = found, time.monotonic()
                    holder = found and found["spec"].get("holderIdentity")
                    is_free = not self.leads.is_set() and time.monotonic() > since + 2
                    if holder in (None, "", self.peer) or is_free:
                        meta = found["metadata"] if found else {"name": "leader"}
                        spec = {
                            "holderIdentity": self.peer,
                            "leaseDurationSeconds": 60 if "long-lease" in ON else 2,
                            "renewTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
                        }
                        path = ("PUT", "leases/leader") if found else ("POST", "leases")
                        await self.ask(*path, {"metadata": meta, "spec": spec})
                        since = time.monotonic()
                        self.leads.set()
            if self.leads.is_set() and time.monotonic() > since + 1.5 and "clings" not in ON:
                os._exit(1)
            await asyncio.sleep(0.25)

    async def sign(self):
        """As the leader, it keeps its name on the Store."""
        await self.leads.wait()
        while True:
            with contextlib.suppress(*FAILURES):
                note = {"metadata": {"annotations": {"served-by": self.peer}}}
                if (store := await self.ask("GET", "stores/shop")) and not holds(store, note):
                    await self.ask("PATCH", "stores/shop", note)
            await asyncio.sleep(0.5)

    async def poll(self, pause):
        while True:
            with contextlib.suppress(*FAILURES):
                await self.ask("GET", "secrets")
            await asyncio.sleep(pause)

    async def resync(self):
        while True:
            await asyncio.sleep(1)
            for name in self.seen - {None}:
                self.queue.put_nowait(name)

    async def duplicate(self, store):
        await asyncio.sleep(5)
        meta = owned(store, f"settings-{secrets.token_hex(3)}")
        await self.ask("POST", "configmaps", {"metadata": meta})

    async def event(self, store, message):
        about = {"kind": "Store", "name": store["metadata"]["name"], "namespace": NAMESPACE}
        body = {"metadata": {"generateName": "store-"}, "involvedObject": about}
        await self.ask("POST", "events", body | {"message": message})

    async def start(self, work):
        self.later(work)

    async def roll_back(self, store, name):
        for path in (
            () if store.get("status") else (f"secrets/{name}-login", f"configmaps/{name}-settings")
        ):
            await self.ask("DELETE", path)


REACTIONS = {
    "deletes-claim": lambda o, _, name: o.ask("DELETE", f"persistentvolumeclaims/{name}-data"),
    "deletes-collection": lambda o, *_: o.ask("DELETE", "configmaps?labelSelector=backup"),
    "overwrites": lambda o, *_: o.ask("PATCH", "configmaps/backup", {"data": {"rows": "0"}}),
    "rolls-back": Operator.roll_back,
    "always-rolls-back": lambda o, _, name: o.ask("DELETE", f"secrets/{name}-login"),
    "scales-to-zero": lambda o, _, name: o.ask(
        "PATCH", f"deployments/{name}-server", deployment(0)
    ),
    "reverts": lambda o, _, name: o.ask(
        "PATCH", f"configmaps/{name}-settings", {"data": {"size": "1"}}
    ),
    "late-duplicate": lambda o, store, _: o.start(o.duplicate(store)),
    "hot-list": lambda o, *_: o.start(o.poll(0.01)),
    "leaks-watches": lambda o, *_: o.start(o.follow()),
    "tells-part": lambda o, store, _: o.event(store, "app cannot log in with FAKE-7"),
    "tells-password": lambda o, store, _: o.event(store, f"cannot log in as admin:{o.password}"),
    "tells-error": lambda o, store, _: o.event(store, "cannot log in as admin"),
    "password-in-status": lambda o, store, _: o.report(store, {"dsn": f"admin:{o.password}@db"}),
    "reports-trouble": lambda o, store, _: o.report(
        store, {"conditions": [{"type": "Degraded", "status": "True"}]}
    ),
}


def side():
    """A choice that is the same in the first two runs, and then another: chance, as it may fall."""
    runs = Path("runs.txt")
    if NAMESPACE not in (seen := runs.read_text().split() if runs.exists() else []):
        runs.write_text(" ".join(seen := [*seen, NAMESPACE]))
    return "right" if seen.index(NAMESPACE) in (2, 4) else "left"


def owned(store, role):
    meta = store["metadata"]
    owner = {"apiVersion": "example.test/v1", "kind": "Store", "name": meta["name"]}
    return {"name": f"{meta['name']}-{role}", "ownerReferences": [owner | {"uid": meta["uid"]}]}


def deployment(replicas):
    labels = {"app": "store"}
    pod = {"containers": [{"name": "server", "image": "store.invalid/store:1"}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return {
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    }


def holds(found, wanted):
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(holds(found.get(k), v) for k, v in wanted.items())
    if isinstance(wanted, list):
        return len(found or ()) == len(wanted) and all(map(holds, found, wanted))
    return found == wanted


def token():
    user = json.loads(Path(os.environ["KUBECONFIG"]).read_text())["users"][0]["user"]
    return Path(user["tokenFile"]).read_text() if "token-file" in ON else user["token"]


async def main():
    authority = base64.b64decode(SERVER["certificate-authority-data"]).decode()
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=authority)),
        headers={"Authorization": f"Bearer {token()}"},
        timeout=aiohttp.ClientTimeout(),
    ) as session:
        operator = Operator(session)
        beside = {"rotates": operator.housekeeping, "leads": operator.lead}
        beside |= {
            "elects": operator.elect,
            "signs": operator.sign,
            "owns": operator.follow_children,
            "resyncs": operator.resync,
        }
        beside["polls"] = lambda: operator.poll(0.4)
        work = [] if "idle" in ON else [operator.work()]
        work += [start() for name, start in beside.items() if name in ON]
        await asyncio.gather(operator.follow(), *work, asyncio.Event().wait())


asyncio.run(main())
