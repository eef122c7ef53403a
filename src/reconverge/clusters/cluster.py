"""What a trial may count on, whichever kind of cluster it runs on."""

import functools
import logging
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from reconverge.base import machine
from reconverge.base.errors import HarnessError
from reconverge.clusters import dns, hosts
from reconverge.clusters.chores import Chores
from reconverge.clusters.observer import Observer
from reconverge.clusters.simulated_outages import SimulatedOutages
from reconverge.clusters.simulated_pods import SimulatedPods
from reconverge.clusters.storage import Disks, Storage
from reconverge.images.registry import Registry
from reconverge.kube.client import Client, UnreachableError
from reconverge.kube.kubeconfig import Upstream
from reconverge.kube.resources import Object, Resource
from reconverge.programs import kubernetes as releases
from reconverge.sandbox.sandbox import Process, Sandbox

_log = logging.getLogger(__name__)

SCHEDULER = "scheduler"
_EXIT_REPORT_WAIT = 1.0
_NOT_OURS = "that takes access to the cluster's node. Use --cluster embedded or kind."


@dataclass(frozen=True)
class Needs:
    """What a target asks of a cluster."""

    kubernetes: str | None = None
    node: bool = False
    without: tuple[str, ...] = ()
    simulated_node: bool = False
    feature_gates: tuple[tuple[str, bool], ...] = ()
    apis: tuple[str, ...] = ()
    workers: int = 0
    stand_ins: str = ""
    """Whose images stand in for others. A node remembers those under the others' names."""
    pods: bool = field(default=False, compare=False)
    """Whether some of the target itself can run only as a pod."""
    images: bool = field(default=False, compare=False)
    """Whether the node pulls from the trial's registry."""
    outside: bool = field(default=False, compare=False)
    """Whether a pod of the target's has to reach beyond the cluster."""
    manifests: bool = field(default=False, compare=False)
    """Whether some of the target comes with a pod's files and Services."""

    @property
    def release(self) -> str:
        return self.kubernetes or releases.default()

    @property
    def control_plane(self) -> tuple[object, ...]:
        """All that it asks of the control plane."""
        return self.kubernetes, self.without, self.feature_gates, self.apis, self.workers


class Cluster(ABC):
    """Before `start`, only `why_not` and `fetch` work. After a `failure`, only `close` does."""

    name: ClassVar[str]
    is_ours: ClassVar[bool] = True
    """Whether we may set up its nodes, and reach into them."""
    runs_go_as_pods: ClassVar[bool] = False
    outlives_the_run = False

    address: str
    """The address at which its pods and its API server reach the ports that we `publish`."""
    sandbox: Sandbox
    """Where the proxies run, and a target's processes."""
    registry: Registry
    upstream: Upstream
    kubeconfig: Path
    """A cluster-admin kubeconfig that bypasses the faults, for commands in the sandbox."""
    outside_kubeconfig: Path
    """The same, for programs on the machine's own network."""
    client: Client
    observer: Observer
    simulated_pods: SimulatedPods | None = None
    simulated_outages: SimulatedOutages | None = None
    _storage: Storage | None = None

    def __init__(self, needs: Needs) -> None:
        self.needs = needs
        self.dirty = False
        """Whether a trial left something behind that could affect the next one."""
        self.failure: str | None = None
        self.suspected = False
        """Whether a failure is about to be reported."""
        self._told_of_failure: list[Callable[[str], None]] = []
        self._failed = threading.Event()
        self._closing = False
        self._serves_names = False
        self._stack = ExitStack()

    @abstractmethod
    def why_not(self) -> str | None:
        """The reason that it cannot meet its needs on this machine, if there is one."""

    @abstractmethod
    def fetch(self) -> None:
        """Get the programs that it takes."""

    @abstractmethod
    def publish(self, host: str, port: int) -> Callable[[], None]:
        """Have the same port on `address` lead to one in the sandbox. Return what undoes it."""

    def trust_registry(self, address: str, *, for_every_image: bool = False) -> None:
        """Let the node pull from `host:port` over plain HTTP."""
        raise HarnessError(_NOT_OURS)

    async def dial_pod(self, host: str, port: int) -> socket.socket:
        raise HarnessError(_NOT_OURS)

    def on_node(self, node: str, *argv: str) -> None:
        """Run a command on the node of this name, or else on the first. It must succeed."""
        raise HarnessError(_NOT_OURS)

    def lose_node(self, node: str, undo: ExitStack) -> None:
        """Take a worker away, until `undo` is closed."""
        raise HarnessError("only kind has a node that can be lost.")

    def signal_container(self, node: str, identity: str, signal: str) -> None:
        """One that has ended meanwhile needs no signal, and its exit is reported in any case."""
        if not self.is_ours:
            raise HarnessError(_NOT_OURS)
        with suppress(HarnessError):
            self.on_node(node, *hosts.RUNC, "kill", identity, signal)

    def serve_names(self) -> None:
        """From now on, what runs in the isolated sandbox can look up Services and pods."""
        if not self._serves_names:
            dns.start(self.sandbox, self.kubeconfig, self.died)
            self._serves_names = True

    @abstractmethod
    def _start(self) -> None:
        """Set every attribute above, and put what undoes it on the stack."""

    def start(self, logs: Path) -> None:
        self.logs = logs
        _log.info("starting the %s cluster, with its logs in %s", self.name, logs)
        try:
            self._start()
        except BaseException as error:
            cause = self.failure
            self.dirty = True
            self.close()
            if cause and isinstance(error, Exception):
                raise HarnessError(cause) from error
            raise

    @property
    def is_reusable(self) -> bool:
        return not (self.dirty or self.suspected or self.failure)

    @functools.cached_property
    def release(self) -> str:
        """What its API server says that it is, such as `1.37.2`."""
        return str(self.client.call("GET", "/version")["gitVersion"]).removeprefix("v")

    @property
    def architecture(self) -> str:
        return machine.architecture()

    @property
    def own_images(self) -> str:
        """The registry's address for pulls that no fault may touch, such as the target's own."""
        return f"127.0.0.1:{self.registry.port}"

    @property
    def makes_accounts(self) -> bool:
        """Whether a new namespace gets a default ServiceAccount."""
        return not {"serviceaccount", "serviceaccount-controller"} & set(self.needs.without)

    def close(self) -> None:
        self._closing = True
        self._stack.close()

    def fits(self, needs: Needs) -> bool:
        return needs == self.needs

    def apply(self, resource: Resource, manifest: Object) -> tuple[Object, bool]:
        """Return the object, and whether it was created."""
        return self.client.apply(resource, manifest)

    def refuse_to_replace(self, resource: Resource, name: str) -> None:  # noqa: B027
        """Raise if an object that we did not make may not be changed."""

    def note_leftovers(self, error: Exception) -> None:
        """Note that the clean-up failed, so that this cluster is not used for another trial."""
        self.dirty = True

    def tidy_up(self) -> None:
        """Once a trial's objects are gone, undo what the cluster itself has done for it."""
        if self._storage:
            self._storage.remove_unclaimed()

    def restart_controllers(self) -> None:  # noqa: B027
        """Restart the controller manager, so that it sees new CRDs. Only the embedded one does."""

    def check_for_failure(self, error: Exception) -> None:
        """If a dying cluster may have caused the error, wait until its failure is recorded."""
        if isinstance(error, UnreachableError | ConnectionError):
            self.suspect(str(error))

    @contextmanager
    def reporting_failure_to(self, report: Callable[[str], None]) -> Iterator[None]:
        """Pass a failure of the cluster on to `report`. Raises HarnessError if it has had one."""
        self._told_of_failure.append(report)
        try:
            if self.failure:
                raise HarnessError(self.failure)
            yield
        finally:
            self._told_of_failure.remove(report)

    def fail(self, message: str) -> None:
        if not self.failure and not self._closing:
            _log.error("the cluster has failed: %s", message)
            self.failure = message
            for report in self._told_of_failure[:]:
                report(message)
            self._failed.set()

    def suspect(self, symptom: str) -> None:
        """Fail, but first give a dying process a moment to be reported as the cause."""
        self.suspected = True
        self._failed.wait(_EXIT_REPORT_WAIT)
        self.fail(symptom)

    def died(self, process: Process) -> None:
        self.fail(process.exit_message())

    def _serve_volumes(self, disks: Disks) -> None:
        chores = Chores("the provisioner of volumes", self.suspect)
        self._stack.callback(chores.close)
        self._storage = Storage(self.client, self.observer, disks, chores)
        self._stack.enter_context(self.observer.listening(self._storage.see))
        self._storage.install()

    def _connect(self, outside_kubeconfig: Path, client: Client | None = None) -> None:
        self.outside_kubeconfig = outside_kubeconfig
        self.client = client or Client(outside_kubeconfig)
        self._stack.callback(self.client.close)
        self.observer = Observer(self.client, self.suspect)
        self._stack.callback(self.observer.close)
