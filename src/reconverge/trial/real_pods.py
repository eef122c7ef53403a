"""What faults do to real pods, through the node's container runtime and its packet filter."""

import contextlib
import functools
import itertools
from collections.abc import Collection, Iterator

from reconverge.base.errors import HarnessError
from reconverge.clusters import hosts
from reconverge.clusters.cluster import Cluster
from reconverge.clusters.storage import CLAIMS
from reconverge.faults.pod_controls import CutFrom, Undo
from reconverge.history.recorder import Recorder
from reconverge.kube import pods
from reconverge.kube.client import absent_is_fine
from reconverge.kube.resources import PODS, Object, ref_of
from reconverge.sandbox import addresses
from reconverge.trial.data import DataClient
from reconverge.trial.environment.pod_path import PodPath


class RealPods:
    def __init__(
        self, history: Recorder, cluster: Cluster, to_pods: PodPath, data: DataClient
    ) -> None:
        self._data = data
        self._history = history
        self._cluster = cluster
        self._to_pods = to_pods
        self._numbers = itertools.count()
        self._left: list[contextlib.ExitStack] = []

    def undo_all(self) -> None:
        """For a trial that has ended while a fault was on."""
        if not self._cluster.failure:
            for undo in reversed(self._left):
                undo.close()

    def await_use(self) -> None:
        self._data.await_use()

    def kill(self, pod: Object) -> bool:
        return self._to_each_container(pod, "kill", "SIGKILL")

    def delete(self, pod: Object) -> None:
        with absent_is_fine():
            self._cluster.client.delete(PODS.path(*ref_of(pod)), gracePeriodSeconds=0)

    def delete_claims(self, pod: Object) -> None:
        for name in pods.claims_of(pod):
            with absent_is_fine():
                self._cluster.client.delete(CLAIMS.path(pod["metadata"]["namespace"], name))

    def freeze(self, pod: Object) -> Undo | None:
        undo = self._new_undo()
        undo.callback(self._to_each_container, pod, "resume")
        return undo.close if self._to_each_container(pod, "pause") else None

    def lose_node(self, pod: Object) -> Undo:
        undo = self._new_undo()
        self._cluster.lose_node(pods.node_of(pod), undo)
        return undo.close

    def cut_off(self, pod: Object, sides: Collection[CutFrom]) -> Undo:
        undo, address = self._new_undo(), pods.address_of(pod)
        nft = functools.partial(self._cluster.on_node, pods.node_of(pod), "nft")
        table = f"table ip {self._history.header.namespace}-{next(self._numbers)}"
        nft(f"{table} {{ {' '.join(self._chains(address, sides))} }}")
        undo.callback(nft, f"delete {table}")
        if "operator" in sides and (link := self._to_pods.link):
            loop = self._cluster.sandbox.loop
            undo.callback(loop.asyncio.call_soon_threadsafe, loop.run(link.cut(address)).set)
        return undo.close

    def _chains(self, address: str, sides: Collection[CutFrom]) -> Iterator[str]:
        """The kubelet's probes, the `data` commands and name lookups still get through."""

        def between(other: str, verdict: str) -> list[str]:
            pairs = ((address, other), (other, address))
            return [f"ip saddr {first} ip daddr {second} {verdict}" for first, second in pairs]

        rules = ["udp dport 53 accept", "udp sport 53 accept", *between(address, "accept")]
        for own in filter(pods.is_the_targets_own, self._cluster.observer.objects(PODS.key)):
            if pods.address_of(own) and not pods.is_of_a_process(own):
                rules += between(pods.address_of(own), "drop" if "operator" in sides else "accept")
        if "peers" in sides:
            rules += between(addresses.ANY_POD, "drop")
        yield _chain("forward", -10, rules)
        if "api" in sides:
            # This comes before kube-proxy has changed the address.
            yield _chain("prerouting", -300, between(addresses.API_SERVICE, "drop"))

    def _new_undo(self) -> contextlib.ExitStack:
        self._left.append(contextlib.ExitStack())
        return self._left[-1]

    def _to_each_container(self, pod: Object, action: str, *arguments: str) -> bool:
        """Return whether it worked for any. A container may have ended since it was reported."""
        has_worked = False
        for identity in pods.running_containers(pod).values():
            with contextlib.suppress(HarnessError):
                self._cluster.on_node(pods.node_of(pod), *hosts.RUNC, action, identity, *arguments)
                has_worked = True
        return has_worked


def _chain(hook: str, priority: int, rules: list[str]) -> str:
    return (
        f"chain at-{hook} {{ type filter hook {hook} priority {priority}; {'; '.join(rules)}; }};"
    )
