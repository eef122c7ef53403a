"""Put the changes that concern one trial into its history."""

from contextlib import AbstractContextManager

from reconverge.clusters.cluster import Cluster
from reconverge.clusters.observer import Observer
from reconverge.history.recorder import Recorder
from reconverge.history.records import Backdrop, Change, Record, Request, UserWrite
from reconverge.kube.expectation import Expectation
from reconverge.kube.resources import NAMESPACES, ZONE, Object
from reconverge.trial.environment.trial_objects import PREFIX

_NEVER_REFERRED_TO = (
    "events",
    "leases",
    "apiservices",
    "flowschemas",
    "prioritylevelconfigurations",
)
_OUTLINE = {
    "metadata": ("name", "namespace", "uid", "resourceVersion"),
    "spec": ("clusterIP",),
    "status": ("podIP", "hostIP", "addresses"),
}


def _outline(obj: Object) -> Object:
    parts = {part: obj[part] for part in _OUTLINE if isinstance(obj.get(part), dict)}
    outline = {
        p: {key: found[key] for key in _OUTLINE[p] if key in found} for p, found in parts.items()
    }
    if zone := (obj["metadata"].get("labels") or {}).get(ZONE):
        outline["metadata"]["labels"] = {ZONE: zone}
    return outline


class ChangeRecorder:
    def __init__(self, observer: Observer, history: Recorder, namespaces: set[str]) -> None:
        """`namespaces` grows with those that the trial turns out to concern."""
        self._observer = observer
        self._history = history
        self._namespaces = namespaces
        self._seen: set[str] = set()

    def recording(self) -> AbstractContextManager[None]:
        served = self._observer.resources
        self._history.secrets.api_names = frozenset(n for r in served for n in (r.plural, r.group))
        for secret in self._observer.objects("secrets"):
            self._history.secrets.without_values(secret)
        self._history.listen(self._add_namespace, past_the_end=True)
        return self._observer.listening(self._see)

    def record_backdrop(self, ports: dict[str, str], cluster: Cluster) -> None:
        """The target may refer to an object that never changes, by its UID, version or address.

        Of a user's cluster, it names only what is in the trial's namespaces.
        """
        wanted = self._namespaces | {"", "default"} if cluster.is_ours else self._namespaces - {""}
        objects = [
            (resource.key, _outline(obj))
            for resource in self._observer.resources
            if resource.plural not in _NEVER_REFERRED_TO
            for obj in self._observer.objects(resource.key)
            if obj["metadata"].get("namespace", "") in wanted
            if not obj["metadata"]["name"].startswith("system:")
        ]
        self._history.add(Backdrop(kubernetes=cluster.release, ports=ports, objects=objects))

    def include(self, expectation: Expectation) -> None:
        """Record the objects that an expectation concerns, if they have not changed yet."""
        with self._observer.changed:
            self._namespaces.add(expectation.namespace)
            for obj in self._observer.objects(expectation.resource):
                if expectation.concerns(obj):
                    self._record_existing(expectation.resource, obj)

    def catch_up(self) -> None:
        """Record how objects differ after their CRD has changed, as they are then listed afresh."""
        with self._observer.changed:
            for last in (change for change in self._history.standing() if not change.in_service):
                resource, namespace, name = last.identity
                now = self._observer.get(resource, name, namespace)
                if not now:
                    self._see(Change(event="DELETED", resource=resource, object=last.object), None)
                elif (now["apiVersion"], now["metadata"]["resourceVersion"]) != (
                    last.object["apiVersion"],
                    last.version,
                ):
                    self._see(Change(event="MODIFIED", resource=resource, object=now), None)

    def _add_namespace(self, record: Record) -> None:
        if isinstance(record, UserWrite) or (
            isinstance(record, Request)
            and (record.writes or (record.verb, record.resource) == ("create", "leases"))
        ):
            self._namespaces.add(record.namespace)

    def _see(self, change: Change, before: Object | None) -> None:
        meta = change.object["metadata"]
        namespace = meta.get("namespace", "")
        if change.resource == NAMESPACES.key and meta["name"].startswith(PREFIX):
            namespace = meta["name"]
        if namespace and namespace not in self._namespaces:
            return
        if before:
            self._record_existing(change.resource, before)
        self._seen.add(meta["uid"])
        self._history.add(change)

    def _record_existing(self, resource: str, obj: Object) -> None:
        if obj["metadata"]["uid"] not in self._seen:
            self._seen.add(obj["metadata"]["uid"])
            self._history.add(Change(event="EXISTING", resource=resource, object=obj))
