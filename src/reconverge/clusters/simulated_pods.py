"""What the simulated node does with its pods, apart from kwok's stages.

kwok starts a pod only once it has a `startTime`, which is set here. So a fault can step in first.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from http import HTTPStatus

from reconverge.clusters.observer import Observer
from reconverge.clusters.simulated_status import StatusDraft
from reconverge.faults.given import PodState
from reconverge.faults.node_controls import Eviction
from reconverge.kube.client import Client, RefusedError
from reconverge.kube.pods import has_ended, is_terminating, node_of
from reconverge.kube.resources import NODES, PODS, Object, ref_of
from reconverge.sandbox import addresses

Later = Callable[[Callable[[], None], float], None]
"""Has some work done on the node's own thread, after so many seconds."""

# Long enough for a controller to act on a pod that is Terminating, and too short to slow a trial.
_TO_END = 0.25
_GONE_OR_CHANGED = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)


_REPORTS: dict[PodState, Callable[[StatusDraft], None]] = {
    "unready": lambda draft: draft.run(ready=False),
    "ready": lambda draft: draft.run(ready=True),
    "failed": StatusDraft.evict,
    "shut down": lambda draft: draft.shut_down(cleanly=False),
    "shut down cleanly": lambda draft: draft.shut_down(cleanly=True),
    "crashed": StatusDraft.crash,
    "restarted": StatusDraft.restart,
}
_HEALINGS = ("starting", "ready", "restarted", "ended")


class SimulatedPods:
    def __init__(
        self, client: Client, observer: Observer, minor_release: int, later: Later
    ) -> None:
        self._client = client
        self._observer = observer
        self._minor_release = minor_release
        self._later = later
        self._is_taken: Callable[[Object], bool] = lambda _: False
        # No address is given out twice, so that a stale one is never right by chance.
        self._addresses = map(addresses.simulated_pod, itertools.count())
        self._placed: set[str] = set()
        self._ending: set[str] = set()
        """The UIDs of the pods whose start, and whose end, has been seen to."""
        self._without_kubelet: set[str] = set()
        self._overdue: dict[str, PodState] = {}
        """What a fault has let each pod do while its node had no kubelet."""
        self.disturbed: set[str] = set()
        """The namespaces of the pods that faults have touched."""

    @contextlib.contextmanager
    def asking(self, is_taken: Callable[[Object], bool]) -> Iterator[None]:
        """Start, and end, only the pods that `is_taken` turns down."""
        before, self._is_taken = self._is_taken, is_taken
        try:
            yield
        finally:
            self._is_taken = before

    def on(self, node: str) -> list[Object]:
        return [pod for pod in self._observer.objects(PODS.key) if node_of(pod) == node]

    def attend(self, seen: Object) -> None:
        """Do what a kubelet would about the latest state of a pod."""
        pod, uid = self._latest(seen), seen["metadata"]["uid"]
        if not pod or not self._has_a_kubelet(pod):
            return
        if state := self._overdue.pop(uid, None):
            self.report(pod, state)
        if is_terminating(pod):
            if uid not in self._ending:
                self._ending.add(uid)
                self._begin_to_end(pod)
        elif "startTime" in pod["status"]:
            self.update(pod, StatusDraft.follow_gates)
        elif uid not in self._placed:
            if not self._is_taken(pod):
                self.update(pod, self._accept)
            self._placed.add(uid)

    def attend_all_on(self, node: str) -> None:
        for pod in self.on(node):
            self._later(functools.partial(self.attend, pod), 0)

    def forget(self, pod: Object) -> None:
        self._placed.discard(pod["metadata"]["uid"])
        self._ending.discard(pod["metadata"]["uid"])
        self._overdue.pop(pod["metadata"]["uid"], None)

    def lose_kubelet(self, node: str) -> None:
        self._without_kubelet.add(node)
        self.disturbed.update(pod["metadata"]["namespace"] for pod in self.on(node))

    def regain_kubelet(self, node: str, *, has_rebooted: bool) -> None:
        for pod in self.on(node):
            if has_rebooted and not is_terminating(pod):
                self.update(pod, lambda draft: draft.reboot(next(self._addresses)))
        self._without_kubelet.discard(node)
        self.attend_all_on(node)

    def report(self, pod: Object, state: PodState) -> bool:
        """Do to a pod what a fault asks. Return whether that has changed anything."""

        def change(draft: StatusDraft) -> None:
            if not is_terminating(draft.pod):
                self._accept(draft)
                if state != "starting":
                    _REPORTS[state](draft)

        self.disturbed.add(pod["metadata"]["namespace"])
        if state == "evicted":
            return self.evict(pod) == "evicted"
        if not self._has_a_kubelet(pod):
            if state in _HEALINGS:
                self._overdue[pod["metadata"]["uid"]] = state
            return False
        if state == "ended":
            self._later(functools.partial(self._end, pod), 0)
            return True
        if stored := self.update(pod, change):
            self._observer.catch_up(PODS, stored)
        return bool(stored)

    def evict(self, pod: Object) -> Eviction:
        namespace, name = ref_of(pod)
        self.disturbed.add(namespace)
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": namespace, "name": name},
            "deleteOptions": {"preconditions": {"uid": pod["metadata"]["uid"]}},
        }
        try:
            self._client.call("POST", PODS.path(namespace, name, "eviction"), eviction)
        except RefusedError as error:
            # Otherwise the pod is gone, or has two budgets, or a webhook objects.
            is_too_many = error.status == HTTPStatus.TOO_MANY_REQUESTS
            return "over budget" if is_too_many and "budget" in error.message else "not evicted"
        self._observer.wait(
            lambda: not (now := self._latest(pod)) or is_terminating(now), f"the eviction of {name}"
        )
        return "evicted"

    def update(self, pod: Object, change: Callable[[StatusDraft], None]) -> Object | None:
        """Change the status of a pod that has not ended. Return the pod if it was written."""
        now, uid = self._latest(pod), pod["metadata"]["uid"]
        path = PODS.path(*ref_of(pod), "status")
        while now and now["metadata"]["uid"] == uid and not has_ended(now):
            draft = StatusDraft(now, self._minor_release)
            change(draft)
            if draft.status == now["status"]:
                break
            try:
                return self._client.call("PUT", path, now | {"status": draft.status})
            except RefusedError as error:
                if error.status not in _GONE_OR_CHANGED:
                    raise
            now = self._client.get(path)
        return None

    def delete(self, pod: Object, **options: object) -> None:
        """It spares a newer pod of the same name."""
        same = {"uid": pod["metadata"]["uid"]}
        try:
            self._client.delete(PODS.path(*ref_of(pod)), preconditions=same, **options)
        except RefusedError as error:
            if error.status not in _GONE_OR_CHANGED:
                raise

    def _accept(self, draft: StatusDraft) -> None:
        if "startTime" not in draft.status:
            node = self._observer.get(NODES.key, node_of(draft.pod)) or {}
            known = node.get("status", {}).get("addresses", ())
            host = next((entry["address"] for entry in known if entry["type"] == "InternalIP"), "")
            draft.accept(host, next(self._addresses))

    def _begin_to_end(self, pod: Object) -> None:
        # With no grace period, it is a finalizer that keeps the pod, and not its kubelet.
        may_hang = pod["metadata"].get("deletionGracePeriodSeconds") and not has_ended(pod)
        if not (may_hang and self._is_taken(pod)):
            self._later(functools.partial(self._end, pod), _TO_END)

    def _end(self, pod: Object) -> None:
        if not self._has_a_kubelet(pod):
            self._ending.discard(pod["metadata"]["uid"])
        elif self._latest(pod):
            self.update(pod, StatusDraft.stop)
            self.delete(pod, gracePeriodSeconds=0)

    def _has_a_kubelet(self, pod: Object) -> bool:
        node = node_of(pod)
        return node not in self._without_kubelet and bool(self._observer.get(NODES.key, node))

    def _latest(self, pod: Object) -> Object | None:
        namespace, name = ref_of(pod)
        now = self._observer.get(PODS.key, name, namespace)
        return now if now and now["metadata"]["uid"] == pod["metadata"]["uid"] else None
