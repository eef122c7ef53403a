"""One trial's fault path: toxiproxy in front of the API proxy, the registry front and webhooks."""

import contextlib

from reconverge.faults.injector import Injector
from reconverge.history.recorder import Recorder
from reconverge.proxies.api import ApiProxy, Surroundings
from reconverge.proxies.registry import RegistryFront, Shelf
from reconverge.tools.relay import Relay
from reconverge.trial.ledger import Ledger
from reconverge.trial.stage import Stage


class FaultPath:
    def __init__(self, stage: Stage, history: Recorder, ledger: Ledger) -> None:
        self._stage = stage
        self._history = history
        self._sandbox = stage.cluster.sandbox
        self._taps: list[Relay] = []
        self._stack = contextlib.ExitStack()
        upstream = stage.cluster.upstream
        self._around = Surroundings(
            upstream.url,
            upstream.tls,
            stage.cluster.client,
            ledger.note,
            self._webhook_called_since,
        )
        self.api_port = self._sandbox.free_port()
        self.registry = f"{stage.registry_address}/{ledger.namespace}"
        """What {registry} stands for."""

    def open(self, injector: Injector, shelf: str) -> None:
        """`shelf` is the folder of the registry that holds the target's images."""
        stage, sandbox, history = self._stage, self._sandbox, self._history
        trouble = stage.cluster.suspect
        api = ApiProxy(sandbox, trouble, history=history, injector=injector, around=self._around)
        where = Shelf(stage.cluster.registry.port, self.registry.partition("/")[2], shelf)
        front = RegistryFront(sandbox, trouble, history=history, injector=injector, shelf=where)
        for server, tls in ((api, stage.authority.server_context(sandbox.address)), (front, None)):
            sandbox.loop.run(server.start(tls))
            self._stack.callback(lambda s=server: sandbox.loop.run(s.close()))  # type: ignore[misc]
        self._stack.callback(stage.toxiproxy.clear)
        stage.toxiproxy.carry("api", f"{sandbox.address}:{self.api_port}", api.port)
        stage.toxiproxy.carry("registry", stage.registry_address, front.port)

    def close(self) -> None:
        self._stack.close()

    def recognise(self, token: str, component: str) -> None:
        self._history.secrets.learn(token)
        self._around.components[token] = component

    def webhook(self, host: str, port: int) -> int:
        """A port on the sandbox's address that leads to a webhook, through toxiproxy."""
        tap = Relay(self._sandbox.listen(), self._sandbox.new_socket, (host, port))
        self._sandbox.loop.run(tap.start())
        self._stack.callback(lambda: self._sandbox.loop.run(tap.close()))
        self._taps.append(tap)
        public = self._sandbox.free_port()
        self._stage.toxiproxy.carry("webhook", f"{self._sandbox.address}:{public}", tap.port)
        return public

    def _webhook_called_since(self, moment: float) -> bool:
        return any(tap.last_sent >= moment for tap in self._taps)
