"""What a component is, whether it runs as a process or as a pod."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from reconverge.base.errors import log_tail
from reconverge.deploy import leader_locks
from reconverge.environment.environment import Environment
from reconverge.history.records import Lifecycle
from reconverge.targets.deployment import Deployment
from reconverge.targets.spec import Component


class RunningComponent(ABC):
    is_pod: ClassVar[bool]

    def __init__(
        self, name: str, spec: Component, deployment: Deployment | None, *, env: Environment
    ) -> None:
        self.name = name
        self.spec = spec
        self.deployment = deployment
        self.log = env.logs.of_component(name, f"{name}.log")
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

    @abstractmethod
    def kill(self) -> None:
        """End it as a crash would. It is restarted."""

    @abstractmethod
    def passes_probe(self) -> bool | None:
        """What its readiness probe says; None if it has none."""

    @abstractmethod
    async def dial(self, port: int) -> socket.socket:
        """Connect to one of its ports."""

    def log_tail(self) -> str:
        return log_tail(self.log)

    def _exited(self, code: int | None, exit_message: Callable[[], str], log_end: str = "") -> None:
        history = self._env.history
        faulted = any(firing.hits for firing in history.firings())
        if history.began("work") is None and not faulted:
            history.trouble(f"the target did not start: {exit_message()}")
        held = leader_locks.held_by(self._env, self.name)
        history.add(Lifecycle(component=self.name, event="exited", code=code, message=log_end))
        leader_locks.release(self._env, held)
