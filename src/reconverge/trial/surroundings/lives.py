"""Restore or multiply an object of the workload's, or delete its namespace."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from reconverge.base.errors import BadInputError
from reconverge.history.recorder import Recorder
from reconverge.history.records import Identity, Request
from reconverge.kube.client import RefusedError
from reconverge.kube.resources import Object, ref_of
from reconverge.trial.deploy.launcher import Launcher
from reconverge.trial.undoing import Undoing
from reconverge.workload.placeholders import fill
from reconverge.workload.steps import TIMEOUT, Settle, Steps, Wait

_COPY = "reconverge/copy"
_OF_LABELS = ("labels", "matchLabels", "selector")
_IN_A_BACKUP = ("name", "namespace", "labels", "annotations", "finalizers", "ownerReferences")
# A client sends 20 requests a second by default, and an object takes several.
_SECONDS_EACH = 1.0
# Kubernetes waits 5 s before it empties a namespace, and as long again for what was slow to go.
_TO_EMPTY_A_NAMESPACE = 30.0
_A_NUMBER = re.compile(r"=(\d+)$")


@dataclass
class WorkloadLives:
    history: Recorder
    undoing: Undoing
    launcher: Launcher
    kill_all: Callable[[], None]

    def restore(self, subject: str) -> None:
        """As by a tool that gives the children their new owner. The children themselves stay."""
        objects, observer = self.undoing.objects, self.undoing.observer
        identity, stored = self._find(subject)
        reference, namespace = f"{identity[0]}/{identity[2]}", identity[1]
        old = stored["metadata"]["uid"]
        children = {
            (f"{resource.key}/{name}", home): owners
            for resource in observer.resources
            for child in observer.objects(resource.key)
            for home, name in [ref_of(child)]
            for owners in [child["metadata"].get("ownerReferences", ())]
            if any(owner["uid"] == old for owner in owners)
        }
        meta = {key: value for key, value in stored["metadata"].items() if key in _IN_A_BACKUP}
        backup = {key: value for key, value in stored.items() if key != "status"}
        with self.undoing.writing("delete", identity, "the deletion"):
            for child, owners in children.items():
                others = [owner for owner in owners if owner["uid"] != old]
                objects.patch(*child, {"metadata": {"ownerReferences": others}})
            objects.patch(reference, namespace, {"metadata": {"finalizers": None}})
            objects.delete(reference, namespace)
        with self.undoing.writing("apply", identity, "the backup"):
            objects.apply([backup | {"metadata": meta}])
            new = self._find(subject)[1]["metadata"]["uid"]
            for child, owners in children.items():
                mapped = [o | {"uid": new} if o["uid"] == old else o for o in owners]
                objects.patch(*child, {"metadata": {"ownerReferences": mapped}})
        self.kill_all()

    def scale(self, subject: str, replicas: int) -> Steps:
        identity, stored = self._find(subject)
        before = (stored.get("spec") or {}).get("replicas")
        if not isinstance(before, int):
            raise BadInputError(f"object: {subject} has no `spec.replicas`. Use `what: objects`.")
        patch = {"spec": {"replicas": replicas}}
        try:
            self.undoing.objects.patch(f"{identity[0]}/{identity[2]}", identity[1], patch)
        except RefusedError:
            return ()
        self.undoing.note_write("patch", identity)
        waits = []
        for wait in self._last_waits():
            number = _A_NUMBER.search(wait.condition)
            if not number:
                waits.append(wait)
            elif int(number[1]) == before and "replicas" in wait.condition.lower():
                condition = _A_NUMBER.sub(f"={replicas}", wait.condition)
                waits.append(wait.model_copy(update={"condition": condition}))
        return _patiently(waits, replicas)

    def copy(self, subject: str, count: int) -> Steps:
        objects, (identity, _) = self.undoing.objects, self._find(subject)
        resource, namespace, name = identity
        original = objects.manifests[identity]
        has_a_namesake = any(other != identity and other[2] == name for other in objects.manifests)
        for number in range(1, count + 1):
            own = f"{name}-{number}"
            manifest = renamed(original, own, has_a_namesake=has_a_namesake)
            meta = manifest["metadata"]
            meta["labels"] = (meta.get("labels") or {}) | {_COPY: "true"}
            meta |= {"namespace": namespace} if namespace else {}
            self.undoing.note_write("apply", (resource, namespace, own))
            try:
                objects.apply([manifest])
            except RefusedError:
                if number == 1:
                    return ()
                raise
        for_all = {"wait": resource, "selector": _COPY}
        waits = [
            wait.model_copy(update=for_all)
            for wait in self._last_waits()
            if "/" in wait.wait and name not in wait.condition
            if objects.identity_of(self._filled(wait.wait), "")[::2] == identity[::2]
        ]
        return _patiently(waits, count)

    def delete_namespace(self, subject: str) -> Steps:
        namespace = self._find(subject)[0][1]
        if not namespace or namespace in set(self._homes_of_the_target()):
            return ()
        reference = f"namespaces/{namespace}"
        with self.undoing.writing("delete", ("namespaces", "", namespace), "the deletion"):
            self.undoing.objects.delete(reference, "")
        timeout = TIMEOUT + _TO_EMPTY_A_NAMESPACE
        return (Wait.model_validate({"wait": reference, "for": "delete", "timeout": timeout}),)

    def _homes_of_the_target(self) -> Iterator[str]:
        """The namespaces of its accounts and its locks, and those in which it was given a role."""
        for component in self.launcher.components:
            yield component.account_namespace
        requests = self.history.of(Request)
        yield from (request.namespace for request in requests if request.claims_lock)
        for change in self.undoing.observer.objects("rolebindings.rbac.authorization.k8s.io"):
            if change["metadata"]["uid"] not in {made.uid for made in self.history.created()}:
                yield change["metadata"]["namespace"]

    def _last_waits(self) -> list[Wait]:
        steps = self.undoing.workspace.release.target.workload(self.history.header.workload)
        last = itertools.takewhile(lambda step: isinstance(step, Wait | Settle), reversed(steps))
        return [step for step in last if isinstance(step, Wait)][::-1]

    def _filled(self, text: str) -> str:
        return fill(text, self.undoing.workspace.values)

    def _find(self, subject: str) -> tuple[Identity, Object]:
        identity = self.undoing.applied(self._filled(subject))
        stored = identity and self.undoing.now(identity)
        if not identity or not stored:
            raise BadInputError(f"object: no step has applied a {subject} that still exists.")
        return identity, stored


def renamed(obj: Object, new: str, *, has_a_namesake: bool) -> Object:
    """A copy, with the new name in place of each value that is the old one.

    If another object has that name too, a value may refer to that. Then only labels are changed.
    """
    old = obj["metadata"]["name"]

    def copied(value: Any, *, is_own: bool) -> Any:
        if isinstance(value, dict):
            return {k: copied(v, is_own=is_own or k in _OF_LABELS) for k, v in value.items()}
        if isinstance(value, list):
            return [copied(item, is_own=is_own) for item in value]
        return new if is_own and value == old else value

    copy: Object = copied(obj, is_own=not has_a_namesake)
    copy["metadata"]["name"] = new
    return copy


def _patiently(waits: list[Wait], count: int) -> Steps:
    more = count * _SECONDS_EACH
    longer = (wait.model_copy(update={"timeout": wait.timeout + more}) for wait in waits)
    return (Settle(timeout=TIMEOUT + more), *longer)
