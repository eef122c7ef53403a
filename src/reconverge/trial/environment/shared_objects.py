"""CRDs and fixed namespaces. They are slow to make or remove, so a release's trials share them."""

import json
import threading
import time
from collections.abc import Container

from reconverge.base.errors import HarnessError
from reconverge.base.settings import scaled
from reconverge.clusters.cluster import Cluster
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.judge.compare.authorship import owners_of
from reconverge.kube import conditions
from reconverge.kube.client import absent_is_fine
from reconverge.kube.resources import CRDS, NAMESPACES, Object, Resource
from reconverge.trial.environment.reusable_objects import ReusableObjects

_ESTABLISHED = conditions.parse("condition=Established")
_PATIENCE = 30.0
# Discovery follows an established CRD by a moment, and sends no event.
_POLL = 0.025


class SharedObjects:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.reusable = ReusableObjects(cluster)
        self._following = threading.Lock()
        self._release = ""
        self._made: dict[tuple[Resource, str], tuple[str, str]] = {}
        """What we sent for each object, and the resourceVersion that it came to rest at."""
        self._collected: set[str] = set()
        self._going: list[str] = []
        self._served: dict[str, int] = {}
        self.renderings: dict[str, int] = {}
        """A hash of what each chart renders when nothing is left of an earlier trial."""

    def switch_release(self, release: str) -> None:
        """If the last trial was of another release, remove its CRDs and its reusable objects."""
        if release != self._release:
            self.remove_leftovers()
            self.renderings.clear()
            self._release = release

    def remove_leftovers(self, crds_to_keep: Container[str] = ()) -> None:
        """Remove the reusable objects that nobody has taken, and our CRDs."""
        self.reusable.discard()
        self.remove_crds([name for name in self._names(CRDS) if name not in crds_to_keep])

    def remove_crds(self, names: list[str]) -> None:
        self._remove(CRDS, names)

    def forget_release(self) -> None:
        self._release = ""

    def remove_all(self) -> None:
        self.remove_leftovers()
        self._remove(NAMESPACES, self._names(NAMESPACES))
        observer = self._cluster.observer
        observer.wait(
            lambda: not any(observer.get(NAMESPACES.key, name) for name in self._going),
            "the removal of the trials' namespaces",
        )

    def note_trial_namespace(self, namespace: str) -> None:
        self._going.append(namespace)

    def owns(self, resource: Resource, name: str) -> bool:
        return (resource, name) in self._made

    def put(self, manifests: list[tuple[Resource, Object]]) -> None:
        fresh = []
        for resource, manifest in manifests:
            name, text = manifest["metadata"]["name"], json.dumps(manifest)
            found = self._cluster.observer.get(resource.key, name)
            if found and self._made.get((resource, name)) == (text, _version(found)):
                continue
            if found and not self.owns(resource, name):
                if resource == NAMESPACES:
                    continue
                self._cluster.refuse_to_replace(resource, name)
            self._made[resource, name] = (text, "")
            self._cluster.observer.catch_up(resource, self._cluster.apply(resource, manifest)[0])
            fresh.append((resource, name))
        self.follow_crds()
        for resource, name in fresh:
            found = self._cluster.observer.get(resource.key, name)
            self._made[resource, name] = (self._made[resource, name][0], _version(found))

    def follow_crds(self) -> None:
        """Have the observer follow just the CRDs that exist, whoever made them."""
        # An upgrade installs CRDs while the steps go on.
        with self._following:
            self._follow_crds()

    def _follow_crds(self) -> None:
        observer = self._cluster.observer
        crds = {
            crd["metadata"]["name"]: crd["metadata"]["generation"]
            for crd in observer.objects(CRDS.key)
            if any(version["served"] for version in crd["spec"]["versions"])
            and "deletionTimestamp" not in crd["metadata"]
        }
        if crds == self._served:
            return
        for name in crds:
            observer.wait(lambda n=name: _settled(observer.get(CRDS.key, n)), f"the CRD {name}")  # type: ignore[misc]
        gone, deadline = self._served.keys() - crds.keys(), time.monotonic() + scaled(_PATIENCE)
        while True:
            keys = {resource.key for resource in self._cluster.client.discover()}
            if not (lagging := (crds.keys() - keys) | (gone & keys)):
                break
            if time.monotonic() > deadline:
                raise HarnessError(
                    f"the API server's discovery lags behind the CRD {min(lagging)}."
                )
            time.sleep(_POLL)
        observer.refresh(anew=[name for name in crds if crds[name] != self._served.get(name)])
        self._served = crds

    def refresh_garbage_collector(self) -> bool:
        """Restart the garbage collector after new CRDs. It looks for them only twice a minute.

        Return whether there were any.
        """
        if is_behind := self._collected != self._served_uids():
            self._collected = self._served_uids()
            self._cluster.restart_controllers()
        return is_behind

    def needs_garbage_collector(self, history: History) -> bool:
        """Whether a custom object that owns another is deleted in a history."""
        custom = {crd["metadata"]["name"] for crd in self._cluster.observer.objects(CRDS.key)}
        changes = history.of(Change)
        gone = {
            change.uid
            for change in changes
            if change.event == "DELETED" and change.resource in custom
        }
        return any(gone.intersection(owners_of(change)) for change in changes)

    def _served_uids(self) -> set[str]:
        return {crd["metadata"]["uid"] for crd in self._cluster.observer.objects(CRDS.key)}

    def _names(self, kind: Resource) -> list[str]:
        return [name for resource, name in self._made if resource == kind]

    def _remove(self, kind: Resource, names: list[str]) -> None:
        observer = self._cluster.observer
        for name in names:
            with absent_is_fine():
                self._cluster.client.delete(kind.path(name=name))
            del self._made[kind, name]
        observer.wait(
            lambda: not any(observer.get(kind.key, name) for name in names),
            f"the removal of {len(names)} {kind.plural}",
        )
        self.follow_crds()


def _settled(crd: Object | None) -> bool:
    return not crd or _ESTABLISHED(crd)


def _version(obj: Object | None) -> str:
    return str(obj["metadata"]["resourceVersion"]) if obj else ""
