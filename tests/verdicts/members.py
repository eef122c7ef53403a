"""An operator that runs a Store's pods itself: `members.py [BEHAVIOUR...]`.

With no behaviour it is sound. It keeps `size` pods, lists the address and the zone of each in a
ConfigMap, and reports how many are Ready. test_nodes_and_pods.py says what each bug takes to show.
"""

import asyncio

from small_operator import CORE, ON, STORES, StoreOperator, owned, run


def has(pod, kind, status):
    conditions = pod["status"].get("conditions", ())
    return any((entry["type"], entry["status"]) == (kind, status) for entry in conditions)


class Operator(StoreOperator):
    def __init__(self, session):
        super().__init__(session)
        self.addresses = {}
        self.written_off = set()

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


asyncio.run(run(Operator))
