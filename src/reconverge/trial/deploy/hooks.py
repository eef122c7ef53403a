"""Run a chart's hooks by Helm's rules: one at a time, by weight, each with its delete policies."""

import copy
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass

from reconverge.base.errors import BadInputError, HarnessError, log_tail
from reconverge.base.files import shown
from reconverge.base.settings import scaled
from reconverge.clusters.cluster import SCHEDULER, Cluster
from reconverge.history.recorder import Recorder
from reconverge.history.records import Change, HookNotRun
from reconverge.kube import conditions
from reconverge.kube.client import RefusedError, absent_is_fine
from reconverge.kube.resources import CRDS, NAMESPACES, NODES, PODS, Object, ref_of
from reconverge.targets.helm import Rendered
from reconverge.targets.sources import INSTALL_HOOKS
from reconverge.trial.deploy import pod_logs
from reconverge.trial.deploy.images import Images
from reconverge.trial.deploy.pod import NO_IMAGE
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace

Waiting = Iterator[str]
"""Work that never blocks for long. Each time that it has to wait, it yields what for."""

# Helm's own default.
_PATIENCE = 300.0
_POLL = 0.05
_RUNNING = {("batch/v1", "Job"), ("v1", "Pod")}
_COMPLETE = conditions.parse("condition=Complete")
_FAILED = conditions.parse("condition=Failed")


class _CannotRunError(Exception):
    """A hook's pod cannot run on this cluster. The message says why."""


@dataclass
class Hooks:
    history: Recorder
    cluster: Cluster
    workspace: Workspace
    objects: TrialObjects
    images: Images

    def finish(self, work: Waiting) -> None:
        for _ in work:
            self.history.pause(_POLL)

    def running(
        self, event: str, hooks: Sequence[Rendered], adapt: Callable[[Object], Object]
    ) -> Waiting:
        """Run those of one event. Raises HarnessError if one fails, or takes too long."""
        due = [hook for hook in hooks if event in hook.events]
        due.sort(key=lambda hook: (hook.weight, hook.manifest["metadata"].get("name", "")))
        spent: list[Object] = []
        for hook in due:
            meta = hook.manifest["metadata"]
            title = f"the {event} hook {hook.manifest['kind']} "
            title += meta.get("name") or meta["generateName"]
            try:
                yield from self._in_time(title, self._run(hook, adapt(hook.manifest), title, spent))
            except _CannotRunError as error:
                self._leave_out(hook, title, str(error))
        for stored in reversed(spent):
            yield from self._in_time(f"the {event} hooks", self._delete(stored))

    def _in_time(self, title: str, work: Waiting) -> Waiting:
        deadline = self.history.now() + scaled(_PATIENCE)
        for lack in work:
            if self.history.now() > deadline:
                raise HarnessError(f"{title} did not end in {scaled(_PATIENCE):.0f} s: {lack}.")
            yield lack

    def _leave_out(self, hook: Rendered, title: str, reason: str) -> None:
        """The baselines show whether a target works without a hook, but only for an install's."""
        if INSTALL_HOOKS.isdisjoint(hook.events):
            raise HarnessError(
                f"{shown(self.workspace.release.target.path)}: {title} cannot run, so this would "
                f"not be the chart's upgrade: {reason}. Give it `cluster: {{node: true}}` and an "
                f"image that can be had, or list {hook.manifest['kind']} under `skip`."
            )
        self.history.add(HookNotRun(hook=title, reason=reason))

    def _run(self, hook: Rendered, manifest: Object, title: str, spent: list[Object]) -> Waiting:
        """If it is to be deleted once all have succeeded, it is added to `spent`."""
        has_pods = (manifest["apiVersion"], manifest["kind"]) in _RUNNING
        if has_pods:
            manifest = self._with_its_images(manifest)
        if "before-hook-creation" in hook.delete_policies:
            yield from self._delete(manifest)
        stored = yield from self._create(manifest)
        if stored and has_pods:
            try:
                yield from self._await_end(stored, title)
            except _CannotRunError:
                yield from self._delete(stored)
                raise
        if stored and "hook-succeeded" in hook.delete_policies:
            spent.append(stored)

    def _with_its_images(self, manifest: Object) -> Object:
        if reason := self._why_no_pod_runs(manifest["kind"]):
            raise _CannotRunError(reason)
        manifest = copy.deepcopy(manifest)
        pod = ".spec" if manifest["kind"] == "Pod" else ".spec.template.spec"
        paths = (f"{pod}.containers[*]", f"{pod}.initContainers[*]")
        containers = (found for path in paths for found in conditions.values_at(path, manifest))
        for container in (container for container in containers if container.get("image")):
            try:
                self.images.use(container, container["image"])
            except (BadInputError, HarnessError) as error:
                raise _CannotRunError(str(error).partition("\n")[0].rstrip(".")) from None
        return manifest

    def _why_no_pod_runs(self, kind: str) -> str:
        cluster, needs = self.cluster, self.cluster.needs
        if cluster.simulated_pods:
            return "a simulated node runs no container"
        may_have_one = needs.node or cluster.runs_go_as_pods or not cluster.is_ours
        if not may_have_one or not cluster.observer.objects(NODES.key):
            return "the cluster has no node"
        needed = {SCHEDULER, "job", "job-controller"} if kind == "Job" else {SCHEDULER}
        off = sorted(needed.intersection(needs.without))
        return f"`cluster.without` has {off[0]}" if off else ""

    def _create(self, manifest: Object) -> Generator[str, None, Object | None]:
        """Return what was stored, or None for a Namespace or a CRD, which are never deleted."""
        while True:
            try:
                return next(iter(self.objects.apply([manifest])), None)
            except RefusedError as error:
                # It may be for the target's own webhook, which is still starting.
                if not error.by_absent_webhook:
                    raise
                yield error.message

    def _delete(self, manifest: Object) -> Waiting:
        """Only if the trial made it."""
        resource, meta = self.cluster.observer.resources.of(manifest), manifest["metadata"]
        if resource.key in (CRDS.key, NAMESPACES.key) or "name" not in meta:
            return
        ((key, namespace, name),) = self.objects.identities_of([manifest])
        found = self._now(key, namespace, name)
        if not found or not self.objects.owns(key, namespace, name):
            return
        with absent_is_fine():
            self.cluster.client.delete(resource.path(namespace, name))
        uid = found["metadata"]["uid"]
        while (now := self._now(key, namespace, name)) and now["metadata"]["uid"] == uid:
            yield f"{resource.plural}/{name} is still being deleted"

    def _now(self, key: str, namespace: str, name: str) -> Object | None:
        with self.cluster.observer.changed:
            return self.cluster.observer.get(key, name, namespace)

    def _await_end(self, stored: Object, title: str) -> Waiting:
        observer = self.cluster.observer
        resource, (namespace, name) = observer.resources.of(stored), ref_of(stored)
        # A Job with a time to live may be gone a moment after it has ended.
        last = stored

        def see(change: Change, _: Object | None) -> None:
            nonlocal last
            if change.uid == stored["metadata"]["uid"]:
                last = change.object

        with observer.listening(see):
            while True:
                now = self._now(resource.key, namespace, name)
                state = now or last
                pods, phase = self._pods_of(stored), state.get("status", {}).get("phase")
                if _COMPLETE(state) or phase == "Succeeded":
                    return
                if _FAILED(state) or phase == "Failed":
                    fix = f"To go without it, list {resource.kind} under `skip`."
                    raise HarnessError(f"{title} failed. {fix}{self._log_of(pods)}")
                if not now:
                    raise HarnessError(f"{title} was deleted before it ended.")
                yield _lack_of(pods)

    def _pods_of(self, stored: Object) -> list[Object]:
        """They are noted for the trial's clean-up."""
        found = []
        for pod in self.cluster.observer.objects(PODS.key):
            meta = pod["metadata"]
            family = (meta, *meta.get("ownerReferences", ()))
            if any(member["uid"] == stored["metadata"]["uid"] for member in family):
                self.objects.note(PODS, *ref_of(pod))
                found.append(pod)
        return found

    def _log_of(self, pods: list[Object]) -> str:
        log = self.workspace.scratch / "hook.log"
        for pod in pods:
            pod_logs.save(self.cluster.client, pod, log)
        for secret in self.cluster.observer.objects("secrets"):
            self.history.secrets.without_values(secret)
        return log_tail(log)


def _lack_of(pods: list[Object]) -> str:
    for status in (pod["status"] for pod in pods):
        for container in (
            *status.get("initContainerStatuses", ()),
            *status.get("containerStatuses", ()),
        ):
            waiting = container["state"].get("waiting", {})
            if waiting.get("reason") in NO_IMAGE:
                raise _CannotRunError(f"the image {container['image']} cannot be pulled")
            if waiting.get("message"):
                return str(waiting["message"])
    if not pods:
        return "it has no pod"
    unplaced = conditions.message_of("condition=PodScheduled", pods[-1])
    return unplaced or f"its pod is {pods[-1]['status'].get('phase')}"
