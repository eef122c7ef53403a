"""What a trial may count on, whichever kind of cluster it runs on."""

import ssl
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from reconverge.base.errors import HarnessError
from reconverge.clusters.observer import Observer
from reconverge.kube.client import Client, UnreachableError
from reconverge.kube.resources import Object, Resource
from reconverge.tools import programs
from reconverge.tools.registry import Registry
from reconverge.tools.sandbox.box import Process, Sandbox

_OBITUARY = 1.0


@dataclass(frozen=True)
class Needs:
    """What a target asks of a cluster."""

    kubernetes: str = programs.KUBERNETES
    node: bool = False
    without: tuple[str, ...] = ()


@dataclass(frozen=True)
class Upstream:
    """The API server, as the proxy reaches it from the sandbox."""

    url: str
    tls: ssl.SSLContext


class Cluster(ABC):
    """A context manager. Once it has a `failure`, it is good only for closing."""

    name: ClassVar[str]
    outlives_the_run = False

    sandbox: Sandbox
    """Where the proxies run, and a target's processes."""
    registry: Registry
    upstream: Upstream
    kubeconfig: Path
    """With full rights and no faults, for commands in the sandbox."""
    client: Client
    observer: Observer

    def __init__(self, needs: Needs, logs: Path) -> None:
        self.needs = needs
        self.logs = logs
        self.failure: str | None = None
        self.on_failure: Callable[[str], None] = lambda _: None
        self._failed = threading.Event()
        self._stack = ExitStack()

    @classmethod
    @abstractmethod
    def why_not(cls, needs: Needs) -> str | None:
        """The reason that this kind of cluster cannot meet `needs` here, if there is one."""

    @classmethod
    @abstractmethod
    def fetch(cls, needs: Needs) -> None:
        """Get the programs that it takes."""

    @abstractmethod
    def trust_registry(self, address: str) -> None:
        """Let the node pull from `host:port` over plain HTTP."""

    @abstractmethod
    def _start(self) -> None:
        """Set every attribute above, and put what undoes it on the stack."""

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException as error:
            cause = self.failure
            self.__exit__()
            if cause and isinstance(error, Exception):
                raise HarnessError(cause) from error
            raise
        return self

    @property
    def makes_accounts(self) -> bool:
        """Whether a new namespace gets a default ServiceAccount."""
        return not {"serviceaccount", "serviceaccount-controller"} & set(self.needs.without)

    def __exit__(self, *_: object) -> None:
        self.failure = self.failure or "the cluster was stopped."
        self._stack.close()

    def fits(self, needs: Needs) -> bool:
        return needs == self.needs

    def apply(self, resource: Resource, manifest: Object) -> tuple[Object, bool]:
        """Return the object, and whether it was created."""
        return self.client.apply(resource, manifest)

    def refuse_to_replace(self, resource: Resource, name: str) -> None:  # noqa: B027
        """Raise if an object that we did not make may not be changed."""

    def look_into(self, error: Exception) -> None:
        """If an error may come from the cluster's own death, let that be reported first."""
        if isinstance(error, UnreachableError | ConnectionError):
            self.suspect(str(error))

    def fail(self, message: str) -> None:
        if not self.failure:
            self.failure = message
            self.on_failure(message)
            self._failed.set()

    def suspect(self, symptom: str) -> None:
        """Fail, but first give a dying process a moment to be reported as the cause."""
        self._failed.wait(_OBITUARY)
        self.fail(symptom)

    def died(self, process: Process) -> None:
        self.fail(process.obituary())

    def _connect(self, kubeconfig: Path) -> None:
        self.client = Client(kubeconfig)
        self._stack.callback(self.client.close)
        self.observer = Observer(self.client, self.suspect)
        self._stack.callback(self.observer.close)
