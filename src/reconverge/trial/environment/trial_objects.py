"""Every object that a trial makes, so that just those can be removed."""

import contextlib
import logging
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.history.records import Identity
from reconverge.kube import merge_patch
from reconverge.kube.client import absent_is_fine
from reconverge.kube.expectation import Expectation
from reconverge.kube.resources import (
    CRDS,
    NAMESPACES,
    PODS,
    SERVICE_ACCOUNTS,
    WEBHOOK_KINDS,
    Object,
    Resource,
    ref_of,
)
from reconverge.trial.environment.bystanders import Bystanders
from reconverge.trial.environment.shared_cluster import SharedCluster

_log = logging.getLogger(__name__)

PREFIX = "reconverge-"
"""How the name of every trial's namespace begins."""

_SHARED = {(resource.api_version, resource.kind): resource for resource in (NAMESPACES, CRDS)}
# Kubernetes makes these and removes them with their namespace, so the clean-up skips them.
_INERT = ("events", "endpoints", "endpointslices.discovery.k8s.io")
# Only a target that serves every namespace writes into this one.
_UNUSED = "kube-public"
_CLEARING = 15.0
_AT_ONCE = 6


def new_namespace() -> str:
    return PREFIX + secrets.token_hex(4)


class TrialObjects:
    """The harness's own writes. They go straight to the API server, and meet no fault."""

    def __init__(self, shared: SharedCluster, namespace: str) -> None:
        self.namespace = namespace
        self.touched = {namespace}
        """The namespaces that the trial has to do with."""
        self.applied: list[Object] = []
        self.manifests: dict[Identity, Object] = {}
        """The last that was applied for each object but a namespace or CRD, with later patches."""
        self._shared = shared
        self._cluster = shared.cluster
        self._observer = shared.cluster.observer
        self.bystanders = Bystanders(shared.cluster)
        self._made: dict[Identity, Resource] = {}
        self._reusable = shared.objects.reusable
        self._setting_up = True
        self._set_up: dict[Identity, tuple[Object, Object]] = {}
        """What the set-up made outside the trial's namespace: as sent, and as stored."""

    @contextlib.contextmanager
    def namespace_for(self, release: str) -> Iterator[None]:
        """Make the trial's namespace. On leaving, remove it and every other object of the trial."""
        self._shared.objects.switch_release(release)
        try:
            meta = {"name": self.namespace}
            self._cluster.apply(
                NAMESPACES, {"apiVersion": "v1", "kind": "Namespace", "metadata": meta}
            )
            self._shared.objects.note_trial_namespace(self.namespace)
            yield
        finally:
            self._clear()

    def await_account(self, namespace: str = "") -> None:
        """Wait for a namespace's default ServiceAccount. No pod can be made without it."""
        namespace = namespace or self.namespace
        if self._cluster.makes_accounts:
            self._observer.wait(
                lambda: self._observer.get(SERVICE_ACCOUNTS.key, "default", namespace),
                "the namespace's default ServiceAccount",
            )

    def end_set_up(self, *, deletes_objects: bool) -> None:
        self._setting_up = False
        self._reusable.discard()
        if deletes_objects:
            self._shared.objects.refresh_garbage_collector()

    def owns(self, key: str, namespace: str, name: str) -> bool:
        inside = self.namespace == (name if key == NAMESPACES.key else namespace)
        return inside or (key, namespace, name) in self._made

    def note(self, resource: Resource, namespace: str, name: str) -> None:
        self._made[resource.key, namespace if resource.namespaced else "", name] = resource

    def apply(self, manifests: Iterable[Object]) -> list[Object]:
        """Namespaces and CRDs go first, since the rest may need them. Return the rest as stored."""
        typed = [(_SHARED.get((m["apiVersion"], m["kind"])), m) for m in manifests]
        self.applied += [manifest for _, manifest in typed]
        names = (m["metadata"]["name"] for resource, m in typed if resource == NAMESPACES)
        self.touched.update(filter(self._is_named_after_ours, names))
        if shared := [(resource, manifest) for resource, manifest in typed if resource]:
            self._shared.objects.put(
                [pair for pair in shared if pair[1]["metadata"]["name"] != self.namespace]
            )
        written = [self._apply(manifest) for resource, manifest in typed if not resource]
        for resource, stored in written:
            self._observer.catch_up(resource, stored)
        return [stored for _, stored in written]

    def apply_changed(self, manifests: Iterable[Object]) -> None:
        """In an upgrade, leave alone what the target has made of an unchanged manifest."""
        self.apply(
            [manifest for manifest in manifests if self._setting_up or manifest not in self.applied]
        )

    def identities_of(self, manifests: Iterable[Object]) -> list[Identity]:
        """The identities of some manifests, without those whose CRD is not installed yet."""
        found = []
        for manifest in manifests:
            with contextlib.suppress(BadInputError):
                resource, meta = self._observer.resources.of(manifest), manifest["metadata"]
                namespace = (meta.get("namespace") or self.namespace) if resource.namespaced else ""
                name = meta.get("name") or meta.get("generateName", "").strip("-")
                found.append((resource.key, namespace, name))
        return found

    def identity_of(self, reference: str, namespace: str) -> Identity:
        kind, _, name = reference.partition("/")
        resource = self._observer.resources.named(kind)
        return resource.key, (namespace or self.namespace) if resource.namespaced else "", name

    def patch(self, reference: str, namespace: str, patch: Object, subresource: str = "") -> None:
        resource, namespace, name = self._find(reference, namespace)
        stored = self._cluster.client.patch(resource.path(namespace, name, subresource), patch)
        self._observer.catch_up(resource, stored)

    def amend_manifest(self, reference: str, namespace: str, patch: Object) -> None:
        """A user who makes an object again makes it as they last had it."""
        if (identity := self.identity_of(reference, namespace)) in self.manifests:
            self.manifests[identity] = merge_patch.applied(self.manifests[identity], patch)

    def selected(self, kind: str, namespace: str, selector: str) -> list[Identity]:
        key, namespace, _ = self.identity_of(kind, namespace)
        wanted = Expectation(key, "create", namespace, selector=selector)
        return [(key, *ref_of(obj)) for obj in self._observer.objects(key) if wanted.concerns(obj)]

    def delete(self, reference: str, namespace: str, propagation: str = "background") -> None:
        resource, namespace, name = self._find(reference, namespace)
        before = self._observer.get(resource.key, name, namespace)
        policy = propagation.capitalize()
        self._cluster.client.delete(resource.path(namespace, name), propagationPolicy=policy)

        def seen() -> bool:
            now = self._observer.get(resource.key, name, namespace)
            if not before or not now:
                return True
            meta = now["metadata"]
            return meta["uid"] != before["metadata"]["uid"] or "deletionTimestamp" in meta

        self._observer.wait(seen, f"the deletion of {reference}")

    def _clear(self) -> None:
        """Remove it all. The target has stopped, so its finalizers are taken off, not waited on."""
        if self._cluster.failure and self._cluster.is_ours:
            return
        _log.info("removing the trial's objects")
        made = self._not_kept()
        for entry, resource in made.items():
            # Webhook configurations go first: with the target stopped, they block deletions.
            if resource.plural.removesuffix("s") in map(str.lower, WEBHOOK_KINDS):
                self._cluster.client.remove(resource, *entry[1:])
        namespaces = self._delete_namespaces()
        for identity, resource in self._in_the_namespace():
            made.setdefault(identity, resource)
        doomed = {
            entry: resource
            for entry, resource in made.items()
            if entry[1] != self.namespace or resource.key not in _INERT
        }
        turns = {entry: self._turn(entry) for entry in doomed}
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for turn in sorted(set(turns.values())):
                due = [(doomed[entry], *entry[1:]) for entry in doomed if turns[entry] == turn]
                list(pool.map(lambda place: self._cluster.client.remove(*place), due))
        # The cluster's own controllers may put something back in the namespace, which is going.
        lasting = [entry for entry in doomed if entry[1] != self.namespace]

        def left() -> list[Identity]:
            return [
                (key, ns, name) for key, ns, name in lasting if self._observer.get(key, name, ns)
            ]

        try:
            self._observer.wait(lambda: not left(), "the removal of the trial's objects", _CLEARING)
        except HarnessError as error:
            raise HarnessError(f"{error} Left: {', '.join(map('/'.join, left()))}") from None
        # A target that spreads over namespaces would find these in the next trial, half gone.
        if len(namespaces) > 1 or _UNUSED in self.touched:
            self._await_the_end_of(namespaces)
        self._cluster.tidy_up()
        self.bystanders.put_back(self._goes_with_the_trial)

    def _goes_with_the_trial(self, key: str, namespace: str, name: str) -> bool:
        home = name if key == NAMESPACES.key else namespace
        return self._is_named_after_ours(home) or self.owns(key, namespace, name)

    def _in_the_namespace(self) -> Iterator[tuple[Identity, Resource]]:
        for resource in self._observer.resources:
            if resource.key in _INERT:
                continue
            for obj in self._observer.objects(resource.key):
                if obj["metadata"].get("namespace") == self.namespace:
                    yield (resource.key, *ref_of(obj)), resource

    def _delete_namespaces(self) -> set[str]:
        every = (
            namespace["metadata"]["name"] for namespace in self._observer.objects(NAMESPACES.key)
        )
        names = {self.namespace, *filter(self._is_named_after_ours, every)}
        for name in names:
            with absent_is_fine():
                self._cluster.client.delete(NAMESPACES.path(name=name))
        return names

    def _await_the_end_of(self, namespaces: set[str]) -> None:
        def are_gone() -> bool:
            return not any(self._observer.get(NAMESPACES.key, name) for name in namespaces)

        try:
            self._observer.wait(are_gone, "the removal of the trial's namespaces", _CLEARING)
        except HarnessError:
            # The target may have left a finalizer on one.
            self._cluster.dirty = True

    def _is_named_after_ours(self, namespace: str) -> bool:
        """As `{namespace}-tenant` is. No later trial has a namespace of that name."""
        return self.namespace in namespace

    def _not_kept(self) -> dict[Identity, Resource]:
        """Hand the reusable set-up objects to the next trial, and return all the others."""
        watched = {resource.key: resource for resource in self._observer.resources}
        made = {entry: watched.get(entry[0], used) for entry, used in dict(self._made).items()}
        for entry, (manifest, stored) in self._set_up.items():
            if self._reusable.keep(made[entry], manifest, stored):
                del made[entry]
        return made

    def _turn(self, entry: Identity) -> int:
        """The order of deletion. Kubernetes recreates owned pods and rewrites aggregate roles."""
        key, namespace, name = entry
        if "aggregationRule" in (self._observer.get(key, name, namespace) or {}):
            return -1
        return key in (PODS.key, CRDS.key)

    def _apply(self, manifest: Object) -> tuple[Resource, Object]:
        resource, meta = self._observer.resources.of(manifest), dict(manifest["metadata"])
        # Manifests may name a namespace for an object that has none.
        named = meta.pop("namespace", "")
        namespace = (named or self.namespace) if resource.namespaced else ""
        meta |= {"namespace": namespace} if namespace else {}
        manifest = manifest | {"metadata": meta}
        if stored := self._reusable.take(resource, manifest):
            self.touched.add(namespace)
            created = True
        else:
            self.claim(resource, namespace, meta.get("name", ""))
            stored, created = self._cluster.apply(resource, manifest)
        self.manifests[resource.key, *ref_of(stored)] = manifest
        if created:
            self.note(resource, *ref_of(stored))
            if self._setting_up and namespace != self.namespace:
                self._set_up[resource.key, *ref_of(stored)] = manifest, stored
        return resource, stored

    def _find(self, reference: str, namespace: str) -> tuple[Resource, str, str]:
        _, namespace, name = self.identity_of(reference, namespace)
        resource = self._observer.resources.named(reference.partition("/")[0])
        self.claim(resource, namespace, name)
        return resource, namespace, name

    def claim(self, resource: Resource, namespace: str, name: str) -> None:
        """Call before a write. If the object is not the trial's, the cluster cannot be reused."""
        self.touched.add(namespace)
        if self._goes_with_the_trial(resource.key, namespace, name):
            return
        if self._observer.get(resource.key, name, namespace):
            home = name if resource.key == NAMESPACES.key else namespace
            if not self._shared.objects.owns(NAMESPACES, home):
                self._cluster.refuse_to_replace(resource, name)
            self._cluster.dirty = True
