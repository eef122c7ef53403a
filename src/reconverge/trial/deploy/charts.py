"""Install and upgrade a target's charts. Helm renders them against the cluster, and we apply them.

Helm cannot apply them itself. The workloads are ours to start, Services and webhooks must lead to
them, CRDs are shared between trials, and the clean-up has to know of each object.
"""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.history.recorder import Recorder
from reconverge.history.records import Identity
from reconverge.kube.client import absent_is_fine
from reconverge.kube.resources import CRDS, NAMESPACES, Object
from reconverge.targets import helm
from reconverge.targets.deployment import WORKLOADS, leads_to_a_workload
from reconverge.targets.helm import HelmRelease, Rendered
from reconverge.targets.sources import INSTALL_HOOKS, ComponentSources
from reconverge.targets.spec import Chart
from reconverge.trial.deploy.hooks import Hooks, Waiting
from reconverge.trial.environment.shared_cluster import SharedCluster
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace

Adapt = Callable[[Object], Object]

# Keys, passwords and checksums, which differ from one rendering to the next.
_GENERATED = re.compile(r"[A-Za-z0-9+/=]{16,}")


@dataclass
class Charts:
    history: Recorder
    shared: SharedCluster
    workspace: Workspace
    objects: TrialObjects
    hooks: Hooks

    def __post_init__(self) -> None:
        self._cluster = self.shared.cluster
        self._action = ""
        self._of_charts: list[Object] = []
        self._dropped: list[Identity] = []
        self._hooks: dict[HelmRelease, list[Rendered]] = {}
        self._rendered: dict[HelmRelease, list[Rendered]] = {}
        self.applied: list[Object] = []
        """What `render` has applied, since a later chart may look for it."""

    def render(self, adapt: Adapt) -> dict[str, list[Object]]:
        """Return each component's objects. The first call is the install, and the next an upgrade.

        Each chart in turn gets its `crds/`, is rendered, and has its first hooks run.
        """
        self._action = "upgrade" if self._action else "install"
        before, self._of_charts = self._of_charts, []
        self._hooks, self._rendered, self.applied = {}, {}, []
        found: dict[str, list[Object]] = {}
        for sources in self.workspace.release.sources(self.workspace.values):
            own = found[sources.name] = sources.from_files()
            for chart in sources.spec.helm:
                own += sources.namespace_for(chart)
                if self._action == "install":
                    own += sources.crds_of(chart)
                release = sources.release_of(chart)
                # Several components may name one release.
                if release not in self._rendered:
                    earlier = [*itertools.chain(*found.values())]
                    self._apply_ahead(earlier)
                    self._rendered[release] = self._render(release, earlier)
                own += self._take_turn(sources, chart, adapt)
        present = {self._identity(obj) for obj in itertools.chain(*found.values())}
        self._dropped = [i for i in map(self._identity, before) if i and i not in present]
        return found

    @property
    def hook_objects(self) -> list[Object]:
        return [hook.manifest for hooks in self._hooks.values() for hook in hooks]

    def prune(self) -> None:
        """Delete what the charts had before the upgrade, and no longer have, if we made it."""
        observer, shared = self._cluster.observer, self.shared.objects
        for key, namespace, name in self._dropped:
            found = observer.get(key, name, namespace)
            notes = (found and found["metadata"].get("annotations")) or {}
            if not found or notes.get("helm.sh/resource-policy") == "keep":
                continue
            if key == CRDS.key and shared.owns(CRDS, name):
                shared.remove_crds([name])
            elif self.objects.owns(key, namespace, name) or (
                key == NAMESPACES.key and shared.owns(NAMESPACES, name)
            ):
                with absent_is_fine():
                    self.objects.delete(f"{key}/{name}", namespace)

    def last_hooks(self, adapt: Adapt) -> Waiting:
        for hooks in self._hooks.values():
            yield from self.hooks.running(f"post-{self._action}", hooks, adapt)

    def _take_turn(self, sources: ComponentSources, chart: Chart, adapt: Adapt) -> list[Object]:
        """Run the first hooks that no earlier component has run. Return the other objects."""
        release = sources.release_of(chart)
        known, objects, hooks = self._hooks.setdefault(release, []), [], []
        for entry in sources.chosen(chart, self._rendered[release]):
            if entry.manifest["kind"] == "Secret":
                self.history.secrets.without_values(entry.manifest)
            is_workload = entry.manifest["kind"] in WORKLOADS
            if not entry.events or (is_workload and INSTALL_HOOKS.intersection(entry.events)):
                objects.append(entry.manifest)
            elif {f"pre-{self._action}", f"post-{self._action}"}.intersection(entry.events):
                hooks += [] if is_workload or entry in known else [entry]
        known += hooks
        self._of_charts += objects
        self.hooks.finish(self.hooks.running(f"pre-{self._action}", hooks, adapt))
        return objects

    def _apply_ahead(self, objects: list[Object]) -> None:
        """Apply what a chart may ask for. What cannot be applied yet is left to the launcher."""
        observer = self._cluster.observer
        due = [o for o in objects if o["kind"] not in WORKLOADS and o not in self.applied]
        first = [
            obj
            for obj in due
            if obj["kind"] in (NAMESPACES.kind, CRDS.kind)
            # Its conversion webhook gets its CA later, and each change of a CRD takes time.
            if not (leads_to_a_workload(obj) and observer.get(CRDS.key, obj["metadata"]["name"]))
        ]
        self.objects.apply_changed(first)
        self.applied += first
        for obj in due:
            if obj in self.applied or leads_to_a_workload(obj):
                continue
            identity = self._identity(obj)
            if identity and (not identity[1] or observer.get(NAMESPACES.key, identity[1])):
                self.objects.apply_changed([obj])
                self.applied.append(obj)

    def _render(self, release: HelmRelease, earlier: list[Object]) -> list[Rendered]:
        """What earlier trials have left stays only if it makes no difference to the chart."""
        if self._action == "upgrade" or not release.asks_the_cluster:
            return self._ask_helm(release)
        shared, key = self.shared.objects, self._in_any_trial(repr(release))
        if key in shared.renderings:
            found = self._ask_helm(release)
            if shared.renderings[key] == self._outline(found):
                return found
        own = (obj for obj in (*self.objects.applied, *earlier) if obj["kind"] == CRDS.kind)
        shared.remove_leftovers(crds_to_keep={crd["metadata"]["name"] for crd in own})
        found = self._ask_helm(release)
        shared.renderings[key] = self._outline(found)
        return found

    def _outline(self, found: list[Rendered]) -> int:
        return hash(_GENERATED.sub("", self._in_any_trial(repr(found))))

    def _in_any_trial(self, text: str) -> str:
        for given in (self.workspace.namespace, *self.workspace.ports):
            text = text.replace(given, "")
        return text

    def _ask_helm(self, release: HelmRelease) -> list[Rendered]:
        cluster = self._cluster
        # On a user's cluster, the trial's own account stands in for the user's login.
        kubeconfig = cluster.outside_kubeconfig if cluster.is_ours else self.workspace.kubeconfig
        try:
            return helm.against(kubeconfig, release, is_upgrade=self._action == "upgrade")
        except BadInputError as error:
            # The message may hold what the chart has looked up.
            for secret in cluster.observer.objects("secrets"):
                self.history.secrets.without_values(secret)
            if not cluster.client.healthy():
                raise HarnessError(f"the API server is not healthy: {error}") from None
            raise

    def _identity(self, manifest: Object) -> Identity | None:
        return next(iter(self.objects.identities_of([manifest])), None)
