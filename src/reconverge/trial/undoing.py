"""Carry out the faults `revert` and `recreate`."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.clusters.observer import Observer
from reconverge.history.recorder import Recorder
from reconverge.history.records import Identity, Step, UserWrite
from reconverge.kube import merge_patch
from reconverge.kube.client import RefusedError
from reconverge.kube.resources import Object
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace
from reconverge.trial.settling import await_rest
from reconverge.trial.steps import StepRunner
from reconverge.workload.placeholders import fill
from reconverge.workload.steps import Apply

_GOING = 60.0


@dataclass
class Undoing:
    history: Recorder
    observer: Observer
    workspace: Workspace
    objects: TrialObjects
    steps: StepRunner

    def edit_and_revert(self, subject: str, changes: Object) -> None:
        objects, values = self.objects, self.workspace.values
        subject, changes = fill(subject, values), fill(changes, values)
        if not (identity := self.applied(subject)):
            self._create_edited(subject, changes)
            return
        before = self.now(identity) or {}
        with self.writing("patch", identity, "the edit"):
            objects.patch(subject, identity[1], changes)
        # The server may store an edit in another form, as with defaults and a Secret's stringData.
        stored = self.now(identity) or {}
        edited = stored | {"metadata": merge_patch.applied(before, changes)["metadata"]}
        back = {k: v for k, v in merge_patch.between(edited, before).items() if k != "status"}
        await_rest(self.history)
        with self.writing("patch", identity, "to take the edit back"):
            objects.patch(subject, identity[1], back)

    def recreate(self, subject: str, *, orphan: bool) -> None:
        objects, history = self.objects, self.history
        subject = fill(subject, self.workspace.values)
        if not (identity := self.applied(subject)):
            raise BadInputError(f"object: no step has applied a {subject} that still exists.")
        existed = [
            given
            for given in history.written_by_user()
            if given in objects.manifests and self.now(given)
        ]
        with self.writing("delete", identity, "the deletion"):
            objects.delete(subject, identity[1], "orphan" if orphan else "background")
        limit = history.now() + _GOING
        history.wait(lambda: limit if self.now(identity) else None)
        if self.now(identity):
            raise HarnessError(
                f"{subject} was still there {_GOING:g} s after its deletion, so it cannot be "
                "created again. For `no-orphans` to judge that, delete it in a workload."
            )
        await_rest(self.history)
        # The target may have adopted other objects of the workload's, which then went with it.
        gone = dict.fromkeys(given for given in (*existed, identity) if not self.now(given))
        with self.writing("apply", identity, "to create it again"):
            objects.apply(objects.manifests[given] for given in gone)

    def _create_edited(self, subject: str, changes: Object) -> None:
        """Take the next step early, and with the edit. What else it applies may be needed."""
        ahead = self.workspace.release.target.workload(self.history.header.workload)
        step = next(iter(ahead[len(self.history.of(Step)) :]), None)
        manifests = self.steps.to_apply(step) if isinstance(step, Apply) else []
        for manifest in manifests:
            for identity in self._among(subject, self.objects.identities_of([manifest])):
                edited = merge_patch.applied(manifest, changes)
                with self.writing("apply", identity, "the edit"):
                    self.objects.apply(
                        edited if other is manifest else other for other in manifests
                    )
                await_rest(self.history)
                with self.writing("apply", identity, "to take the edit back"):
                    try:
                        self.objects.apply([manifest])
                    except RefusedError:
                        # Server-side apply makes null of a map whose last key it removes.
                        back = merge_patch.between(edited, manifest)
                        self.objects.patch(subject, identity[1], back)
                return
        raise BadInputError(
            f"object: {subject} does not exist, and the next step does not apply it."
        )

    def applied(self, subject: str) -> Identity | None:
        return next(filter(self.now, self._among(subject, [*self.objects.manifests])), None)

    def _among(self, subject: str, identities: list[Identity]) -> Iterator[Identity]:
        wanted = self.objects.identity_of(subject, "")
        return (identity for identity in identities if identity[::2] == wanted[::2])

    def now(self, identity: Identity) -> Object | None:
        resource, namespace, name = identity
        return self.observer.get(resource, name, namespace)

    def note_write(self, verb: str, identity: Identity) -> None:
        resource, namespace, name = identity
        self.history.add(UserWrite(verb=verb, resource=resource, namespace=namespace, name=name))

    @contextlib.contextmanager
    def writing(self, verb: str, identity: Identity, what: str) -> Iterator[None]:
        self.note_write(verb, identity)
        try:
            yield
        except RefusedError as error:
            raise HarnessError(f"the API server refuses {what}: {error.message}") from None
