"""What a component is, whether it runs as a process or as a pod."""

import contextlib
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from reconverge.base.errors import log_tail
from reconverge.history.recorder import Recorder
from reconverge.history.records import Lifecycle, Replica, Signal, label_of
from reconverge.programs import instrumentation
from reconverge.targets.deployment import Deployment
from reconverge.targets.spec import Component
from reconverge.trial.deploy.clock import Clock
from reconverge.trial.deploy.leader_locks import LeaderLocks
from reconverge.trial.environment.workspace import Workspace

_GRACE = 30
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class ReplicaSpec(NamedTuple):
    """What one replica is to run, and where its output goes."""

    replica: Replica
    spec: Component
    deployment: Deployment | None
    log: Path


class RunningComponent(ABC):
    """One replica of a component."""

    is_pod: ClassVar[bool]
    is_attached: ClassVar[bool] = False
    """Whether the user starts it."""

    def __init__(
        self, wanted: ReplicaSpec, history: Recorder, workspace: Workspace, locks: LeaderLocks
    ) -> None:
        self.replica, self.spec, self.deployment, self.log = wanted
        self.name, self.instance = self.replica
        self.label = label_of(self.replica)
        self.is_frozen = False
        self.clock: Clock | None = None
        self._history = history
        self._workspace = workspace
        self._locks = locks

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Stop it, with no restart."""

    def _make_way(self) -> None:
        """Stop it, and return once another version can take its place."""
        self.stop()

    @abstractmethod
    def send(self, signal: Signal) -> None:
        """If that ends it, it is restarted."""

    @abstractmethod
    def passes_probe(self) -> bool | None:
        """What its readiness probe says; None if it has none."""

    @abstractmethod
    async def dial(self, port: int) -> socket.socket:
        """Connect to one of its ports."""

    def listens_on(self, port: int) -> bool:
        """As far as we can tell without a probe."""
        return False

    def is_busy(self) -> bool:
        """Whether it is on a core or waits for one, as far as we can tell."""
        return False

    def log_tail(self) -> str:
        return log_tail(self.log)

    @property
    def account_namespace(self) -> str:
        return self.deployment.namespace if self.deployment else self._workspace.namespace

    @property
    def grace_period(self) -> float:
        pod = self.deployment.pod if self.deployment else {}
        return float(pod.get("terminationGracePeriodSeconds", _GRACE))

    def trusting_our_ca(self, path: str) -> dict[str, str]:
        """The variables with which most programs accept our certificate for an HTTPS service."""
        services = self._workspace.release.target.spec.services.values()
        is_needed = any(service.protocol == "https" for service in services)
        return dict.fromkeys(_CA_VARIABLES, path) if is_needed else {}

    def naming_its_lines(self, address: str, port: int) -> dict[str, str]:
        """The variables with which an instrumented program tells the API proxy its call sites."""
        own = self._workspace.release.own
        if not own:
            return {}
        return {
            instrumentation.API_HOST: f"{address}:{port}",
            instrumentation.OWN_CODE: own.pattern,
        }

    @contextlib.contextmanager
    def freeing_its_locks(self) -> Iterator[None]:
        """For a block that ends it or records its end. Afterwards a successor need not wait."""
        held = self._locks.held_by(self.replica) if self.spec.releases_locks else []
        yield
        self._locks.release(held)

    def retire(self) -> None:
        """For an upgrade: stop as a pod of a Recreate Deployment does, and give up its locks."""
        self._make_way()
        self._locks.release(self._locks.held_by(self.replica))
        self._history.add(self.event("replaced"))

    def event(self, event: Any, **fields: Any) -> Lifecycle:
        return Lifecycle(component=self.name, instance=self.instance, event=event, **fields)

    def _exited(
        self,
        code: int | None,
        exit_message: Callable[[], str],
        log_end: str = "",
        *,
        was_unhealthy: bool = False,
    ) -> None:
        history = self._history
        faulted = any(firing.hits for firing in history.firings())
        if history.began("work") is None and not faulted:
            history.trouble(f"the target did not start: {exit_message()}")
        with self.freeing_its_locks():
            history.add(
                self.event("exited", code=code, message=log_end, was_unhealthy=was_unhealthy)
            )
