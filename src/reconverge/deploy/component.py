"""What a component is, whether it runs as a process or as a pod."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from reconverge.base.errors import log_tail
from reconverge.deploy import leader_locks
from reconverge.environment.environment import Environment
from reconverge.history.records import Lifecycle, Replica, Signal, label_of
from reconverge.targets.deployment import Deployment
from reconverge.targets.spec import Component

_GRACE = 30
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class RunningComponent(ABC):
    """One replica of it."""

    is_pod: ClassVar[bool]
    is_attached: ClassVar[bool] = False
    """Whether the user starts it."""

    def __init__(
        self, replica: Replica, spec: Component, deployment: Deployment | None, *, env: Environment
    ) -> None:
        self.replica = replica
        self.name, self.instance = replica
        self.label = label_of(replica)
        self.is_frozen = False
        self.spec = spec
        self.deployment = deployment
        self.log = env.logs.of_component(self.name, f"{self.label}.log")
        self._env = env
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Set the attributes of a subclass. The constructor calls this."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Stop it, with no restart."""

    def make_way(self) -> None:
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
    def grace_period(self) -> float:
        pod = self.deployment.pod if self.deployment else {}
        return float(pod.get("terminationGracePeriodSeconds", _GRACE))

    def trusting_our_ca(self, path: str) -> dict[str, str]:
        """The variables with which most programs accept our certificate for an HTTPS service."""
        services = self._env.release.target.spec.services.values()
        is_needed = any(each.protocol == "https" for each in services)
        return dict.fromkeys(_CA_VARIABLES, path) if is_needed else {}

    def held_locks(self) -> list[leader_locks.Release]:
        """Those to free once it has ended."""
        return leader_locks.held_by(self._env, self.replica) if self.spec.releases_locks else []

    def event(self, event: Any, **fields: Any) -> Lifecycle:
        return Lifecycle(component=self.name, instance=self.instance, event=event, **fields)

    def _exited(self, code: int | None, exit_message: Callable[[], str], log_end: str = "") -> None:
        history = self._env.history
        faulted = any(firing.hits for firing in history.firings())
        if history.began("work") is None and not faulted:
            history.trouble(f"the target did not start: {exit_message()}")
        held = self.held_locks()
        history.add(self.event("exited", code=code, message=log_end))
        leader_locks.release(self._env, held)
