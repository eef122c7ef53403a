"""What becomes of a process's calls to pods and Services: they are passed on, or only noticed."""

import contextlib
import functools
import random
import socket
from collections.abc import Iterator

from reconverge.base import progress
from reconverge.base.errors import HarnessError
from reconverge.clusters.observer import Observer
from reconverge.faults.injector import Injector
from reconverge.history.data_records import UnansweredDial
from reconverge.history.recorder import Recorder
from reconverge.kube import pods
from reconverge.kube.resources import PODS, Object
from reconverge.programs import system
from reconverge.proxies import pods as proxies
from reconverge.proxies.pods import Callee, PodLink
from reconverge.sandbox import addresses, dials, redirects
from reconverge.sandbox.relay import Relay, dialer
from reconverge.trial.environment.shared_cluster import SharedCluster

_SLICES = "endpointslices.discovery.k8s.io"
_SERVICE_NAME = "kubernetes.io/service-name"


class PodPath:
    def __init__(self, shared: SharedCluster, history: Recorder, *, has_real_pods: bool) -> None:
        self._shared = shared
        self._cluster = cluster = shared.cluster
        self._history = history
        self._noticed: set[str] = set()
        is_possible = cluster.is_ours and cluster.sandbox.isolated
        self.leads_to_pods = is_possible and has_real_pods and self._redirect()
        self.has_names = self.leads_to_pods or (is_possible and bool(cluster.simulated_pods))
        self.link: PodLink | None = None
        """It is there while the path is open, if that leads to pods."""

    def _redirect(self) -> bool:
        """The rules are made once for a cluster. Return whether they are in place."""
        shared, sandbox = self._shared, self._cluster.sandbox
        if shared.pod_port is None:
            port = sandbox.free_port()
            rules = [redirects.of_guests(port)]
            # Where the node is not in the sandbox, the user's commands need our help too.
            if not sandbox.has_a_node:
                straight = proxies.StraightToPods(sandbox.listen(addresses.HOST), self._dial)
                rules.append(redirects.of_the_sandbox(sandbox.keep(straight)))
            try:
                for rule in rules:
                    sandbox.run([system.NFT.install(), rule])
            except HarnessError as error:
                if sandbox.has_a_node:
                    raise
                progress.say(f"a process cannot reach this cluster's pods: {error}")
                port = 0
            shared.pod_port = port
        return bool(shared.pod_port)

    @contextlib.contextmanager
    def opened(self, injector: Injector) -> Iterator[None]:
        sandbox = self._cluster.sandbox
        with contextlib.ExitStack() as undo:

            def serve(relay: Relay) -> Relay:
                sandbox.loop.run(relay.start())
                undo.callback(lambda: sandbox.loop.run(relay.close()))
                return relay

            if self.has_names:
                self._cluster.serve_names()
            if self.leads_to_pods:
                behind = serve(proxies.BehindToxiproxy(sandbox.listen(), self._dial))
                ahead = sandbox.free_port()
                self._shared.toxiproxy.carry(proxies.LINK, f"127.0.0.1:{ahead}", behind.port)
                to_toxiproxy = dialer(sandbox.new_socket, "127.0.0.1", ahead)
                self.link = PodLink(self._history, injector, to_toxiproxy)
                listener = sandbox.listen(addresses.HOST, self._shared.pod_port or 0)
                locate = functools.partial(callee_at, self._cluster.observer)
                serve(proxies.PodProxy(listener, self._dial, self.link, locate))
            elif self.has_names:
                undo.enter_context(dials.noticing(sandbox, self._notice))
            yield

    async def _dial(self, host: str, port: int) -> socket.socket:
        """An `exec` goes to the API server, which is on the sandbox's loopback."""
        if host == "127.0.0.1":
            return await dialer(self._cluster.sandbox.new_socket, host, port)()
        return await self._cluster.dial_pod(host, port)

    def _notice(self, host: str, port: int) -> None:
        with contextlib.suppress(ConnectionRefusedError):
            callee = callee_at(self._cluster.observer, host, port)
            name = f"pods/{callee.pod}:{callee.port}"
            # An address that is no pod's may be anybody's, such as one from a sample.
            if callee.pod not in ("", callee.host) and name not in self._noticed:
                self._noticed.add(name)
                self._history.add(UnansweredDial(callee=name))


def callee_at(observer: Observer, host: str, port: int) -> Callee:
    """For a Service, one of its ready endpoints by chance, as with kube-proxy.

    An address that no pod has, or has any longer, is its own name.
    """
    for service in observer.objects("services"):
        if service["spec"].get("clusterIP") == host:
            if not (places := list(_endpoints(observer, service, port))):
                raise ConnectionRefusedError
            host, port = random.SystemRandom().choice(places)
            break
    for pod in observer.objects(PODS.key):
        if pods.address_of(pod) == host and not pods.has_ended(pod):
            return Callee(host, port, "" if pods.is_the_targets_own(pod) else _name_of(pod))
    return Callee(host, port, "" if host == addresses.HOST else host)


def _endpoints(observer: Observer, service: Object, port: int) -> Iterator[tuple[str, int]]:
    names = [own.get("name", "") for own in service["spec"].get("ports", ()) if own["port"] == port]
    wanted = service["metadata"]["namespace"], _name_of(service)
    for part in observer.objects(_SLICES):
        meta = part["metadata"]
        if (meta["namespace"], meta.get("labels", {}).get(_SERVICE_NAME)) != wanted:
            continue
        ports = [own["port"] for own in part.get("ports") or () if own.get("name", "") in names]
        for endpoint in part.get("endpoints") or ():
            if ports and endpoint.get("conditions", {}).get("ready") is not False:
                yield endpoint["addresses"][0], ports[0]


def _name_of(obj: Object) -> str:
    return str(obj["metadata"]["name"])
