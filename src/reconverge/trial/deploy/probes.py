"""The probes of a container, run against the process that takes its place."""

import contextlib
import http.client
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass

from reconverge.base.settings import scaled
from reconverge.kube.resources import Object
from reconverge.targets.deployment import Deployment


@dataclass(frozen=True)
class ContainerProbe:
    spec: Object
    address: tuple[str, int]
    new_socket: Callable[[], socket.socket]

    def passes(self) -> bool:
        with contextlib.suppress(OSError, http.client.HTTPException), self.new_socket() as plain:
            plain.settimeout(scaled(self.spec.get("timeoutSeconds", 1)))
            plain.connect(self.address)
            return "tcpSocket" in self.spec or self._answers(plain, self.spec["httpGet"])
        return False

    def _answers(self, plain: socket.socket, check: Object) -> bool:
        headers = {"User-Agent": "kube-probe/1"}
        headers |= {header["name"]: header["value"] for header in check.get("httpHeaders", ())}
        with contextlib.closing(http.client.HTTPConnection(*self.address)) as connection:
            connection.sock = plain
            if check.get("scheme") == "HTTPS":
                # A kubelet checks no certificate either.
                tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
                connection.sock = tls.wrap_socket(plain)
            connection.request("GET", check.get("path", "/"), headers=headers)
            return connection.getresponse().status < http.client.BAD_REQUEST


def of(
    deployed: Deployment | None, key: str, host: str, new_socket: Callable[[], socket.socket]
) -> ContainerProbe | None:
    """None if there is no such probe, or if it is one for gRPC or runs a command in the image."""
    spec = deployed.container.get(key) or {} if deployed else {}
    check = spec.get("tcpSocket") or spec.get("httpGet")
    if not deployed or not check:
        return None
    return ContainerProbe(spec, (host, deployed.port(check["port"])), new_socket)


class Liveness:
    """Calls `on_failure` when a kubelet would restart the container.

    Failures count once the probe has passed in the trial, since a target file's arguments may
    have switched its port off. They do not count while a fault has frozen the process, which
    stands for a whole node that is paused.
    """

    def __init__(
        self,
        probe: ContainerProbe,
        at_start: ContainerProbe | None,
        *,
        is_frozen: Callable[[], bool],
        on_failure: Callable[[], None],
    ) -> None:
        self._probe = probe
        self._at_start = at_start
        self._is_frozen = is_frozen
        self._on_failure = on_failure
        self._has_passed = False
        self._ended = threading.Event()

    def start(self) -> None:
        """Call it each time that the process starts."""
        self.stop()
        self._ended = ended = threading.Event()
        threading.Thread(target=self._follow, args=(ended,), name="liveness", daemon=True).start()

    def stop(self) -> None:
        self._ended.set()

    def _follow(self, ended: threading.Event) -> None:
        if (
            self._at_start and self._fails(self._at_start, ended, until_it_passes=True)
        ) or self._fails(self._probe, ended, until_it_passes=False):
            self._on_failure()

    def _fails(
        self, probe: ContainerProbe, ended: threading.Event, *, until_it_passes: bool
    ) -> bool:
        failures, delay = 0, probe.spec.get("initialDelaySeconds", 0)
        while not ended.wait(scaled(delay)):
            delay = probe.spec.get("periodSeconds", 10)
            if probe.passes():
                failures, self._has_passed = 0, True
                if until_it_passes:
                    return False
            elif self._has_passed and not self._is_frozen():
                failures += 1
            if failures >= probe.spec.get("failureThreshold", 3):
                return not ended.is_set()
        return False
