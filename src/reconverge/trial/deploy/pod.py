"""A component as a pod, from its own manifests where it has them."""

import contextlib
import copy
import socket
from concurrent.futures import ThreadPoolExecutor

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.clusters.cluster import Cluster
from reconverge.history.recorder import Recorder
from reconverge.history.records import Change, Record, Signal
from reconverge.kube import conditions
from reconverge.kube.pods import node_of, running_containers
from reconverge.kube.resources import PODS, Object, ref_of
from reconverge.trial.deploy import pod_logs, pod_spec
from reconverge.trial.deploy.accounts import Accounts
from reconverge.trial.deploy.component import ReplicaSpec, RunningComponent
from reconverge.trial.deploy.images import Images
from reconverge.trial.deploy.leader_locks import LeaderLocks
from reconverge.trial.environment.fault_path import FaultPath
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace
from reconverge.workload.placeholders import fill

_READY = conditions.parse("condition=Ready")
NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")


class AsPod(RunningComponent):
    is_pod = True

    def __init__(
        self,
        wanted: ReplicaSpec,
        history: Recorder,
        workspace: Workspace,
        locks: LeaderLocks,
        *,
        cluster: Cluster,
        objects: TrialObjects,
        path: FaultPath,
        accounts: Accounts,
        images: Images,
    ) -> None:
        super().__init__(wanted, history, workspace, locks)
        self._cluster = cluster
        self._objects = objects
        self._path = path
        self._accounts = accounts
        self._images = images
        self._stopped = False
        self._since = self._history.now()
        self._started: set[str] = set()
        self._ended: set[str] = set()
        self._reports = ThreadPoolExecutor(1)
        """Keeps exits and starts in their order, outside the history's lock."""

    @property
    def namespace(self) -> str:
        return self.deployment.namespace if self.deployment else self._objects.namespace

    def start(self) -> None:
        if self.deployment:
            workload = copy.deepcopy(self.deployment.manifest)
        else:
            workload = pod_spec.plain_deployment(self.name, self._accounts.cluster_admin())
        self._fill_in(workload)
        if self.spec.replicas > 1:
            pod_spec.as_one_replica(workload, self.instance)
        if self._cluster.needs.workers:
            pod_spec.keep_off_the_workers(workload)
        self._probed = any("readinessProbe" in c for c in pod_spec.containers(workload))
        self._workload = (
            self._cluster.observer.resources.of(workload),
            workload["metadata"]["name"],
        )
        self._path.bearers.recognise_pods(
            self.namespace, workload["metadata"]["name"], self.replica
        )
        self._objects.touched.add(self.namespace)
        self._history.listen(self._follow)
        self._objects.apply(
            pod_spec.behind_proxy(
                workload,
                component=self.label,
                namespace=self.namespace,
                host=self._cluster.address,
                port=self._path.api_port,
                ca=self._path.ca,
            )
        )

    def stop(self) -> None:
        """Hand its pods to the trial's clean-up, which deletes them with no grace period."""
        self._stopped = True
        observer, objects = (self._cluster.observer, self._objects)
        for kind in ("replicasets.apps", PODS.key):
            for obj in filter(self._is_mine, observer.objects(kind)):
                objects.note(observer.resources.named(kind), *ref_of(obj))

    def _make_way(self) -> None:
        self.stop()
        cluster, (resource, name) = self._cluster, self._workload
        with contextlib.suppress(HarnessError):
            self.send("SIGKILL")
        cluster.client.remove(resource, self.namespace, name)
        for kind in map(cluster.observer.resources.named, ("replicasets.apps", PODS.key)):
            for obj in filter(self._is_mine, cluster.observer.objects(kind.key)):
                cluster.client.remove(kind, *ref_of(obj))
        cluster.observer.wait(lambda: not self._pods(), f"the old pods of {self.label} to go")

    def send(self, signal: Signal) -> None:
        running = [
            (node_of(pod), identity)
            for pod in self._pods()
            for name, identity in running_containers(pod).items()
            if name == pod["spec"]["containers"][0]["name"]
        ]
        # A frozen one may have failed its liveness probe, and been killed.
        if not running and signal != "SIGCONT":
            raise HarnessError(f"{self.label} has no running container to send {signal} to.")
        for node, container in running:
            self._cluster.signal_container(node, container, signal)

    def log_tail(self) -> str:
        states = (
            f"{status['name']}: {waiting.get('reason')} {waiting.get('message', '')}"
            for pod in self._pods()
            for status in _statuses(pod)
            if (waiting := status["state"].get("waiting"))
        )
        for pod in self._pods():
            pod_logs.save(self._cluster.client, pod, self.log)
        return "".join(f" {state.strip()}." for state in states) + super().log_tail()

    async def dial(self, port: int) -> socket.socket:
        for pod in filter(_READY, self._pods()):
            return await self._cluster.dial_pod(pod["status"]["podIP"], port)
        raise ConnectionRefusedError

    def passes_probe(self) -> bool | None:
        pods = self._pods()
        self._raise_if_it_cannot_start(pods)
        if not pods or not all(map(_READY, pods)):
            return False
        return True if self._probed else None

    def _fill_in(self, workload: Object) -> None:
        spec = self.spec
        values = self._workspace.values | {"kubeconfig": pod_spec.KUBECONFIG}
        main, *others = pod_spec.containers(workload)
        if spec.command:
            program, *arguments = fill(spec.command, values)
            main["command"] = [program]
            main["args"] = arguments or (self.deployment and self.deployment.arguments)
        main["args"] = [
            *(main.get("args") or ()),
            *fill(self._workspace.release.arguments(self.name), values),
        ]
        trust = self.trusting_our_ca(f"{pod_spec.ACCOUNT_FOLDER}/ca.crt")
        pod_spec.set_env(main, trust | fill(spec.env, values))
        if spec.command and not spec.image:
            added = self.naming_its_lines(self._cluster.address, self._path.api_port)
            pod_spec.set_env(main, added)
            self._images.use_program(main, spec.command[0])
        else:
            self._images.use(main, fill(spec.image, values) or main["image"])
        for container in others:
            self._images.use(container, container["image"])

    def _raise_if_it_cannot_start(self, pods: list[Object]) -> None:
        for status in (status for pod in pods for status in _statuses(pod)):
            waiting = status["state"].get("waiting", {})
            if waiting.get("reason") in NO_IMAGE:
                raise BadInputError(
                    f"{self.name}: the image {status['image']} cannot be pulled: "
                    f"{waiting.get('message')}. Correct its name, or give the pod a pull secret."
                )
        resource, name = self._workload
        workload = self._cluster.observer.get(resource.key, name, self.namespace) or {}
        if refusal := conditions.message_of("condition=ReplicaFailure", workload):
            raise HarnessError(f"{self.name}: its pod could not be created: {refusal}")

    def _is_mine(self, obj: Object) -> bool:
        meta = obj["metadata"]
        label = (meta.get("labels") or {}).get(pod_spec.LABEL)
        return (meta.get("namespace"), label) == (self.namespace, self.label)

    def _pods(self) -> list[Object]:
        return list(filter(self._is_mine, self._cluster.observer.objects(PODS.key)))

    def _follow(self, record: Record) -> None:
        """Turn what the kubelet reports into starts and exits. It is called under a lock."""
        if not (isinstance(record, Change) and record.resource == PODS.key):
            return
        if record.t < self._since:
            return  # It is about the pods of the version before an upgrade.
        if self._stopped or record.event == "DELETED" or not self._is_mine(record.object):
            return
        for status in record.object["status"].get("containerStatuses", ()):
            for state in (status.get("lastState", {}), status["state"]):
                ended = state.get("terminated")
                if ended and ended.get("containerID") not in self._ended:
                    self._ended.add(ended.get("containerID"))
                    self._reports.submit(self._on_exit, ended["exitCode"])
            if "running" in status["state"] and status["containerID"] not in self._started:
                self._started.add(status["containerID"])
                self._reports.submit(self._history.add, self.event("started"))

    def _on_exit(self, code: int) -> None:
        self._exited(code, lambda: f"{self.name} exited with {code}.{self.log_tail()}")


def _statuses(pod: Object) -> list[Object]:
    status = pod["status"]
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
