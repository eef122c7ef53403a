"""All the components of a target: installed, started, and waited for."""

from reconverge.base.errors import HarnessError, log_tail
from reconverge.history.records import Lifecycle, Request
from reconverge.kube.resources import Object
from reconverge.targets.deployment import webhook_ports
from reconverge.trial.launch import services
from reconverge.trial.launch.component import Running
from reconverge.trial.launch.process import AsProcess
from reconverge.trial.path import FaultPath
from reconverge.trial.scene import Scene

_PATIENCE = 120.0
# A probe that turns good sends no event.
_POLL = 0.05
_QUIET = 0.3
# Some targets are never quiet.
_RESTLESS = 5.0


class Launcher:
    def __init__(self, scene: Scene, path: FaultPath, ca: bytes) -> None:
        self._scene = scene
        self._path = path
        self._components: list[Running] = [
            AsProcess(name, spec, scene, path, slot=slot, ca=ca)
            for slot, (name, spec) in enumerate(scene.release.target.spec.components.items())
        ]
        self._diverted: dict[tuple[str, str], tuple[Object, Running]] = {}

    def adapt(self, manifest: Object) -> Object:
        """Take over each Service that stands before a component."""
        for component in self._components:
            deployed, meta = component.deployment, manifest["metadata"]
            namespace = meta.get("namespace") or self._scene.ledger.namespace
            if deployed and deployed.namespace == namespace and deployed.is_behind(manifest):
                service = manifest | {"metadata": meta | {"namespace": namespace}}
                self._diverted[namespace, meta["name"]] = (service, component)
                return services.without_selector(manifest)
        return manifest

    def install(self) -> None:
        """Apply what comes with the components, and lead their Services to them."""
        ledger = self._scene.ledger
        ledger.apply(obj for c in self._components if c.deployment for obj in c.deployment.others)
        hooks = set(webhook_ports(ledger.applied))
        for identity, (service, component) in list(self._diverted.items()):
            assert component.deployment
            places = {}
            for port in service["spec"]["ports"]:
                place = component.reach(
                    component.deployment.port(port.get("targetPort", port["port"]))
                )
                if (*identity, port["port"]) in hooks:
                    place = self._scene.cluster.sandbox.address, self._path.webhook(*place)
                places[port["port"]] = place
            ledger.apply(services.endpoints(service, places))

    def start(self) -> None:
        history = self._scene.history
        for component in self._components:
            component.start()
        for component in self._components:
            deadline = history.now() + _PATIENCE
            while lack := self._lack(component):
                if history.now() > deadline:
                    raise HarnessError(
                        f"{component.name} was not ready after {_PATIENCE:.0f} s: {lack}."
                        + log_tail(component.log)
                    )
                history.pause(_POLL)
            history.add(Lifecycle(component=component.name, event="ready"))
        latest = history.now() + _RESTLESS
        history.wait(lambda: min(latest, self._last_request() + _QUIET))

    def stop(self) -> None:
        for component in self._components:
            component.stop()

    def _lack(self, component: Running) -> str | None:
        """What keeps a component from being ready."""
        for awaited in component.spec.ready:
            expectation = self._scene.resolve(awaited)
            if not self._scene.holds(expectation):
                return f"{expectation.subject} does not meet {expectation.condition}"
        probed = component.passes_probe()
        if probed is not None or component.spec.ready:
            return "its readiness probe fails" if probed is False else None
        history = self._scene.history
        started = max(
            (e.t for e in history.of(Lifecycle) if e.component == component.name), default=0.0
        )
        watching = (r.component for r in history.of(Request) if r.verb == "watch" and r.t > started)
        return None if component.name in watching else "it has opened no watch"

    def _last_request(self) -> float:
        requests = reversed(self._scene.history.of(Request))
        return next((request.t for request in requests if not request.background), 0.0)
