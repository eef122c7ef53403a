"""Objects that outlive a trial, such as Nodes and kube-system, and what the trial did to them."""

import logging
from collections.abc import Callable

from reconverge.base.errors import HarnessError
from reconverge.clusters.cluster import Cluster
from reconverge.history.recorder import Recorder
from reconverge.history.records import Identity, Record, Request, Step
from reconverge.kube import merge_patch
from reconverge.kube.client import MANAGER
from reconverge.kube.resources import CRDS, Object, Resource, ref_of

_log = logging.getLogger(__name__)

_WRITABLE_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


class Bystanders:
    """The next trial must find them as this one did, or the target has less to do there."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._before: dict[Identity, tuple[Resource, Object]] = {}
        self._written: set[Identity] = set()
        self._beyond_a_patch: set[Identity] = set()
        self._ran_a_command = False

    def watch(self, history: Recorder) -> None:
        """Call it before the target starts, and before any fault."""
        self._before = self._everything()
        history.listen(self._note, past_the_end=True)

    def put_back(self, is_the_trials: Callable[[str, str, str], bool]) -> None:
        """Undo what the trial did to them, or else give the cluster up."""
        if not self._cluster.is_ours or not self._cluster.is_reusable:
            return
        for identity in self._written:
            resource, before = self._before[identity]
            if is_the_trials(*identity) or "deletionTimestamp" in before["metadata"]:
                continue
            if identity in self._beyond_a_patch or not self._patch_back(resource, before):
                self._give_up("the target changed", identity)
                return
        if not self._ran_a_command:
            return
        # A `run` step passes no proxy, so nothing has noted what it made.
        for identity, (_, obj) in self._everything().items():
            if identity not in self._before and not is_the_trials(*identity) and _is_a_users(obj):
                self._give_up("a command made", identity)
                return

    def _give_up(self, why: str, identity: Identity) -> None:
        _log.info("giving the cluster up, since %s %s", why, "/".join(identity))
        self._cluster.dirty = True

    def _everything(self) -> dict[Identity, tuple[Resource, Object]]:
        observer = self._cluster.observer
        return {
            (resource.key, *ref_of(obj)): (resource, obj)
            for resource in observer.resources
            # Each trial applies the CRDs again if they have changed.
            if resource.key != CRDS.key
            for obj in observer.objects(resource.key)
        }

    def _note(self, record: Record) -> None:
        if isinstance(record, Step) and record.action == "run":
            self._ran_a_command = True
        if isinstance(record, Request) and record.writes and record.identity in self._before:
            self._written.add(record.identity)
            if record.verb == "delete" or record.subresource:
                self._beyond_a_patch.add(record.identity)

    def _patch_back(self, resource: Resource, before: Object) -> bool:
        path = resource.path(*ref_of(before))
        try:
            now = self._cluster.client.get(path)
            # The garbage collector takes what the trial's own objects had made.
            if now and (patch := merge_patch.between(_writable(now), _writable(before))):
                stored = self._cluster.client.patch(path, patch)
                self._cluster.observer.catch_up(resource, stored)
        except HarnessError:
            return False
        return True


def _is_a_users(obj: Object) -> bool:
    """Whether it is there to stay, and neither Kubernetes nor reconverge has written it."""
    meta = obj["metadata"]
    if "deletionTimestamp" in meta or "ownerReferences" in meta:
        return False
    managers = [entry["manager"] for entry in meta.get("managedFields", ())]
    return bool(managers) and not any(name.startswith(("kube-", MANAGER)) for name in managers)


def _writable(obj: Object) -> Object:
    meta = {key: obj["metadata"][key] for key in _WRITABLE_METADATA if key in obj["metadata"]}
    content = {key: obj[key] for key in obj.keys() - {"apiVersion", "kind", "status"}}
    return content | {"metadata": meta}
