"""A target's outside services: started afresh for a trial, and put on its fault path."""

import contextlib
import functools
import socket
from collections.abc import Iterator
from dataclasses import dataclass

from reconverge.base.errors import HarnessError
from reconverge.clusters.cluster import Cluster
from reconverge.history.recorder import Recorder
from reconverge.kube import conditions
from reconverge.kube.resources import PODS, Object
from reconverge.sandbox import families
from reconverge.sandbox.relay import Dial, dialer
from reconverge.targets.spec import ServiceSpec
from reconverge.trial.deploy import pod_spec
from reconverge.trial.deploy.images import Images
from reconverge.trial.deploy.service_state import StateReader
from reconverge.trial.environment.fault_path import FaultPath
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace
from reconverge.workload.placeholders import fill

_READY = conditions.parse("condition=Ready")


@dataclass
class OutsideServices:
    history: Recorder
    cluster: Cluster
    workspace: Workspace
    objects: TrialObjects
    path: FaultPath
    images: Images

    def __post_init__(self) -> None:
        self._family = families.new()
        self._readers: list[StateReader] = []

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with contextlib.ExitStack() as undo:
            for name, spec in self.workspace.release.target.spec.services.items():
                front = self.path.lead_to_service(name, spec, self._start(name, spec, undo))
                if spec.state:
                    reader = StateReader(
                        self.history, self.cluster.sandbox, self.workspace, name, spec.state, front
                    )
                    self._readers.append(reader)
            yield

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Record what they hold now, and each change from now on."""
        with contextlib.ExitStack() as undo:
            for reader in self._readers:
                undo.enter_context(reader.following())
            yield

    def _start(self, name: str, spec: ServiceSpec, undo: contextlib.ExitStack) -> Dial:
        if spec.image:
            return self._as_pod(name, spec)
        if spec.command:
            undo.callback(self.cluster.sandbox.end_family, self._family)
            return self._as_process(name, spec, undo)
        host, _, port = spec.address.rpartition(":")
        try:
            with socket.create_connection((host, int(port)), timeout=10) as probe:
                found, family = probe.getpeername()[0], probe.family
        except OSError as error:
            raise HarnessError(
                f"the service {name} does not answer at {spec.address}: {error}"
            ) from None
        return dialer(functools.partial(socket.socket, family), found, int(port))

    def _as_process(self, name: str, spec: ServiceSpec, undo: contextlib.ExitStack) -> Dial:
        sandbox = self.cluster.sandbox
        port, folder = sandbox.free_port(), self.workspace.scratch / f"service-{name}"
        folder.mkdir()
        values = self.workspace.values_without_faults | {"port": str(port)}
        program, *arguments = fill(spec.command, values)
        process = sandbox.spawn(
            f"the service {name}",
            [self.workspace.release.program(program), *arguments],
            env=self.workspace.variables(self.workspace.kubeconfig, folder.name)
            | {"TMPDIR": str(folder)}
            | fill(spec.env, values),
            cwd=self.workspace.release.target.folder,
            log=self.workspace.scratch / f"service-{name}.log",
            family=self._family,
            hidden=self.workspace.hidden,
            on_exit=lambda ended: self.history.trouble(ended.exit_message()),
        )
        undo.callback(process.stop)
        process.wait_until(lambda: sandbox.accepts("127.0.0.1", port), f"listening on {port}")
        return dialer(sandbox.new_socket, "127.0.0.1", port)

    def _as_pod(self, name: str, spec: ServiceSpec) -> Dial:
        meta = {"name": f"service-{name}"}
        probe = {"tcpSocket": {"port": spec.port}, "periodSeconds": 1}
        container: Object = {"name": name, "readinessProbe": probe}
        pod_spec.set_env(container, fill(spec.env, self.workspace.values))
        self.images.use(container, fill(spec.image, self.workspace.values))
        self.objects.await_account()
        self.objects.apply(
            [
                {
                    "apiVersion": "v1",
                    "kind": "Pod",
                    "metadata": meta,
                    "spec": {"containers": [container]},
                }
            ]
        )

        def address() -> str:
            pod = self.cluster.observer.get(PODS.key, meta["name"], self.objects.namespace)
            return str(pod["status"]["podIP"]) if pod and _READY(pod) else ""

        self.cluster.observer.wait(address, f"the service {name} to listen on {spec.port}")
        return functools.partial(self.cluster.dial_pod, address(), spec.port)
