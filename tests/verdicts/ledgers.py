"""An operator for the store in ledger/: `ledgers.py [BUG]`. With no bug it is sound.

A StatefulSet runs the members, and the primary has a label that a Service selects. To elect one,
it fences most members, and gives the new primary all that those hold.

promotes-stale: it gives the new primary only what that holds already.
leaves-two: it does not fence the old primary, and lets the new one acknowledge writes alone.
removes-early: it removes members even if their data could not be handed over.
keeps-the-label: it never moves the label, so clients do not find a new primary.
"""

import asyncio
import contextlib

import aiohttp
from small_operator import CORE, FAILURES, NAMESPACE, ON, STORES, StoreOperator, owned, run

SETS = f"/apis/apps/v1/namespaces/{NAMESPACE}/statefulsets"
PORTS = [{"port": 8000}]


class Operator(StoreOperator):
    looks_again_after = 1.0

    async def call(self, pod, path, **body):
        """The member's state, or None if it does not answer or refuses."""
        url = f"http://{pod['status'].get('podIP', '127.0.0.1')}:8000/{path}"
        keys = {"json": body or None, "timeout": aiohttp.ClientTimeout(1)}
        with contextlib.suppress(*FAILURES, TimeoutError):
            async with aiohttp.request("POST" if body else "GET", url, **keys) as reply:
                return await reply.json(content_type=None) if reply.ok else None
        return None

    async def to_all(self, pods, path, **body):
        states = await asyncio.gather(*(self.call(pod, path, **body) for pod in pods.values()))
        return {name: state for name, state in zip(pods, states, strict=True) if state}

    async def reconcile(self, store):
        name, size = store["metadata"]["name"], store["spec"]["size"]
        running = (await self.children(store))["spec"]["replicas"]
        listed = (await self.ask("GET", f"{CORE}/pods?labelSelector=store={name}"))["items"]
        members = [f"{name}-{number}" for number in range(running)]
        pods = {pod["metadata"]["name"]: pod for pod in listed}
        pods = {member: pods[member] for member in members if member in pods}
        states = await self.to_all(pods, "state")
        if size < running:
            if await self.hand_over(pods, states, members, size):
                await self.ask("PATCH", f"{SETS}/{name}", {"spec": {"replicas": size}})
            return
        primary = await self.elect(pods, states, members)
        if not primary:
            return
        for member, pod in pods.items():
            role = "primary" if member == primary else "replica"
            had = pod["metadata"]["labels"].get("role")
            if had != role and not (had and "keeps-the-label" in ON):
                labels = {"metadata": {"labels": {"role": role}}}
                await self.ask("PATCH", f"{CORE}/pods/{member}", labels)
        if store.get("status") != (status := {"ready": len(states), "primary": primary}):
            await self.ask("PATCH", f"{STORES}/{name}/status", {"status": status})

    async def elect(self, pods, states, members):
        """Return the primary, if there is one or can be."""
        epoch = max((state["epoch"] for state in states.values()), default=0)
        for member, state in states.items():
            is_whole = len(state["peers"] or ()) == len(members) - 1 or "leaves-two" in ON
            if state["primary"] and state["epoch"] == epoch and is_whole:
                return member
        if not epoch and len(states) < len(members):
            return None
        if epoch and "leaves-two" in ON and states:
            chosen, peers, held = min(states), [], states
        else:
            held = await self.to_all({m: pods[m] for m in states}, "fence", epoch=epoch + 1)
            if 2 * len(held) <= len(members):
                return None
            # The first primary is the member that a scale-down removes first.
            chosen = min(held) if epoch else max(held)
            peers = [self.address(pods[chosen], m) for m in members if m != chosen]
        sources = [held[chosen]] if "promotes-stale" in ON else held.values()
        values = sorted({value for state in sources for value in state["values"]})
        lead = {"epoch": epoch + 1, "primary": True, "peers": peers, "values": values}
        return chosen if await self.call(pods[chosen], "lead", **lead) else None

    async def hand_over(self, pods, states, members, size):
        """Return whether the others can go."""
        if not (primary := await self.elect(pods, states, members)):
            return False
        peers = [self.address(pods[primary], m) for m in members[:size] if m != primary]
        has_moved = await self.call(pods[primary], "hand-over", peers=peers)
        return bool(has_moved) or "removes-early" in ON

    def address(self, pod, member):
        return f"{member}.{pod['spec']['subdomain']}"

    async def children(self, store):
        """Make those that are missing, and return the StatefulSet."""
        name = store["metadata"]["name"]
        labels = {"store": name}
        services = {
            f"{name}-members": {"clusterIP": "None", "selector": labels},
            name: {"selector": labels | {"role": "primary"}},
        }
        for title, spec in services.items():
            if not await self.ask("GET", f"{CORE}/services/{title}"):
                service = owned(store, title) | {"spec": spec | {"ports": PORTS}}
                await self.ask("POST", f"{CORE}/services", service)
        container = {"name": "ledger", "image": "ledger.invalid/ledger:1"}
        container["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
        spec = {
            "replicas": store["spec"]["size"],
            "serviceName": f"{name}-members",
            "podManagementPolicy": "Parallel",
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        }
        found = await self.ask("GET", f"{SETS}/{name}")
        return found or await self.ask("POST", SETS, owned(store, name) | {"spec": spec})


asyncio.run(run(Operator))
