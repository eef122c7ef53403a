"""The probe for `keeps-listening`. It runs after the end of the history, so it hides no bug.

It annotates one object of each resource that the target watches, which the target must be told of.
It also copies one of each resource that the workload applied and the target answered, which the
target must act on. The baselines get the same probe, and show which of these it responds to.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import Change, Probe, Request
from reconverge.judge.compare.authorship import owners_of
from reconverge.judge.compare.excuses import matcher
from reconverge.judge.contracts import catalogue
from reconverge.judge.contracts.keeps_listening import KeepsListening, responses, unwatched
from reconverge.kube.client import RefusedError
from reconverge.kube.resources import CRDS, NAMESPACES, Object
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace

_COPY = "reconverge-probe"
_ANNOTATION = "reconverge/probe"
# How long a baseline waits for a response that may never come.
_PATIENCE = 2.0
_BETWEEN_ATTEMPTS = 0.2

_Action = Literal["annotate", "copy"]


@dataclass
class ListeningProbe:
    history: Recorder
    objects: TrialObjects
    workspace: Workspace

    def carry_out(self, baselines: Sequence[History]) -> None:
        """The history has ended, and is open again."""
        for contract in catalogue.in_force(self.history):
            if not isinstance(contract, KeepsListening):
                continue
            if not baselines:
                self._probe_a_baseline()
            elif not contract.why_not_compared(self.history, baselines):
                self._probe_a_trial(contract, baselines)

    def _probe_a_baseline(self) -> None:
        """Make every change, to learn which of them the target responds to."""
        history = self.history
        for action, change in self._changes():
            self._try(action, change, until=0.0)
        made = {(probe.action, probe.resource) for probe in history.afterwards(Probe)}
        limit = history.now() + _PATIENCE
        if made:
            history.wait(lambda: None if made <= _answered(history) else limit)

    def _probe_a_trial(self, contract: KeepsListening, baselines: Sequence[History]) -> None:
        """Make the changes that a baseline responded to, and wait for the same responses."""
        usual, doubtful = _answered(baselines[0]), unwatched(self.history, baselines[0])
        first: list[tuple[_Action, Change]] = []
        rest: list[tuple[_Action, Change]] = []
        for action, change in self._changes():
            if (action, change.resource) in usual:
                # Without a watch it may still poll. Only a list that nothing set off shows that.
                goes_first = action == "annotate" and change.resource in doubtful
                (first if goes_first else rest).append((action, change))
        if self._is_answered(first, contract, baselines):
            self._is_answered(rest, contract, baselines)

    def _is_answered(
        self,
        changes: list[tuple[_Action, Change]],
        contract: KeepsListening,
        baselines: Sequence[History],
    ) -> bool:
        history = self.history
        until = history.deadline(history.now(), contract.within)
        for action, change in changes:
            self._try(action, change, until)
        if not (probes := history.afterwards(Probe)):
            return True
        is_ignored, limit = matcher(contract.ignore), contract.deadline(history)
        refused = {probe.resource for probe in probes if probe.refusal}
        awaited = {
            response
            for response in contract.expected(history, baselines)
            if not is_ignored(response.resource) and response.resource not in refused
        }
        history.wait(lambda: None if awaited <= set(responses(history)) else limit)
        return awaited <= set(responses(history))

    def _changes(self) -> Iterator[tuple[_Action, Change]]:
        """What to do to which object."""
        requests = self.history.of(Request)
        watched = {request.key for request in requests if request.verb == "watch"}
        watched -= {NAMESPACES.key, CRDS.key}
        for change in self._to_annotate(watched):
            yield "annotate", change
        components = self.workspace.release.target.spec.components.values()
        # On the host's network, a target might make something outside the cluster for a copy.
        if not any(component.network == "host" for component in components):
            for change in self._to_copy(watched):
                yield "copy", change

    def _to_annotate(self, watched: set[str]) -> list[Change]:
        """One object of each watched resource, which the workload or the target wrote."""
        history = self.history
        given, written = set(history.written_by_user()), history.written_by_target()
        born = {change.uid for change in history.of(Change) if change.event == "ADDED"}
        candidates = [
            change
            for change in history.standing()
            if change.resource in watched and not change.background
            if self.objects.owns(*change.identity)
            if change.identity in given or (change.uid in born and change.identity in written)
            if "deletionTimestamp" not in change.object["metadata"]
        ]
        # The same choice in every run: by name, and a generated name only if there is no other.
        candidates.sort(
            key=lambda change: ("generateName" in change.object["metadata"], change.identity),
            reverse=True,
        )
        return list({change.resource: change for change in candidates}.values())

    def _to_copy(self, watched: set[str]) -> list[Change]:
        """One object of each watched resource, which the workload applied and the target served."""
        history = self.history
        given, written = set(history.written_by_user()), history.written_by_target()
        parents = {owner for child in history.created() for owner in owners_of(child)}
        served = {
            change.resource: change
            for change in history.of(Change)
            if change.identity in given and change.identity in self.objects.manifests
            if change.identity in written or change.uid in parents
            if change.resource in watched and not change.background
        }
        return list(served.values())

    def _try(self, action: _Action, original: Change, until: float) -> None:
        """While a webhook does not answer, send the change again, as a user would."""
        history, began = self.history, self.history.now()
        while True:
            try:
                history.add(self._make(action, original))
            except RefusedError as error:
                # If a webhook denies it, or the object has gone, then it is no probe.
                if not error.by_absent_webhook or not until:
                    return
                if history.now() < until:
                    history.pause(_BETWEEN_ATTEMPTS)
                    continue
                resource, namespace, name = original.identity
                refused = Probe(
                    action=action,
                    resource=resource,
                    namespace=namespace,
                    name=name,
                    began=began,
                    refusal=error.message,
                )
                history.add(refused)
            return

    def _make(self, action: str, original: Change) -> Probe:
        began, (resource, namespace, name) = self.history.now(), original.identity
        if action == "annotate":
            # The target may have copied the owner's annotation, so each resource gets its own.
            patch = {"metadata": {"annotations": {_ANNOTATION: resource}}}
            self.objects.patch(f"{resource}/{name}", namespace, patch)
            return Probe(
                action="annotate", resource=resource, namespace=namespace, name=name, began=began
            )
        manifest: Object = self.objects.manifests[original.identity]
        self.objects.apply([manifest | {"metadata": manifest["metadata"] | {"name": _COPY}}])
        return Probe(action="copy", resource=resource, namespace=namespace, name=_COPY, began=began)


def _answered(history: History) -> set[tuple[str, str]]:
    """The action and resource of each probe that got a response."""
    return {(response.action, response.resource) for response in responses(history)}
