"""The probe for `keeps-listening`. It runs after the end of the history, so it hides no bug.

It annotates one object of each resource that the target watches, which the target must be told of.
It also copies one of each resource that the workload applied and the target answered, which the
target must act on. The baselines get the same probe, and show which of these it responds to.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from reconverge.comparison.authorship import owners_of
from reconverge.comparison.excuses import matcher
from reconverge.contracts import catalogue
from reconverge.contracts.keeps_listening import KeepsListening, responses
from reconverge.environment.environment import Environment
from reconverge.history.history import History
from reconverge.history.records import Change, Probe, Request
from reconverge.kube.client import RefusedError
from reconverge.kube.resources import CRDS, NAMESPACES, Object

_COPY = "reconverge-probe"
_ANNOTATION = "reconverge/probe"
# How long a baseline waits for a response that may never come.
_PATIENCE = 2.0
_BETWEEN_ATTEMPTS = 0.2

_Action = Literal["annotate", "copy"]


def probe(env: Environment, baselines: Sequence[History]) -> None:
    history = env.history
    in_force = (each for each in catalogue.in_force(history) if isinstance(each, KeepsListening))
    contract = next(in_force, None)
    if not contract or (baselines and contract.why_not_compared(history, baselines)):
        return
    usual = {each[:2] for baseline in baselines[:1] for each in responses(baseline)}
    until = history.deadline(history.now(), contract.within)
    with history.reopened():
        for action, change in _changes(env):
            if not baselines or (action, change.resource) in usual:
                _try(env, action, change, until if baselines else 0.0)
        if not (made := {(each.action, each.resource) for each in history.afterwards(Probe)}):
            return
        if baselines:
            expected, limit = contract.expected(history, baselines), contract.deadline(history)
            is_ignored = matcher(contract.ignore)
            refused = {each.resource for each in history.afterwards(Probe) if each.refusal}
            awaited = {
                e for e in expected if not is_ignored(e.resource) and e.resource not in refused
            }
            history.wait(lambda: None if awaited <= set(responses(history)) else limit)
        else:
            limit = history.now() + _PATIENCE
            history.wait(
                lambda: None if made <= {each[:2] for each in responses(history)} else limit
            )


def _changes(env: Environment) -> Iterator[tuple[_Action, Change]]:
    """What to do to which object."""
    history = env.history
    watched = {r.key for r in history.of(Request) if r.verb == "watch"} - {NAMESPACES.key, CRDS.key}
    stepped = set(history.given())
    born = {c.uid: c for c in history.of(Change) if c.event == "ADDED"}
    written = history.written()
    standing = [
        change
        for change in history.standing()
        if change.resource in watched
        and not change.background
        and env.objects.owns(*change.identity)
        if change.identity in stepped or (change.uid in born and change.identity in written)
        if "deletionTimestamp" not in change.object["metadata"]
    ]
    # The same choice in every run: by name, and a generated name only if there is no other.
    standing.sort(key=lambda c: ("generateName" in c.object["metadata"], c.identity), reverse=True)
    yield from (("annotate", each) for each in {c.resource: c for c in standing}.values())
    if any(each.network == "host" for each in env.release.target.spec.components.values()):
        return  # For a copy it might make something outside the cluster, which would stay.
    parents = {owner for child in history.created() for owner in owners_of(child)}
    answered = {
        change.resource: change
        for change in history.of(Change)
        if change.identity in stepped and change.identity in env.objects.manifests
        if change.identity in written or change.uid in parents
        if change.resource in watched and not change.background
    }
    yield from (("copy", each) for each in answered.values())


def _try(env: Environment, action: _Action, original: Change, until: float) -> None:
    """While a webhook does not answer, send the change again, as a user would."""
    history, began = env.history, env.history.now()
    while True:
        try:
            history.add(_make(env, action, original))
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


def _make(env: Environment, action: str, original: Change) -> Probe:
    began, (resource, namespace, name) = env.history.now(), original.identity
    if action == "annotate":
        # A target may have handed an owner's annotation down. The same value would be no change.
        patch = {"metadata": {"annotations": {_ANNOTATION: resource}}}
        env.objects.patch(f"{resource}/{name}", namespace, patch)
        return Probe(
            action="annotate", resource=resource, namespace=namespace, name=name, began=began
        )
    manifest: Object = env.objects.manifests[original.identity]
    env.objects.apply([manifest | {"metadata": manifest["metadata"] | {"name": _COPY}}])
    return Probe(action="copy", resource=resource, namespace=namespace, name=_COPY, began=began)
