"""What a target's programs are given in one trial: placeholders, variables and a private folder."""

import json
import threading
from pathlib import Path

from reconverge.base.files import write_whole
from reconverge.clusters import dns
from reconverge.history.secrets import Secrets
from reconverge.kube.kubeconfig import in_namespace
from reconverge.targets import users_things
from reconverge.targets.release import Release
from reconverge.trial.environment.fault_path import FaultPath
from reconverge.trial.environment.shared_cluster import SharedCluster


class Workspace:
    def __init__(
        self, shared: SharedCluster, release: Release, path: FaultPath, namespace: str
    ) -> None:
        self.release = release
        """The release that is running. An upgrade replaces it."""
        self.namespace = namespace
        self.scratch = shared.scratch(namespace)
        """A private folder for keys, and for logs until their secrets have been taken out."""
        self.counters = self.scratch / "counters"
        """Where the target's processes keep their coverage counters."""
        self.kubeconfig = in_namespace(
            shared.cluster.kubeconfig, namespace, self.scratch / "kubeconfig"
        )
        """For the user's steps and services, which no fault touches."""
        self.values = release.values | {
            "namespace": namespace,
            "kubeconfig": str(self.kubeconfig),
            "registry": path.registry,
            "port": str(shared.cluster.sandbox.free_port()),
        }
        """What each placeholder stands for."""
        self.ports = {
            str(shared.registry_port): "the registry",
            str(path.api_port): "the API server",
            self.values["port"]: "the target",
        }
        """What listens on each port that was chosen for this trial."""
        self._direct: dict[str, str] = {}
        for name, (faulty_port, direct_port) in path.service_ports.items():
            self.values[f"service:{name}"] = f"{path.service_host}:{faulty_port}"
            self._direct[f"service:{name}"] = f"127.0.0.1:{direct_port}"
            self.ports[str(faulty_port)] = self.ports[str(direct_port)] = f"the service {name}"
        self._shared = shared
        self._writing = threading.Lock()

    def resolver(self, namespace: str = "") -> dict[str, Path]:
        """For a program's `folders`: with this file, it looks names up as a pod there would."""
        file = self.scratch / f"{namespace or self.namespace}.resolv.conf"
        # A second thread must not replace it while the first one's program is mounting it.
        with self._writing:
            if not file.exists():
                write_whole(file, dns.resolver(namespace or self.namespace))
        return {"/etc/resolv.conf": file}

    @property
    def values_without_faults(self) -> dict[str, str]:
        """For the user's own commands, whose calls to a service no fault touches."""
        return self.values | self._direct

    def declare_to(self, secrets: Secrets) -> None:
        """Say which values the harness chose, and which credentials are to be hidden."""
        secrets.given_out = {self.namespace: "{namespace}"}
        secrets.given_out |= {f":{port}": ":{port}" for port in self.ports}
        config = json.loads(self._shared.cluster.kubeconfig.read_bytes())
        for credential in config["users"][0]["user"].values():
            secrets.learn(str(credential))

    def switch_to(self, release: Release) -> None:
        """For an upgrade. The next trial gets its CRDs afresh, whichever release it has."""
        self.release = release
        self.values |= release.values
        self._shared.objects.forget_release()

    def variables(self, kubeconfig: Path, owner: str) -> dict[str, str]:
        """A short environment, as in a pod. The programs of one `owner` share a new home."""
        home = self.scratch / "homes" / owner
        home.mkdir(parents=True, exist_ok=True)
        fresh = {"HOME": str(home), "LANG": "C.UTF-8"}
        ours = {"PATH": self.release.search_path, "KUBECONFIG": str(kubeconfig)}
        return fresh | users_things.passed(self.release.target) | ours

    @property
    def hidden(self) -> list[Path]:
        """The user's credential files, which none of the target's programs is to see."""
        target = self.release.target
        needed = [target.folder, self.scratch, *self.release.own_folders]
        return users_things.credential_files(target, needed)
