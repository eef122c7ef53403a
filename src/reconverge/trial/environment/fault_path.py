"""One trial's fault path: toxiproxy in front of the proxies, webhooks and outside services."""

import contextlib
import functools
import itertools
import socket
import ssl
from collections.abc import Collection, Iterator

from reconverge.faults.fault import TO_SERVICE
from reconverge.faults.injector import Injector
from reconverge.history.recorder import Recorder
from reconverge.history.records import ServiceCall
from reconverge.proxies.api import ApiProxy, ProxySettings
from reconverge.proxies.http import ProxyServer
from reconverge.proxies.registry import ImagePaths, RegistryProxy, StandIn
from reconverge.proxies.service import HttpService, ServiceProxy
from reconverge.proxies.suite import SuiteProxy
from reconverge.sandbox import addresses
from reconverge.sandbox.relay import Dial, Relay, dialer
from reconverge.sandbox.sandbox import Sandbox
from reconverge.targets.spec import ServiceSpec
from reconverge.trial.environment.bearers import Bearers
from reconverge.trial.environment.pod_path import PodPath
from reconverge.trial.environment.shared_cluster import SharedCluster
from reconverge.trial.environment.trial_objects import PREFIX, TrialObjects

API_NAMES = (
    *("kubernetes", "kubernetes.default"),
    *("kubernetes.default.svc", "kubernetes.default.svc.cluster.local"),
)
_BURST = 0.1
_HTTPS = 443


class FaultPath:
    suite_url: str
    """Where a user's own suite reaches the API server, once the path is open."""

    def __init__(
        self,
        shared: SharedCluster,
        history: Recorder,
        objects: TrialObjects,
        services: Collection[str],
        to_pods: PodPath,
        *,
        pods: bool,
        on_host: bool,
    ) -> None:
        """`pods` and `on_host` say whether any of the target is a pod, or on this network."""
        self._shared = shared
        self._history = history
        self._objects = objects
        self.to_pods = to_pods
        self._pods = pods
        self._sandbox = shared.cluster.sandbox
        self._taps: list[Relay] = []
        self.bearers = Bearers()
        self._stack = contextlib.ExitStack()
        self.api_port = self._sandbox.free_port()
        self.ca = shared.authority.pem
        self.slots = itertools.count()
        """Numbers for the network namespaces of processes that need their own ports."""
        host = shared.cluster.address if pods else self._sandbox.address
        self.registry = f"{host}:{shared.registry_port}/{objects.namespace}"
        """What {registry} stands for."""
        on_host = on_host and bool(services)
        self._callers = self.sandbox_on("host" if on_host else "private")
        self.service_ports = {
            name: (self._callers.free_port(), self._sandbox.free_port()) for name in services
        }
        """For each, the port that leads through the faults, and the one that does not."""
        self.service_host = self._callers.address if on_host else host

    @contextlib.contextmanager
    def opened(self, injector: Injector, release: str, stand_in: StandIn) -> Iterator[None]:
        """`release` is the folder of the registry that holds the target's images."""
        self._injector = injector
        with self._stack:
            self._open(injector, release, stand_in)
            yield

    def _open(self, injector: Injector, release: str, stand_in: StandIn) -> None:
        shared, sandbox, history = self._shared, self._sandbox, self._history
        cluster = shared.cluster
        self._stack.callback(shared.toxiproxy.clear)
        self._stack.enter_context(self.to_pods.opened(injector))
        settings = ProxySettings(
            upstream=cluster.upstream,
            rival=cluster.client,
            may_write=lambda *identity: cluster.is_ours or self._objects.owns(*identity),
            on_created=self._objects.note,
            webhook_called_since=self.webhook_called_since,
            bearers=self.bearers,
            to_pods=self.to_pods.link,
        )
        api = ApiProxy(
            sandbox, cluster.suspect, history=history, injector=injector, settings=settings
        )
        suite = SuiteProxy(sandbox, cluster.suspect, history=history, settings=settings)
        self._tls = tls = shared.authority.server_context(
            *filter(None, {"127.0.0.1", sandbox.address, cluster.address}), *API_NAMES
        )
        self._serve(api, tls)
        self._serve(suite, tls)
        self.suite_url = f"https://127.0.0.1:{suite.port}"
        if pods := cluster.simulated_pods:
            self._stack.enter_context(
                pods.asking(lambda pod: sandbox.loop.run(injector.takes_pod(pod)))
            )
        where = ImagePaths(
            cluster.registry.start, self._objects.namespace, release, PREFIX, stand_in
        )
        front = RegistryProxy(
            sandbox, cluster.suspect, history=history, injector=injector, paths=where
        )
        self._serve(front, None)
        shared.toxiproxy.carry("api", f"{sandbox.address}:{self.api_port}", api.port)
        shared.toxiproxy.carry("registry", f"{sandbox.address}:{shared.registry_port}", front.port)
        if self._pods:
            self._stack.callback(cluster.publish(sandbox.address, self.api_port))

    def webhook_called_since(self, moment: float) -> bool:
        """`moment` is a time of `time.monotonic`."""
        return any(tap.last_sent >= moment for tap in self._taps)

    def sandbox_on(self, network: str) -> Sandbox:
        """Where to run a process, by its component's `network`."""
        return self._shared.open_sandbox if network == "host" else self._sandbox

    def api_port_in(self, sandbox: Sandbox) -> int:
        """The port on a sandbox's own address that leads to toxiproxy and the API proxy."""
        if sandbox is self._sandbox:
            return self.api_port
        dial = dialer(self._sandbox.new_socket, self._sandbox.address, self.api_port)
        return self._relay(sandbox.listen(), dial).port

    @functools.cached_property
    def api_at_its_usual_port(self) -> str:
        """An address in the isolated sandbox at which port 443 leads to the API proxy."""
        sandbox = self._sandbox
        dial = dialer(sandbox.new_socket, sandbox.address, self.api_port)
        self._relay(sandbox.listen(addresses.API_BY_NAME, _HTTPS), dial)
        return addresses.API_BY_NAME

    def serve_to_the_cluster(self, server: ProxyServer) -> str:
        """Start a server that no fault reaches. Return the URL at which the API server finds it."""
        self._serve(server, self._tls)
        dial = dialer(self._sandbox.new_socket, "127.0.0.1", server.port)
        return f"https://{self._shared.cluster.address}:{self.expose(dial, is_webhook=False)}"

    def expose(self, dial: Dial, *, is_webhook: bool) -> int:
        """Open a port in the cluster that leads to `dial`; for a webhook, through toxiproxy."""
        sandbox, public = self._sandbox, self._sandbox.free_port()
        if is_webhook:
            tap, link = self._relay(sandbox.listen(), dial), sandbox.free_port()
            self._taps.append(tap)
            self._shared.toxiproxy.carry("webhook", f"127.0.0.1:{link}", tap.port)
            dial = functools.partial(self._call_webhook, link)
        self._relay(sandbox.listen(sandbox.address, public), dial)
        self._stack.callback(self._shared.cluster.publish(sandbox.address, public))
        return public

    async def _call_webhook(self, link: int) -> socket.socket:
        """If the link is down, each attempt is a hit, whoever's write it is for."""
        self._injector.passed("webhook", 0, cut=True)
        return await dialer(self._sandbox.new_socket, "127.0.0.1", link)()

    def lead_to_service(self, name: str, spec: ServiceSpec, dial: Dial) -> Relay:
        """Open a service's two addresses. Return the relay that the target's calls go through."""
        sandbox, link = self._sandbox, TO_SERVICE + name
        public, direct = self.service_ports[name]
        self._relay(sandbox.listen("127.0.0.1", direct), dial)
        behind = direct if spec.protocol == "tcp" else self._proxy_for(name, spec, direct)
        ahead = sandbox.free_port()
        self._shared.toxiproxy.carry(link, f"127.0.0.1:{ahead}", behind)

        async def through_the_faults() -> socket.socket:
            self._injector.passed(link, 0, cut=True)
            return await dialer(sandbox.new_socket, "127.0.0.1", ahead)()

        def on_sent() -> None:
            self._injector.passed(link, 0)
            calls = self._history.of(ServiceCall)
            # Over plain TCP, what is sent in one burst counts as one call.
            if spec.protocol == "tcp" and not (
                calls and self._history.now() < calls[-1].t + _BURST
            ):
                self._history.add(ServiceCall(id=self._history.next_id(), service=name))

        front = self._relay(self._callers.listen(self._callers.address, public), through_the_faults)
        front.on_sent = on_sent
        if self._pods:
            self._stack.callback(self._shared.cluster.publish(sandbox.address, public))
        return front

    def _proxy_for(self, name: str, spec: ServiceSpec, port: int) -> int:
        service = HttpService(name, port, spec.protocol == "https", spec.address)
        proxy = ServiceProxy(
            self._sandbox,
            self._history.trouble,
            history=self._history,
            injector=self._injector,
            service=service,
        )
        self._serve(proxy, self._tls if service.is_https else None)
        return proxy.port

    def _relay(self, listener: socket.socket, dial: Dial) -> Relay:
        relay, loop = Relay(listener, dial), self._sandbox.loop
        loop.run(relay.start())
        self._stack.callback(lambda: loop.run(relay.close()))
        return relay

    def _serve(self, server: ProxyServer, tls: ssl.SSLContext | None) -> None:
        self._sandbox.loop.run(server.start(tls))
        self._stack.callback(lambda: self._sandbox.loop.run(server.close()))
