"""A pod's status, in the words of a kubelet. A pod that runs here looks as kwok's stage has it."""

import copy
from collections.abc import Iterator
from datetime import UTC, datetime

from reconverge.kube.resources import Object

# The minor releases of Kubernetes from which a kubelet reports these.
_DISRUPTIONS, _LAST_PHASES, _SANDBOXES, _SANDBOX_REASONS = 26, 27, 29, 37
_KILLED, _TERMINATED, _LOST = 137, 143, 255
_SHUT_DOWN = "Pod was terminated in response to imminent node shutdown."
_LOW_ON_MEMORY = (
    "The node was low on resource: memory. Threshold quantity: 100Mi, available: 64Mi. "
)


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class StatusDraft:
    """Each method changes `status`, which begins as a copy of the pod's."""

    def __init__(self, pod: Object, minor_release: int) -> None:
        self.status: Object = copy.deepcopy(pod["status"])
        self.pod = pod
        self._spec = pod["spec"]
        self._release = minor_release
        self._now = timestamp()

    def accept(self, host: str, address: str) -> None:
        """The pod has its network, and no container yet. A node of the user's has no `host`."""
        self.status["startTime"] = self._now
        if host:
            self.status |= {"hostIP": host, "hostIPs": [{"ip": host}]}
        self._give_address(address)
        inits = self._spec.get("initContainers", ())
        waiting = {"waiting": {"reason": "PodInitializing" if inits else "ContainerCreating"}}
        for key, containers in (("initContainer", inits), ("container", self._spec["containers"])):
            if containers:
                self.status[f"{key}Statuses"] = [
                    {"name": container["name"], "image": container.get("image", "")}
                    | {"restartCount": 0, "ready": False, "started": False, "state": waiting}
                    for container in containers
                ]
        self._set_sandbox(exists=True)
        if inits:
            said = f"containers with incomplete status: [{' '.join(c['name'] for c in inits)}]"
            self._set("Initialized", "False", "ContainersNotInitialized", said)
        else:
            self._set("Initialized", "True")
        self._derive_readiness()

    def run(self, *, ready: bool) -> None:
        self.status["phase"] = "Running"
        lasting = {container["name"] for container in self._lasting()}
        for container in self._containers():
            if container["name"] in lasting:
                container |= {"ready": ready, "started": True}
                if "running" not in container["state"]:
                    container["state"] = {"running": {"startedAt": self._now}}
            elif "terminated" not in container["state"]:
                container |= {"ready": True, "state": self._exit(container, 0)}
        self._set("Initialized", "True")
        self._derive_readiness()

    def follow_gates(self) -> None:
        """Ready follows the readiness gates, which others write."""
        if self._condition("ContainersReady").get("status") != "True":
            return
        closed = []
        for gate in (gate["conditionType"] for gate in self._spec.get("readinessGates", ())):
            if not (found := self._condition(gate)):
                closed.append(
                    f'corresponding condition of pod readiness gate "{gate}" does not exist.'
                )
            elif (status := found.get("status")) != "True":
                closed.append(
                    f'the status of pod readiness gate "{gate}" is not "True", but {status}'
                )
        if closed:
            self._set("Ready", "False", "ReadinessGatesNotReady", ", ".join(closed))
        else:
            self._set("Ready", "True")

    def stop(self) -> None:
        """It was deleted. A server exits cleanly on SIGTERM, and a task is cut short."""
        is_a_server = self._spec["restartPolicy"] == "Always"
        if is_a_server and self._release < _LAST_PHASES:
            self._end_containers(0)
            self._derive_readiness()
        else:
            self._end(0 if is_a_server and self.status["phase"] == "Running" else _TERMINATED)

    def evict(self) -> None:
        self._end(_KILLED)
        self._blame_the_kubelet("Evicted", _LOW_ON_MEMORY)

    def shut_down(self, *, cleanly: bool) -> None:
        self._end(0 if cleanly else _KILLED)
        self._blame_the_kubelet("Terminated", _SHUT_DOWN)

    def crash(self) -> None:
        """Its first container has run out of memory, and has again after its first restart."""
        self.run(ready=True)
        container, meta = self.status["containerStatuses"][0], self.pod["metadata"]
        whose = f"container={container['name']} pod={meta['name']}_{meta['namespace']}"
        said = f"back-off 10s restarting failed {whose}({meta['uid']})"
        container["lastState"] = self._exit(container, _KILLED, "OOMKilled")
        container["state"] = {"waiting": {"reason": "CrashLoopBackOff", "message": said}}
        container["restartCount"] += 1
        container |= {"ready": False, "started": False}
        self._derive_readiness()

    def restart(self) -> None:
        """After `crash`."""
        self.status["containerStatuses"][0]["restartCount"] += 1
        self.run(ready=True)

    def reboot(self, address: str) -> None:
        """Its containers were lost with the node's power, and so was its network."""
        if self.status["phase"] != "Running":
            return
        if self._spec["restartPolicy"] == "Never":
            self._end(_LOST)
            return
        for container in self._lasting():
            container["lastState"] = self._exit(container, _LOST)
            container["state"] = {"running": {"startedAt": self._now}}
        for container in self._containers():
            container["restartCount"] += 1
        self._give_address(address)
        self.run(ready=True)

    def mark_unreachable(self) -> None:
        """As the node lifecycle controller does. It touches nothing else."""
        if self._condition("Ready").get("status") == "True":
            self._set("Ready", "False")

    def mark_orphaned(self) -> None:
        """As the garbage collector for pods does, just before it deletes one."""
        if self._release >= _DISRUPTIONS:
            self.status["phase"] = "Failed"
        self.mark_disrupted("DeletionByPodGC", "PodGC: node no longer exists")

    def _blame_the_kubelet(self, reason: str, message: str) -> None:
        self.status |= {"reason": reason, "message": message}
        self.mark_disrupted("TerminationByKubelet", message)

    def mark_disrupted(self, reason: str, message: str) -> None:
        if self._release >= _DISRUPTIONS:
            self._set("DisruptionTarget", "True", reason, message)

    def _end(self, code: int) -> None:
        self._end_containers(code)
        self.status["phase"] = "Failed" if code else "Succeeded"
        self._set_sandbox(exists=False)
        if not code:
            self._set("Initialized", "True", "PodCompleted")
        for kind in ("Ready", "ContainersReady"):
            self._set(kind, "False", "PodFailed" if code else "PodCompleted")

    def _end_containers(self, code: int) -> None:
        for container in self._containers():
            if "terminated" not in container["state"]:
                container |= {"ready": False, "started": False}
                container["state"] = self._exit(container, code)

    def _exit(self, container: Object, code: int, reason: str = "") -> Object:
        began = container["state"].get("running", {}).get("startedAt", self._now)
        usual = {0: "Completed", _LOST: "Unknown"}.get(code, "Error")
        how = {"exitCode": code, "reason": reason or usual}
        return {"terminated": how | {"startedAt": began, "finishedAt": self._now}}

    def _give_address(self, address: str) -> None:
        if self._spec.get("hostNetwork"):
            address = self.status.get("hostIP", address)
        self.status |= {"podIP": address, "podIPs": [{"ip": address}]}

    def _containers(self) -> list[Object]:
        status = self.status
        return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]

    def _lasting(self) -> Iterator[Object]:
        """The statuses of the sidecars and of the main containers."""
        inits = self._spec.get("initContainers", ())
        brief = {init["name"] for init in inits if init.get("restartPolicy") != "Always"}
        return (container for container in self._containers() if container["name"] not in brief)

    def _derive_readiness(self) -> None:
        if unready := [
            container["name"] for container in self._lasting() if not container["ready"]
        ]:
            said = f"containers with unready status: [{' '.join(unready)}]"
            for kind in ("Ready", "ContainersReady"):
                self._set(kind, "False", "ContainersNotReady", said)
        else:
            self._set("ContainersReady", "True")
            self.follow_gates()

    def _set_sandbox(self, *, exists: bool) -> None:
        kind = "PodReadyToStartContainers"
        if self._release >= _SANDBOX_REASONS and not exists:
            self._set(kind, "False", "PodSandboxNotReady", "pod sandbox is not ready")
        elif self._release >= _SANDBOXES:
            self._set(kind, str(exists))

    def _condition(self, kind: str) -> Object:
        found = (entry for entry in self.status.get("conditions", ()) if entry["type"] == kind)
        return next(found, {})

    def _set(self, kind: str, status: str, reason: str = "", message: str = "") -> None:
        if not (condition := self._condition(kind)):
            self.status.setdefault("conditions", []).append(condition)
        if condition.get("status") != status:
            condition |= {"type": kind, "status": status, "lastTransitionTime": self._now}
        for key, text in (("reason", reason), ("message", message)):
            if text:
                condition[key] = text
            else:
                condition.pop(key, None)
