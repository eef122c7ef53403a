"""A cluster that serves one trial after another, with what those trials share."""

import contextlib
import functools
from pathlib import Path

from reconverge.base.errors import HarnessError
from reconverge.base.files import write_whole
from reconverge.clusters.cluster import Cluster
from reconverge.history.secrets import Secrets
from reconverge.kube.certificates import Authority
from reconverge.proxies.toxiproxy import Toxiproxy
from reconverge.sandbox.sandbox import Sandbox
from reconverge.trial.environment.shared_objects import SharedObjects


class SharedCluster:
    def __init__(self, cluster: Cluster, logs: Path) -> None:
        self.cluster = cluster
        self._stack = contextlib.ExitStack()
        self.secrets = Secrets()
        """Those of all its trials. A kubelet, for one, logs a container's environment."""
        self.pod_port: int | None = None
        """Where a process's calls to pods are led. None until that is set up, 0 if it failed."""
        self._stack.callback(self._scrub_logs, logs)
        self._stack.callback(cluster.close)
        cluster.start(logs)
        try:
            sandbox = cluster.sandbox
            self.toxiproxy = Toxiproxy(sandbox, cluster.died)
            self.authority = Authority()
            self.objects = SharedObjects(cluster)
            self.registry_port = sandbox.free_port()
            if cluster.is_ours:
                cluster.publish(sandbox.address, self.registry_port)
                for host in {sandbox.address, cluster.address}:
                    cluster.trust_registry(f"{host}:{self.registry_port}")
                cluster.trust_registry(
                    f"{cluster.address}:{self.registry_port}", for_every_image=True
                )
        except BaseException:
            cluster.close()
            raise

    @functools.cached_property
    def open_sandbox(self) -> Sandbox:
        """A second sandbox, for the processes that need the machine's network."""
        sandbox = Sandbox(self.cluster.fail, node=False, logs=self.cluster.logs, isolate=False)
        self._stack.callback(sandbox.close)
        return sandbox

    def scratch(self, name: str) -> Path:
        """A private folder that goes with the cluster, for keys and raw logs."""
        folder = self.cluster.sandbox.folder / "trials" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _scrub_logs(self, folder: Path) -> None:
        for log in folder.glob("*.log"):
            with contextlib.suppress(OSError):
                text = log.read_text(encoding="utf-8", errors="replace")
                if (clean := self.secrets.scrub(text)) != text:
                    write_whole(log, clean)

    def close(self) -> None:
        cluster = self.cluster
        try:
            if cluster.outlives_the_run and not (cluster.failure and cluster.is_ours):
                self.objects.remove_all()
        except HarnessError as error:
            cluster.note_leftovers(error)
        finally:
            self._stack.close()
