"""A component as a pod, from its own manifests where it has them."""

import contextlib
import copy
import socket
from concurrent.futures import ThreadPoolExecutor

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.deploy import accounts, images, pod_logs, pod_spec
from reconverge.deploy.component import RunningComponent
from reconverge.history.records import Change, Record, Signal
from reconverge.kube import conditions
from reconverge.kube.resources import PODS, Object, ref_of
from reconverge.workload.placeholders import fill

_READY = conditions.parse("condition=Ready")
_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")


class AsPod(RunningComponent):
    is_pod = True

    def prepare(self) -> None:
        self._stopped = False
        self._since = self._env.history.now()
        self._started: set[str] = set()
        self._ended: set[str] = set()
        self._reports = ThreadPoolExecutor(1)
        """Keeps exits and starts in their order, outside the history's lock."""

    @property
    def namespace(self) -> str:
        return self.deployment.namespace if self.deployment else self._env.objects.namespace

    def start(self) -> None:
        env = self._env
        if self.deployment:
            workload = copy.deepcopy(self.deployment.manifest)
        else:
            workload = pod_spec.plain_deployment(self.name, accounts.cluster_admin(env.objects))
        self._fill_in(workload)
        if self.spec.replicas > 1:
            pod_spec.as_one_replica(workload, self.instance)
        self._probed = any("readinessProbe" in c for c in pod_spec.containers(workload))
        self._workload = (env.cluster.observer.resources.of(workload), workload["metadata"]["name"])
        self._env.path.recognise_pods(self.namespace, workload["metadata"]["name"], self.replica)
        env.objects.touched.add(self.namespace)
        env.history.listen(self._follow)
        env.objects.apply(
            pod_spec.behind_proxy(
                workload,
                component=self.label,
                namespace=self.namespace,
                host=env.cluster.address,
                port=self._env.path.api_port,
                ca=self._env.path.ca,
            )
        )

    def stop(self) -> None:
        """Hand its pods to the trial's clean-up, which deletes them with no grace period."""
        self._stopped = True
        observer, objects = (self._env.cluster.observer, self._env.objects)
        for kind in ("replicasets.apps", PODS.key):
            for obj in filter(self._is_mine, observer.objects(kind)):
                objects.note(observer.resources.named(kind), *ref_of(obj))

    def make_way(self) -> None:
        self.stop()
        cluster, (resource, name) = self._env.cluster, self._workload
        with contextlib.suppress(HarnessError):
            self.send("SIGKILL")
        cluster.client.remove(resource, self.namespace, name)
        for kind in map(cluster.observer.resources.named, ("replicasets.apps", PODS.key)):
            for obj in filter(self._is_mine, cluster.observer.objects(kind.key)):
                cluster.client.remove(kind, *ref_of(obj))
        cluster.observer.wait(lambda: not self._pods(), f"the old pods of {self.label} to go")

    def send(self, signal: Signal) -> None:
        running = [
            status["containerID"].rpartition("/")[2]
            for pod in self._pods()
            for status in _statuses(pod)
            if status["name"] == pod["spec"]["containers"][0]["name"]
            and "running" in status["state"]
        ]
        # A frozen one may have failed its liveness probe, and been killed.
        if not running and signal != "SIGCONT":
            raise HarnessError(f"{self.label} has no running container to send {signal} to.")
        for container in running:
            self._env.cluster.signal_container(container, signal)

    def log_tail(self) -> str:
        states = (
            f"{status['name']}: {waiting.get('reason')} {waiting.get('message', '')}"
            for pod in self._pods()
            for status in _statuses(pod)
            if (waiting := status["state"].get("waiting"))
        )
        for pod in self._pods():
            pod_logs.save(self._env.cluster.client, pod, self.log)
        return "".join(f" {state.strip()}." for state in states) + super().log_tail()

    async def dial(self, port: int) -> socket.socket:
        for pod in filter(_READY, self._pods()):
            return await self._env.cluster.dial_pod(pod["status"]["podIP"], port)
        raise ConnectionRefusedError

    def passes_probe(self) -> bool | None:
        pods = self._pods()
        self._raise_if_it_cannot_start(pods)
        if not pods or not all(map(_READY, pods)):
            return False
        return True if self._probed else None

    def _fill_in(self, workload: Object) -> None:
        env, spec = self._env, self.spec
        values = env.values | {"kubeconfig": pod_spec.KUBECONFIG}
        main, *others = pod_spec.containers(workload)
        if spec.command:
            program, *arguments = fill(spec.command, values)
            main["command"] = [program]
            main["args"] = arguments or (self.deployment and self.deployment.arguments)
        main["args"] = [*(main.get("args") or ()), *fill(env.release.arguments(self.name), values)]
        trust = self.trusting_our_ca(f"{pod_spec.ACCOUNT_FOLDER}/ca.crt")
        pod_spec.set_env(main, trust | fill(spec.env, values))
        if spec.command and not spec.image:
            images.use_program(env, main, spec.command[0])
        else:
            images.use(env, main, fill(spec.image, values) or main["image"])
        for container in others:
            images.use(env, container, container["image"])

    def _raise_if_it_cannot_start(self, pods: list[Object]) -> None:
        for status in (status for pod in pods for status in _statuses(pod)):
            waiting = status["state"].get("waiting", {})
            if waiting.get("reason") in _NO_IMAGE:
                raise BadInputError(
                    f"{self.name}: the image {status['image']} cannot be pulled: "
                    f"{waiting.get('message')}. Correct its name, or give the pod a pull secret."
                )
        resource, name = self._workload
        workload = self._env.cluster.observer.get(resource.key, name, self.namespace) or {}
        if refusal := conditions.message_of("condition=ReplicaFailure", workload):
            raise HarnessError(f"{self.name}: its pod could not be created: {refusal}")

    def _is_mine(self, obj: Object) -> bool:
        meta = obj["metadata"]
        label = (meta.get("labels") or {}).get(pod_spec.LABEL)
        return (meta.get("namespace"), label) == (self.namespace, self.label)

    def _pods(self) -> list[Object]:
        return list(filter(self._is_mine, self._env.cluster.observer.objects(PODS.key)))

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
                self._reports.submit(self._env.history.add, self.event("started"))

    def _on_exit(self, code: int) -> None:
        self._exited(code, lambda: f"{self.name} exited with {code}.{self.log_tail()}")


def _statuses(pod: Object) -> list[Object]:
    status = pod["status"]
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
