"""A cluster that serves one trial after another, with what those trials share."""

import contextlib
from pathlib import Path

from reconverge.base.errors import HarnessError
from reconverge.clusters.cluster import Cluster
from reconverge.proxies.toxiproxy import Toxiproxy
from reconverge.tools.certificates import Authority
from reconverge.trial.scenery import Scenery


class Stage:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.soiled = False
        """Whether a trial left something behind that could sway the next one."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(cluster)
            self.toxiproxy = Toxiproxy(cluster.sandbox, cluster.died)
            self.authority = Authority()
            self.scenery = Scenery(cluster)
            self.registry_address = f"{cluster.sandbox.address}:{cluster.sandbox.free_port()}"
            cluster.trust_registry(self.registry_address)
            self._stack = stack.pop_all()

    @property
    def sound(self) -> bool:
        return not self.soiled and not self.cluster.failure

    def scratch(self, name: str) -> Path:
        """A private folder that goes with the cluster, for keys and raw logs."""
        folder = self.cluster.sandbox.folder / "trials" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def close(self) -> None:
        with self._stack, contextlib.suppress(HarnessError):
            if self.cluster.outlives_the_run:
                self.scenery.strike()
