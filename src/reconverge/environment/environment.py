"""What the parts of one running trial work with."""

import contextlib
import json
import logging
import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from reconverge.base.errors import HarnessError
from reconverge.environment.change_recorder import ChangeRecorder
from reconverge.environment.fault_path import FaultPath
from reconverge.environment.shared_cluster import SharedCluster
from reconverge.environment.trial_objects import TrialObjects
from reconverge.history.logs import LogFolder
from reconverge.history.recorder import Recorder
from reconverge.history.records import IN_SERVICE, Panic
from reconverge.kube.expectation import Awaited, Expectation
from reconverge.kube.kubeconfig import in_namespace
from reconverge.targets import users_things
from reconverge.targets.release import Release
from reconverge.workload.placeholders import fill

_log = logging.getLogger(__name__)


class Environment:
    def __init__(
        self, shared: SharedCluster, release: Release, history: Recorder, *, attach: bool
    ) -> None:
        cluster, namespace = shared.cluster, history.header.namespace
        components = release.target.spec.components.values()
        pods = any(release.is_pod(each, go_too=cluster.runs_go_as_pods) for each in components)
        self.shared = shared
        self.cluster = cluster
        self.release = release
        self.history = history
        self.attach = attach
        """Whether the user starts the first component."""
        self.objects = TrialObjects(shared, namespace)
        self.changes = ChangeRecorder(cluster.observer, history, self.objects.touched)
        on_host = attach or any(each.network == "host" for each in components)
        services = release.target.spec.services
        self.path = FaultPath(shared, history, self.objects, services, pods=pods, on_host=on_host)
        self.scratch = shared.scratch(namespace)
        """A private folder for keys, and for logs until their secrets have been taken out."""
        self.values = release.values | {
            "namespace": namespace,
            "kubeconfig": str(
                in_namespace(cluster.kubeconfig, namespace, self.scratch / "kubeconfig")
            ),
            "registry": self.path.registry,
            "port": str(cluster.sandbox.free_port()),
        }
        """What each placeholder stands for."""
        ports = self.path.service_ports.items()
        self.values |= {f"service:{n}": f"{self.path.service_host}:{p}" for n, (p, _) in ports}
        self._direct = {f"service:{name}": f"127.0.0.1:{port}" for name, (_, port) in ports}
        self.ports = {
            str(shared.registry_port): "the registry",
            str(self.path.api_port): "the API server",
            self.values["port"]: "the target",
            **{str(port): f"the service {name}" for name, pair in ports for port in pair},
        }
        """What listens on each port that was chosen for this trial."""
        history.secrets.given_out = {namespace: "{namespace}"}
        history.secrets.given_out |= {f":{port}": ":{port}" for port in self.ports}
        for credential in json.loads(cluster.kubeconfig.read_bytes())["users"][0]["user"].values():
            history.secrets.learn(str(credential))
        self.logs = LogFolder(self.scratch)
        self._panics: set[tuple[str, datetime, str]] = set()

    @contextlib.contextmanager
    def opened(self, folder: Path) -> Iterator[None]:
        """On leaving, save the logs in `folder`. A failed clean-up only retires the cluster."""
        with contextlib.ExitStack() as undo:
            undo.callback(shutil.rmtree, self.scratch, ignore_errors=True)
            undo.callback(self._save_logs, folder)
            undo.enter_context(self.cluster.reporting_failure_to(self.history.trouble))
            try:
                yield
            except (HarnessError, OSError) as error:
                _log.exception("the clean-up failed, so the cluster is not used again")
                self.cluster.note_leftovers(error)

    @property
    def values_without_faults(self) -> dict[str, str]:
        """For the user's own commands, whose calls to a service no fault touches."""
        return self.values | self._direct

    def switch_to(self, release: Release) -> None:
        """For an upgrade. The next trial gets its CRDs afresh, whichever release it has."""
        self.release = release
        self.values |= release.values
        self.shared.objects.forget_release()

    def resolve(self, awaited: Awaited) -> Expectation:
        filled = awaited.model_copy(update=fill(dict(awaited), self.values))
        kind, _, name = filled.wait.partition("/")
        if kind in self.release.target.spec.services:
            return Expectation(kind + IN_SERVICE, filled.condition, name=name)
        return filled.resolve(self.cluster.observer.resources, self.objects.namespace)

    def resolve_and_record(self, awaited: Awaited) -> Expectation:
        """Also have the history hold the objects that it is about, even if they never change."""
        expectation = self.resolve(awaited)
        self.changes.include(expectation)
        return expectation

    def holds(self, expectation: Expectation) -> bool:
        objects = self.cluster.observer.objects(expectation.resource)
        return expectation.holds([obj for obj in objects if expectation.concerns(obj)])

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

    def note_panics(self) -> None:
        """Add those in the target's logs that are not on record yet."""
        zero, known = datetime.fromisoformat(self.history.header.started), self._panics
        for component, moment, line in self.logs.panics():
            if (component, moment, line) not in known:
                known.add((component, moment, line))
                happened = (moment - zero).total_seconds()
                self.history.note(Panic(component=component, happened=happened, message=line))

    def _save_logs(self, folder: Path) -> None:
        self.logs.stop()
        self.shared.secrets.learn_from(self.history.secrets)
        with contextlib.suppress(OSError):
            self.logs.save(folder, self.history.secrets)
            self.note_panics()
