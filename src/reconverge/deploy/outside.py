"""A target's outside services: started afresh for a trial, and put on its fault path."""

import contextlib
import functools
import socket
from collections.abc import Iterator
from pathlib import Path

from reconverge.base.errors import HarnessError
from reconverge.deploy import images, pod_spec
from reconverge.deploy.service_state import StateReader
from reconverge.environment.environment import Environment
from reconverge.kube import conditions
from reconverge.kube.resources import PODS, Object
from reconverge.sandbox import families
from reconverge.sandbox.relay import Dial, dialer
from reconverge.targets.spec import ServiceSpec
from reconverge.workload.placeholders import fill

_READY = conditions.parse("condition=Ready")


class OutsideServices:
    def __init__(self, env: Environment) -> None:
        self._env = env
        self._family = families.new()
        self._readers: list[StateReader] = []

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        env = self._env
        with contextlib.ExitStack() as undo:
            for name, spec in env.release.target.spec.services.items():
                front = env.path.lead_to_service(name, spec, self._start(name, spec, undo))
                if spec.state:
                    self._readers.append(StateReader(env, name, spec.state, front))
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
            undo.callback(self._env.cluster.sandbox.end_family, self._family)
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
        env, sandbox = self._env, self._env.cluster.sandbox
        port, folder = sandbox.free_port(), env.scratch / f"service-{name}"
        folder.mkdir()
        values = env.values_without_faults | {"port": str(port)}
        program, *arguments = fill(spec.command, values)
        process = sandbox.spawn(
            f"the service {name}",
            [env.release.program(program), *arguments],
            env=env.variables(Path(env.values["kubeconfig"]), folder.name)
            | {"TMPDIR": str(folder)}
            | fill(spec.env, values),
            cwd=env.release.target.folder,
            log=env.scratch / f"service-{name}.log",
            family=self._family,
            hidden=env.hidden,
            on_exit=lambda ended: env.history.trouble(ended.exit_message()),
        )
        undo.callback(process.stop)
        process.wait_until(lambda: sandbox.accepts("127.0.0.1", port), f"listening on {port}")
        return dialer(sandbox.new_socket, "127.0.0.1", port)

    def _as_pod(self, name: str, spec: ServiceSpec) -> Dial:
        env, meta = self._env, {"name": f"service-{name}"}
        probe = {"tcpSocket": {"port": spec.port}, "periodSeconds": 1}
        container: Object = {"name": name, "readinessProbe": probe}
        pod_spec.set_env(container, fill(spec.env, env.values))
        images.use(env, container, fill(spec.image, env.values))
        env.objects.await_account()
        env.objects.apply(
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
            pod = env.cluster.observer.get(PODS.key, meta["name"], env.objects.namespace)
            return str(pod["status"]["podIP"]) if pod and _READY(pod) else ""

        env.cluster.observer.wait(address, f"the service {name} to listen on {spec.port}")
        return functools.partial(env.cluster.dial_pod, address(), spec.port)
