"""Watches every resource directly, so that no fault can blind it. It never writes."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus
from typing import Literal

from reconverge.base.errors import HarnessError
from reconverge.base.settings import scaled
from reconverge.history.records import Change
from reconverge.kube.client import Client, RefusedError, Watch
from reconverge.kube.resources import CRDS, Object, Resource, Resources, ref_of

Event = Literal["ADDED", "MODIFIED", "DELETED"]
Listener = Callable[[Change, Object | None], None]

_PATIENCE = 60.0
# Not watched, because these are the same objects as the core group's Events.
_MIRRORS = {"events.events.k8s.io"}
# The server answers 429 while it fills a new resource's cache, and sends no event when it has.
_PAUSE = 0.05


class Observer:
    def __init__(self, client: Client, on_trouble: Callable[[str], None]) -> None:
        self.resources = Resources(())
        self.listeners: list[Listener] = []
        self.changed = threading.Condition()
        self._client = client
        self._on_trouble = on_trouble
        self._followers: dict[str, _Follower] = {}

    @contextlib.contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        """Have `listener` hear of each change, with the object's previous state."""
        self.listeners.append(listener)
        try:
            yield
        finally:
            self.listeners.remove(listener)

    def refresh(self, anew: Iterable[str] = ()) -> None:
        """Follow every resource that the cluster now serves; those in `anew` from a fresh list."""
        resources = self._client.discover()
        for crd in self.objects(CRDS.key):
            # Only the stored version can be read while the target's webhook is down.
            if crd["spec"].get("conversion", {}).get("strategy") == "Webhook":
                stored = next(v["name"] for v in crd["spec"]["versions"] if v["storage"])
                resources.prefer(crd["metadata"]["name"], stored)
        self.resources = resources
        served = {r.key: r for r in self.resources if "watch" in r.verbs and r.key not in _MIRRORS}
        for key in self._followers.keys() - served.keys():
            self._followers.pop(key).stop()
        for key in (served.keys() - self._followers.keys()) | (served.keys() & anew):
            with self.changed:
                known = None
                if earlier := self._followers.get(key):
                    earlier.stop()
                    known = earlier.objects
                self._followers[key] = _Follower(
                    self, self._client, served[key], self._on_trouble, known
                )
        self.wait(
            lambda: all(f.listed for f in self._followers.values()), "a list of each resource"
        )

    def close(self) -> None:
        for follower in self._followers.values():
            follower.stop()

    def objects(self, key: str) -> list[Object]:
        with self.changed:
            return list(self._followers[key].objects.values()) if key in self._followers else []

    def get(self, key: str, name: str, namespace: str = "") -> Object | None:
        return (
            self._followers[key].objects.get((namespace, name)) if key in self._followers else None
        )

    def wait(self, until: Callable[[], object], what: str, patience: float = _PATIENCE) -> None:
        patience = scaled(patience)

        def failure() -> str | None:
            return next((f.failure for f in self._followers.values() if f.failure), None)

        with self.changed:
            if not self.changed.wait_for(lambda: failure() or until(), patience):
                raise HarnessError(f"waited {patience:.0f} s in vain for {what}.")
            if message := failure():
                raise HarnessError(message)

    def catch_up(self, resource: Resource, written: Object) -> None:
        """Return once a write of ours has been seen, so that no wait judges an older state."""
        follower, meta = self._followers.get(resource.key), written["metadata"]
        if follower:
            wanted = int(meta["resourceVersion"])
            self.wait(lambda: int(follower.version) >= wanted, f"{resource.plural}/{meta['name']}")


class _Follower:
    """Lists and watches one resource, on a thread of its own.

    If it replaces another, `known` is what that one last saw. It then reports what has changed.
    """

    def __init__(
        self,
        observer: Observer,
        client: Client,
        resource: Resource,
        on_trouble: Callable[[str], None],
        known: dict[tuple[str, str], Object] | None = None,
    ) -> None:
        self.objects = dict(known or {})
        self._takes_over = known is not None
        self.listed = False
        self.version = "0"
        self.failure: str | None = None
        self._generation = 0
        """That of its CRD, when it was last listed."""
        self._observer = observer
        self._client = client
        self._resource = resource
        self._on_trouble = on_trouble
        self._stopped = threading.Event()
        self._watch: Watch | None = None
        threading.Thread(target=self._run, name=f"observe {resource.key}", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        if self._watch:
            self._watch.stop()

    def _run(self) -> None:
        expired = True
        while not self._stopped.is_set():
            try:
                if expired:
                    self._list()
                    expired = False
                expired = self._follow()
            except RefusedError as error:
                if error.status == HTTPStatus.NOT_FOUND and self.listed:
                    return  # Its CRD was deleted, and its objects went first.
                if error.status != HTTPStatus.TOO_MANY_REQUESTS:
                    self._fail(error)
                self._stopped.wait(_PAUSE)
            except Exception as error:
                self._fail(error)

    def _fail(self, error: Exception) -> None:
        if self._stopped.is_set():
            return
        self._stopped.set()
        self.failure = f"the observer lost sight of {self._resource.key}: {error}"
        self._on_trouble(self.failure)
        with self._observer.changed:
            self._observer.changed.notify_all()

    def _list(self) -> None:
        found = self._client.call("GET", self._resource.path())
        kind = {"apiVersion": self._resource.api_version, "kind": self._resource.kind}
        objects = {ref_of(obj): kind | obj for obj in found.get("items") or ()}
        crd = self._observer.get(CRDS.key, self._resource.key)
        generation = crd["metadata"]["generation"] if crd else 0
        with self._observer.changed:
            if self._stopped.is_set():
                return
            if self._takes_over and not self.listed:
                self._see_differences(objects)
            elif self.listed and _versions(objects) != _versions(self.objects):
                # The server ends every watch on a resource whose CRD is edited, as in an upgrade.
                if generation == self._generation:
                    raise HarnessError("its watch expired, and changes were missed.")
                self._see_differences(objects)
            self._generation = generation
            self.objects, self.listed = objects, True
            self.version = found["metadata"]["resourceVersion"]
            self._observer.changed.notify_all()

    def _see_differences(self, now: dict[tuple[str, str], Object]) -> None:
        uids = {obj["metadata"]["uid"] for obj in now.values()}
        for gone in [obj for obj in self.objects.values() if obj["metadata"]["uid"] not in uids]:
            self._see("DELETED", gone)
        known = _versions(self.objects)
        for ref, obj in now.items():
            if obj["metadata"]["resourceVersion"] not in known:
                self._see("MODIFIED" if ref in self.objects else "ADDED", obj)

    def _follow(self) -> bool:
        """Read one watch to its end. Return whether the server no longer has our version."""
        self._watch = self._client.watch(self._resource, self.version)
        if self._stopped.is_set():
            self._watch.stop()
        for event in self._watch:
            with self._observer.changed:
                if event["type"] == "ERROR" or self._stopped.is_set():
                    return True
                self.version = event["object"]["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._see(event["type"], event["object"])
                self._observer.changed.notify_all()
        return False

    def _see(self, event: Event, obj: Object) -> None:
        before = self.objects.pop(ref_of(obj), None)
        if event != "DELETED":
            self.objects[ref_of(obj)] = obj
        for listener in self._observer.listeners[:]:
            listener(Change(event=event, resource=self._resource.key, object=obj), before)


def _versions(objects: dict[tuple[str, str], Object]) -> set[str]:
    return {obj["metadata"]["resourceVersion"] for obj in objects.values()}
