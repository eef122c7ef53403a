"""What a component is, whether it runs as a process or as a pod."""

from abc import ABC, abstractmethod

from reconverge.history.records import Lifecycle
from reconverge.targets import deployment
from reconverge.targets.placeholders import read_manifests
from reconverge.targets.spec import Component
from reconverge.trial.path import FaultPath
from reconverge.trial.scene import Scene


class Running(ABC):
    def __init__(self, name: str, spec: Component, scene: Scene, path: FaultPath) -> None:
        self.name = name
        self.spec = spec
        self.log = scene.scratch / f"{name}.log"
        self._scene = scene
        self._path = path
        objects = read_manifests(scene.release.target.folder, spec.manifests, scene.values)
        namespace = scene.ledger.namespace
        self.deployment = deployment.find(name, objects, namespace) if objects else None

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """End it for good, and leave all that it printed in `log`."""

    @abstractmethod
    def passes_probe(self) -> bool | None:
        """What its readiness probe says; None if it has none."""

    @abstractmethod
    def reach(self, port: int) -> tuple[str, int]:
        """Where the sandbox finds one of its ports."""

    def _exited(self, code: int | None, obituary: str) -> None:
        history = self._scene.history
        history.add(Lifecycle(component=self.name, event="exited", code=code))
        faulted = any(firing.hits for firing in history.firings())
        if history.began("work") is None and not faulted:
            history.trouble(f"the target did not start: {obituary}")
