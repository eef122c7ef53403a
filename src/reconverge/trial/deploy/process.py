"""A component as a process. Given manifests, it has its pod's account, files and ports."""

import contextlib
import socket
import sys
import threading
from pathlib import Path
from signal import Signals
from typing import NamedTuple

from reconverge.base.errors import HarnessError
from reconverge.history import logs
from reconverge.history.recorder import Recorder
from reconverge.history.records import Signal
from reconverge.kube.kubeconfig import write_kubeconfig, write_private
from reconverge.kube.resources import Object
from reconverge.programs import instrumentation, system
from reconverge.sandbox import families
from reconverge.sandbox.relay import dialer
from reconverge.sandbox.sandbox import Process
from reconverge.trial import counters
from reconverge.trial.counters.language import ProcessStart
from reconverge.trial.deploy import probes
from reconverge.trial.deploy.accounts import Accounts
from reconverge.trial.deploy.clock import Clock
from reconverge.trial.deploy.component import ReplicaSpec, RunningComponent
from reconverge.trial.deploy.leader_locks import LeaderLocks
from reconverge.trial.deploy.pod_spec import ACCOUNT_FOLDER
from reconverge.trial.deploy.volumes import Volumes
from reconverge.trial.environment.fault_path import API_NAMES, FaultPath
from reconverge.trial.environment.workspace import Workspace
from reconverge.workload.placeholders import fill

# Seconds before each restart. A kubelet waits up to five minutes, which would only slow trials.
_BACK_OFF = (0.1, 0.5, 1.0)


class Invocation(NamedTuple):
    kubeconfig: Path
    port: int
    """The API server's, on the sandbox's address."""
    arguments: list[str]
    variables: dict[str, str]
    """Those of the target file and of the manifests."""


class AsProcess(RunningComponent):
    is_pod = False

    def __init__(
        self,
        wanted: ReplicaSpec,
        history: Recorder,
        workspace: Workspace,
        locks: LeaderLocks,
        *,
        path: FaultPath,
        accounts: Accounts,
        volumes: Volumes,
    ) -> None:
        super().__init__(wanted, history, workspace, locks)
        self._path = path
        self._accounts = accounts
        self._volumes = volumes
        self._sandbox = path.sandbox_on("host" if self.is_attached else self.spec.network)
        self._slot = next(path.slots) if self._has_its_own_network else None
        self._folders: dict[str, Path] = {}
        self._hostname = ""
        self._process: Process | None = None
        self._lock = threading.Lock()
        self._stopped = False
        self._exits = 0
        self._family = families.new()
        self._counting = contextlib.ExitStack()
        self._liveness: probes.Liveness | None = None
        self._is_unhealthy = False
        self.pod: Object = {}
        """The Pod that stands for it. The launcher sets this, if it has manifests."""

    @property
    def _has_its_own_network(self) -> bool:
        """That also tells its calls to pods from others'. But steps call {port} on loopback."""
        if self.is_attached:
            return False
        is_on_loopback = "{port}" in repr(self._workspace.release.target.spec)
        calls_pods = self._path.to_pods.leads_to_pods and not is_on_loopback
        return bool(self.deployment or self.spec.replicas > 1 or calls_pods)

    @property
    def address(self) -> str:
        return self._sandbox.address_of(self._slot)

    def start(self) -> None:
        how = self._invocation()
        program = fill(self.spec.command[0], self._workspace.values)
        self._argv = [str(self._workspace.release.program(program)), *how.arguments]
        self._variables = self._workspace.variables(how.kubeconfig, self.label) | how.variables
        if added := self.naming_its_lines(self._sandbox.address, how.port):
            self.clock = Clock(self._workspace.scratch / f"{self._family}.clock")
            self._variables |= added | instrumentation.for_python(self._variables)
            self._variables[instrumentation.CLOCK] = str(self.clock.path)
        if self._folders:
            self._variables["KUBERNETES_SERVICE_HOST"] = self._sandbox.address
            self._variables["KUBERNETES_SERVICE_PORT"] = str(how.port)
            if self._sandbox.isolated:
                self._take_the_pods_names()
            if not self._sandbox.has_namespaces:
                binds = (f"--bind={source}:{place}" for place, source in self._folders.items())
                self._argv[:0] = [str(system.PROOT.install()), *binds]
                # It would make the mount points on the machine, wherever this user may.
                self._variables["PROOT_DONT_POLLUTE_ROOTFS"] = "1"
        if self._path.to_pods.has_names and self._sandbox.isolated:
            self._folders |= self._workspace.resolver(self.account_namespace)
        if probe := self._probe("livenessProbe"):
            self._liveness = probes.Liveness(
                probe,
                self._probe("startupProbe"),
                is_frozen=lambda: self.is_frozen,
                on_failure=self._end_as_unhealthy,
            )
        self._spawn()

    def _take_the_pods_names(self) -> None:
        """Its host name is its Pod's, and the API server's usual names lead to the proxy."""
        self._hostname = self._variables["HOSTNAME"] = self.pod["metadata"]["name"]
        hosts = self._workspace.scratch / f"{self.label}.hosts"
        lines = (
            "127.0.0.1 localhost",
            f"{self.address} {self._hostname}",
            f"{self._path.api_at_its_usual_port} {' '.join(API_NAMES)}",
        )
        hosts.write_text("\n".join(lines) + "\n", encoding="utf-8")
        self._folders.setdefault("/etc/hosts", hosts)

    def _invocation(self) -> Invocation:
        """Write its kubeconfig and its pod's files, and say how it is to be started."""
        deployed = self.deployment
        namespace = deployed.namespace if deployed else self._workspace.namespace
        self._account = (
            (namespace, deployed.account) if deployed else self._accounts.for_a_bare_process()
        )
        self._port = port = self._path.api_port_in(self._sandbox)
        token, kubeconfig = self.issue_tokens()
        values = self._workspace.values | {"kubeconfig": str(kubeconfig)}
        variables, command = fill(self.spec.env, values), fill(self.spec.command, values)
        arguments = list(command[1:])
        if deployed:
            read = self._volumes.reader(namespace)
            variables = deployed.env(pod=self.pod, overrides=variables, read=read)
            arguments = arguments or deployed.args(variables)
            if sys.platform == "linux":
                self._folders = self._volumes.write(
                    self.label, deployed, self.pod, token, self._path.ca
                )
        arguments += fill(self._workspace.release.arguments(self.name), values)
        ca = self._workspace.scratch / "ca.crt"
        ca.write_bytes(self._path.ca)
        return Invocation(kubeconfig, port, arguments, self.trusting_our_ca(str(ca)) | variables)

    @property
    def account_namespace(self) -> str:
        return self._account[0]

    def issue_tokens(self) -> tuple[str, Path]:
        """Write a new token file, and a new kubeconfig. Return that token, and the kubeconfig.

        The kubeconfig names the file, and holds a token of its own for clients that read no file.
        So each request shows where its sender looks for a token.
        """
        in_a_file, inline = (self._accounts.token_of(*self._account) for _ in range(2))
        self._path.bearers.recognise(in_a_file, self.replica, "file")
        self._path.bearers.recognise(inline, self.replica, "kubeconfig")
        file = write_private(self._workspace.scratch / f"{self.label}.token", in_a_file.encode())
        if mounted := self._folders.get(ACCOUNT_FOLDER):
            write_private(mounted / "token", in_a_file.encode())
        return in_a_file, write_kubeconfig(
            self._workspace.scratch / f"{self.label}.kubeconfig",
            server=f"https://{self._sandbox.address}:{self._port}",
            ca=self._path.ca,
            user={"token": inline, "tokenFile": str(file)},
            namespace=super().account_namespace,
        )

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        if self._liveness:
            self._liveness.stop()
        if self._process:
            self._process.stop()
            self._sandbox.end_family(self._family)
        self._counting.close()
        if self.clock:
            self.clock.close()

    def send(self, signal: Signal) -> None:
        if self._process:
            self._process.send(Signals[signal])

    def listens_on(self, port: int) -> bool:
        return self._sandbox.accepts(*self._place(port))

    def is_busy(self) -> bool:
        return families.is_runnable(self._family)

    async def dial(self, port: int) -> socket.socket:
        return await dialer(self._sandbox.new_socket, *self._place(port))()

    def _place(self, port: int) -> tuple[str, int]:
        return self.address, port

    def passes_probe(self) -> bool | None:
        probe = self._probe("readinessProbe")
        return probe.passes() if probe else None

    def _probe(self, key: str) -> probes.ContainerProbe | None:
        return probes.of(self.deployment, key, self.address, self._sandbox.new_socket)

    def _end_as_unhealthy(self) -> None:
        if process := self._process:
            self._is_unhealthy = True
            with contextlib.suppress(ConnectionError):
                process.send(Signals.SIGTERM)
                if not process.ended.wait(self.grace_period):
                    process.kill()

    def _spawn(self) -> None:
        with self._lock:
            if not self._stopped:
                self._history.add(self.event("started"))
                self._process = self._sandbox.spawn(
                    self.label,
                    self._argv,
                    env=self._variables | self._count_afresh(),
                    cwd=self._workspace.release.target.folder,
                    log=self.log,
                    slot=self._slot,
                    family=self._family,
                    folders=self._folders,
                    hidden=self._workspace.hidden,
                    hostname=self._hostname,
                    on_exit=self._on_exit,
                )
                if self._liveness:
                    self._liveness.start()

    def _count_afresh(self) -> dict[str, str]:
        """Each start has coverage counters of its own. Return the variables for them."""
        self._counting.close()
        start = ProcessStart(
            self._workspace.counters / f"{self.label}-{self._exits}",
            self._argv,
            self._variables,
            lambda: self._sandbox.listen(self._sandbox.address),
        )
        return self._counting.enter_context(counters.counting(start, self._workspace.release))

    def _on_exit(self, process: Process) -> None:
        # As in a container, what it started ends with it.
        self._sandbox.end_family(self._family)
        if self._liveness:
            self._liveness.stop()
        was_unhealthy, self._is_unhealthy = self._is_unhealthy, False
        ending = logs.ending(self.log)
        self._exited(process.code, process.exit_message, ending, was_unhealthy=was_unhealthy)
        timer = threading.Timer(_BACK_OFF[min(self._exits, len(_BACK_OFF) - 1)], self._restart)
        self._exits += 1
        timer.daemon = True
        timer.start()

    def _restart(self) -> None:
        try:
            self._spawn()
        except (HarnessError, OSError) as error:
            self._history.trouble(f"{self.name} could not be restarted: {error}")
