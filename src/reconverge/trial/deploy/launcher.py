"""All the components of a target: installed, started, and waited for."""

import contextlib
import functools
import socket
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from reconverge.base.errors import BadInputError, ExpiredError, HarnessError
from reconverge.base.settings import scaled
from reconverge.clusters.cluster import Cluster
from reconverge.history.history import History
from reconverge.history.logs import LogFolder
from reconverge.history.recorder import Recorder
from reconverge.history.records import Lifecycle, NotReady, Phase, Request
from reconverge.kube.certificates import Authority
from reconverge.kube.pods import is_of_a_process
from reconverge.kube.resources import NAMESPACES, PODS, WEBHOOK_KINDS, Object
from reconverge.targets.deployment import leads_to_a_workload, webhook_ports
from reconverge.trial.deploy import pod_logs, pod_spec, services
from reconverge.trial.deploy.certificates import Certificates
from reconverge.trial.deploy.charts import Charts
from reconverge.trial.deploy.clock import Clock
from reconverge.trial.deploy.component import RunningComponent
from reconverge.trial.deploy.component_maker import ComponentMaker
from reconverge.trial.deploy.hooks import Waiting
from reconverge.trial.deploy.own_objects import OwnObjects
from reconverge.trial.deploy.process import AsProcess
from reconverge.trial.environment.expectations import Expectations
from reconverge.trial.environment.fault_path import FaultPath
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace

_PATIENCE = 120.0
# After a fault at its start, a target has this long, and three times what a baseline took.
_AFTER_A_FAULT = 30.0
# Readiness is polled, because a probe that starts to pass sends no event.
_POLL = 0.05
_QUIET = 0.3
_TO_LEAD = 2.0
_TO_WATCH = 2.0
# The longest that we wait for a ready target to go quiet. Some never do.
_RESTLESS = 5.0


@dataclass
class Launcher:
    history: Recorder
    cluster: Cluster
    workspace: Workspace
    objects: TrialObjects
    path: FaultPath
    expectations: Expectations
    maker: ComponentMaker
    charts: Charts
    authority: Authority

    def __post_init__(self) -> None:
        self.components: list[RunningComponent] = []
        self._awaits_charts = False
        self._guessed: list[tuple[Object, Object]] = []
        """Each manifest that was adapted before the charts were rendered, and what came of it."""
        self._last_hooks: Waiting = iter(())

    def read_release(self) -> None:
        """Call this first, and again when the workspace has switched to another release.

        Charts may ask for what the set-up makes, so they are not rendered until `install`.
        """
        release = self.workspace.release
        self._awaits_charts = any(spec.helm for spec in release.target.spec.components.values())
        if not self._awaits_charts:
            self._take(release.without_a_cluster(self.workspace.values))

    def _take(self, objects: Mapping[str, list[Object]]) -> None:
        self.components = list(self.maker.components(objects))
        others = (o for c in self.components if c.deployment for o in c.deployment.others)
        # Several components may name the same manifests.
        self._others = list({repr(obj): obj for obj in others}.values())
        self._with_hooks = [*self._others, *self.charts.hook_objects]
        self.certificates = Certificates(
            self.workspace, self.components, self._with_hooks, self.authority
        )
        self._diverted: dict[tuple[str, str], tuple[Object, RunningComponent]] = {}

    def adapt(self, manifest: Object) -> Object:
        """Return what to apply, so that Services and webhooks lead to the components."""
        if not leads_to_a_workload(manifest):
            return manifest
        if not self._awaits_charts:
            return self._adapted(manifest)
        if not self.components:
            with contextlib.suppress(BadInputError):
                release, values = self.workspace.release, self.workspace.values
                self._take(release.without_a_cluster(values, self.cluster.needs.release))
        guess = self._adapted(manifest) if self.components else manifest
        self._guessed.append((manifest, guess))
        return guess

    def _render_charts(self) -> None:
        self._take(self.charts.render(self.adapt))
        self._awaits_charts = False
        guessed, self._guessed = self._guessed, []
        for manifest, guess in guessed:
            standing = (
                self.cluster.observer.get(key, name, namespace)
                for key, namespace, name in self.objects.identities_of([manifest])
            )
            if any(standing) and (adapted := self.adapt(manifest)) != guess:
                self.objects.apply([adapted])
        # A Service that is a hook needs its endpoints too.
        for manifest in self.charts.hook_objects:
            self.adapt(manifest)
        self._last_hooks = self.charts.last_hooks(self.adapt)

    def _adapted(self, manifest: Object) -> Object:
        """Drop the selector of a Service for a process or a webhook: we set its endpoints."""
        if manifest["kind"] != "Service":
            return self.certificates.trusted_by(manifest)
        meta = manifest["metadata"]
        identity = (meta.get("namespace") or self.objects.namespace, meta["name"])
        hooked = self.cluster.is_ours and identity in {hook[:2] for hook in self._hooks()}
        for component in self.components:
            deployed = component.deployment
            behind = deployed and deployed.namespace == identity[0] and deployed.is_behind(manifest)
            if behind and (hooked or not component.is_pod):
                service = manifest | {"metadata": meta | {"namespace": identity[0]}}
                self._diverted[identity] = (service, component)
                return services.without_selector(manifest)
        return manifest

    def install(self) -> None:
        """Apply what comes with the components, and lead their Services to them."""
        objects, cluster = self.objects, self.cluster
        if self._awaits_charts:
            self._render_charts()
        for deployed in filter(None, (component.deployment for component in self.components)):
            resource = cluster.observer.resources.of(deployed.manifest)
            objects.claim(resource, deployed.namespace, deployed.manifest["metadata"]["name"])
        objects.apply(self._missing_namespaces())
        due = (obj for obj in map(self.adapt, self._others) if obj not in self.charts.applied)
        changed = [*due, *self.certificates.secrets()]
        objects.apply_changed(obj for obj in changed if obj["kind"] not in WEBHOOK_KINDS)
        for component in self.components:
            if isinstance(component, AsProcess) and component.deployment:
                component.pod = OwnObjects(cluster, objects).store(
                    component.deployment, *component.replica, component.address
                )
        # These come last, since nothing answers them yet.
        objects.apply_changed(obj for obj in changed if obj["kind"] in WEBHOOK_KINDS)
        self.charts.prune()
        hooks = self._hooks()
        for identity, (service, component) in list(self._diverted.items()):
            assert component.deployment
            places = {}
            for port in service["spec"].get("ports") or ():
                is_webhook = (*identity, port["port"]) in hooks
                target = port.get("targetPort", port["port"])
                if is_webhook or (cluster.address and component.deployment.has_port(target)):
                    number = component.deployment.port(target)
                    dial = functools.partial(self._dial, component.name, number)
                    places[port["port"]] = self.path.expose(dial, is_webhook=is_webhook)
            objects.apply(services.endpoints(service, cluster.address, places))
        # As under Helm, the last hooks neither wait for the target nor hold it up.
        next(self._last_hooks, None)

    def _missing_namespaces(self) -> Iterator[Object]:
        """Those that an install names, and that its instructions leave to the user to make."""
        given = {obj["metadata"]["name"] for obj in self._others if obj["kind"] == "Namespace"}
        named = {obj["metadata"].get("namespace") for obj in self._others}
        named |= {c.deployment.namespace for c in self.components if c.deployment}
        for name in sorted(filter(None, named - given)):
            if not self.cluster.observer.get(NAMESPACES.key, name):
                yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}

    def start(self, baselines: Sequence[History]) -> None:
        """Start the components, and return once they are ready and have been quiet a moment."""
        history = self.history
        history.add(Phase(name="start"))
        self.start_all(baselines)
        latest = history.now() + _RESTLESS
        while history.now() < latest:
            history.wait(lambda: min(latest, self._last_request() + _QUIET))
            # One that is making a key, or waiting for a core, is quiet and has not yet started.
            if not any(component.is_busy() for component in self.components):
                break
            history.pause(_POLL)

    def start_all(self, baselines: Sequence[History]) -> None:
        history = self.history
        for component in self.components:
            if component.instance == 1:
                self._await_a_leader(component.name)
            component.start()
        for component in self.components:
            began = history.now()
            while lack := self._lack(component):
                if not component.is_attached:
                    self._give_up_if_late(component, lack, began, baselines)
                next(self._last_hooks, None)
                history.pause(_POLL)
            history.add(component.event("ready"))
        self.charts.hooks.finish(self._last_hooks)

    def clocks(self) -> list[Clock]:
        """Empty unless every replica has one. A standby's is left out: it would take the lock."""
        leaders = self.history.leaders
        working = [
            c for c in self.components if c.replica in leaders or c.name not in dict(leaders)
        ]
        found = [c.clock for c in working if c.clock and c.clock.is_connected()]
        return found if len(found) == len(working) else []

    def _await_a_leader(self, name: str) -> None:
        """Replicas that start in the same instant may each create one half of a two-part lock.

        The leader then exits, and the plan would get the blame.
        """
        history = self.history
        limit = history.now() + _TO_LEAD
        history.wait(lambda: None if name in dict(history.leaders) else limit)

    async def _dial(self, name: str, port: int) -> socket.socket:
        """As a Service does: connect to any replica that answers."""
        for component in sorted(self.components, key=lambda component: component.is_frozen):
            if component.name == name:
                with contextlib.suppress(ConnectionRefusedError):
                    return await component.dial(port)
        raise ConnectionRefusedError

    def stop_and_fetch_logs(self, logs: LogFolder) -> None:
        """Stop the components. Then fetch the logs of their pods and of the pods they made."""
        for component in self.components:
            component.stop()
        # Stop noting when logs grow. The pods' logs, fetched next, have timestamps of their own.
        logs.stop()
        if self.cluster.failure:
            return
        for pod in self.cluster.observer.objects(PODS.key):
            meta = pod["metadata"]
            name, owner = f"pod-{meta['name']}.log", (meta.get("labels") or {}).get(pod_spec.LABEL)
            if owner and meta["namespace"] in self.objects.touched:
                owner = next((c.name for c in self.components if c.label == owner), owner)
                pod_logs.save(self.cluster.client, pod, logs.of_component(owner, name))
            elif meta["namespace"] == self.objects.namespace and not is_of_a_process(pod):
                pod_logs.save(self.cluster.client, pod, self.workspace.scratch / name)

    def _give_up_if_late(
        self, component: RunningComponent, lack: str, began: float, baselines: Sequence[History]
    ) -> None:
        """A target that starts in the baselines, and not after a fault, has broken `converges`."""
        history = self.history
        had_a_fault = history.healed() or history.fired("replaces")
        if baselines and had_a_fault and not history.has_lasting_fault:
            usual = max(
                baseline.work_began - (baseline.began("start") or 0.0) for baseline in baselines
            )
            # A kubelet waits longer and longer before it restarts a container.
            restarts = component.is_pod and any(e.event == "exited" for e in history.of(Lifecycle))
            timeout = _PATIENCE if restarts else _AFTER_A_FAULT + 3 * usual
            due = history.deadline(began, timeout) if history.healed() else began + timeout
            if history.now() > due:
                history.add(NotReady(component=component.name, timeout=timeout, message=lack))
                raise ExpiredError
        elif history.now() > began + scaled(_PATIENCE):
            raise HarnessError(
                f"{component.name} was not ready after {scaled(_PATIENCE):.0f} s: {lack}."
                + component.log_tail()
            )

    def _hooks(self) -> set[tuple[str, str, int]]:
        return set(webhook_ports([*self.objects.applied, *self._with_hooks]))

    def _lack(self, component: RunningComponent) -> str | None:
        """Why a component is not ready, or None if it is."""
        probed = component.passes_probe()
        if probed is False:
            return "it is not running, or fails its readiness probe"
        for awaited in component.spec.ready:
            expectation = self.expectations.resolve(awaited)
            if not self.expectations.holds(expectation):
                return f"{expectation.subject} does not meet {expectation.condition}"
        if probed or component.spec.ready:
            return None
        if self._has_opened_a_watch(component):
            return None
        # A webhook's server may never watch. A controller gets time to, since it has a port too.
        starts = (event.t for event in self.history.of(Lifecycle) if event.event == "started")
        if self.history.now() > max(starts, default=0.0) + _TO_WATCH and self._serves(component):
            return None
        return "it has opened no watch"

    def _has_opened_a_watch(self, component: RunningComponent) -> bool:
        """A standby may watch nothing until it leads, so any replica's watch counts."""
        own = (event for event in self.history.of(Lifecycle) if event.replica == component.replica)
        since = max(
            (event.t for event in own if event.event in ("exited", "replaced")), default=0.0
        )
        recent = [request for request in self.history.of(Request) if request.t > since]
        watching = {request.component for request in recent if request.verb == "watch"}
        asking = {request.replica for request in recent}
        return component.name in watching and component.replica in asking

    def _serves(self, component: RunningComponent) -> bool:
        """Whether it is one of several, and listens on each port of its Services."""
        deployed = component.deployment
        if not deployed or {other.name for other in self.components} == {component.name}:
            return False
        targets = (
            port.get("targetPort", port["port"])
            for service in filter(deployed.is_behind, self._others)
            for port in service["spec"].get("ports") or ()
        )
        ports = [deployed.port(target) for target in targets if deployed.has_port(target)]
        return bool(ports) and all(map(component.listens_on, ports))

    def _last_request(self) -> float:
        requests = reversed(self.history.of(Request))
        return next((request.t for request in requests if not request.background), 0.0)
