"""What other people do to the cluster: their APIs, their CRDs and their webhooks."""

import base64
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from reconverge.base.errors import HarnessError
from reconverge.base.settings import scaled
from reconverge.faults.surroundings import Addition
from reconverge.kube import additions, conditions
from reconverge.kube.resources import CRDS, Object
from reconverge.proxies.mutating import PROBE, MutatingWebhook
from reconverge.trial.environment.fault_path import FaultPath
from reconverge.trial.environment.shared_cluster import SharedCluster
from reconverge.trial.environment.trial_objects import TrialObjects

_GROUP = "metrics.bystander.invalid"
_UNAVAILABLE = conditions.parse("condition=Available=False")
_PROBED = {"bystander.invalid/probe": "true"}
# The API server takes up a new configuration a moment after it has stored it, and sends no event.
_POLL, _PATIENCE = 0.025, 30.0


@dataclass
class OtherPeople:
    shared: SharedCluster
    objects: TrialObjects
    path: FaultPath
    _removed: list[Object] = field(default_factory=list, init=False)

    def add_dead_api_service(self) -> None:
        self._refuse_a_borrowed_cluster()
        name, cluster = f"v1.{_GROUP}", self.shared.cluster
        spec = {
            "group": _GROUP,
            "version": "v1",
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "insecureSkipTLSVerify": True,
            "service": {"namespace": "kube-system", "name": "bystander"},
        }
        kind = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
        self.objects.apply([kind | {"metadata": {"name": name}, "spec": spec}])

        def is_seen_to_be_down() -> bool:
            stored = cluster.observer.get("apiservices.apiregistration.k8s.io", name)
            return bool(stored and _UNAVAILABLE(stored)) and cluster.client.lists_group(_GROUP)

        _poll(is_seen_to_be_down, "discovery to list an APIService")

    def remove_crd(self, name: str) -> bool:
        self._refuse_a_borrowed_cluster()
        cluster = self.shared.cluster
        stored = cluster.observer.get(CRDS.key, name)
        if not stored or cluster.observer.objects(name):
            return False
        kept = ("name", "labels", "annotations")
        meta = {key: value for key, value in stored["metadata"].items() if key in kept}
        kind = {"apiVersion": CRDS.api_version, "kind": CRDS.kind}
        self._removed.append(kind | {"metadata": meta, "spec": stored["spec"]})
        cluster.client.delete(CRDS.path(name=name))
        cluster.observer.wait(lambda: not cluster.observer.get(CRDS.key, name), f"{name} to go")
        self.shared.objects.follow_crds()
        return True

    def bring_crds_back(self) -> None:
        cluster = self.shared.cluster
        while self._removed:
            cluster.observer.catch_up(CRDS, cluster.apply(CRDS, self._removed.pop())[0])
            self.shared.objects.follow_crds()

    def add_webhook(self, addition: Addition, resources: tuple[str, ...]) -> MutatingWebhook:
        self._refuse_a_borrowed_cluster()
        cluster, namespace = self.shared.cluster, self.objects.namespace
        server = MutatingWebhook(cluster.sandbox, cluster.suspect, addition)
        url = self.path.serve_to_the_cluster(server)

        def hook(name: str, path: str, named: tuple[str, ...]) -> Object:
            rules = [
                {"apiGroups": [resource.group], "resources": [resource.plural]}
                | {"apiVersions": ["*"], "operations": ["CREATE", "UPDATE"]}
                for resource in map(cluster.observer.resources.named, named)
            ]
            bundle = base64.b64encode(self.path.ca).decode()
            return {
                "name": name,
                "clientConfig": {"url": url + path, "caBundle": bundle},
                "rules": rules,
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                # It is still called for a moment after its server has gone, in the clean-up.
                "failurePolicy": "Ignore",
            }

        probe = hook(f"probe.{additions.WEBHOOK}", PROBE, ("configmaps",))
        probe["objectSelector"] = {"matchLabels": _PROBED}
        configuration = {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": f"{namespace}-{addition}"},
            "webhooks": [hook(additions.WEBHOOK, "/", resources), probe],
        }
        self.objects.apply([configuration])

        def is_called() -> bool:
            path = f"/api/v1/namespaces/{namespace}/configmaps"
            sent = {"metadata": {"generateName": "probe-", "labels": _PROBED}}
            return additions.LABEL in cluster.client.try_create(path, sent)["metadata"]["labels"]

        _poll(is_called, "the API server to call a webhook")
        return server

    def _refuse_a_borrowed_cluster(self) -> None:
        if not self.shared.cluster.is_ours:
            raise HarnessError(
                "this fault would reach everybody on the cluster. Use --cluster embedded or kind."
            )


def _poll(has_happened: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + scaled(_PATIENCE)
    while not has_happened():
        if time.monotonic() > deadline:
            raise HarnessError(f"waited {scaled(_PATIENCE):.0f} s in vain for {what}.")
        time.sleep(_POLL)
