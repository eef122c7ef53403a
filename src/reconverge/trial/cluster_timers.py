"""Whether a part of Kubernetes may be about to act by its own clock, which cannot be moved."""

from collections import Counter

from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.judge.compare.authorship import owners_of
from reconverge.kube import conditions

_OF_KUBERNETES = ("foregroundDeletion", "orphan", "kubernetes.io/", "batch.kubernetes.io/")


def may_be_running(history: History, baseline: History) -> bool:
    """What is unfinished where the baseline rests, such as a pod that no node takes, stays so."""
    # The pods of a deleted node are yet to be collected.
    if any(firing.off is None for firing in history.fired("disrupts")):
        return True
    gone = {change.uid for change in history.of(Change) if change.event == "DELETED"}
    for change in (change for change in history.standing() if not change.background):
        awaits_the_garbage_collector = gone.intersection(owners_of(change))
        if awaits_the_garbage_collector or _is_being_removed(change):
            return True
    rests = [baseline, *(baseline.up_to(end.t) for _, end in baseline.settled())]
    return not any(_unfinished(history) <= _unfinished(rest) for rest in rests)


def _unfinished(history: History) -> Counter[tuple[str, str]]:
    changes = filter(_is_on_its_way, history.standing())
    return Counter((change.resource, conditions.reasons(change.object)) for change in changes)


def may_end_a_watch(history: History, *, by: float) -> bool:
    """The API server ends a watch at its time-out, and HTTP/2's pings end one that is silent."""
    watches = (watch.request for watch in list(history.open_watches.values()))
    times_out = any(watch.timeout and watch.t + watch.timeout <= by for watch in watches)
    return times_out or bool(history.fired("silences"))


def _is_being_removed(change: Change) -> bool:
    """Unless all that holds it back is a finalizer of the target's."""
    meta = change.object["metadata"]
    finalizers = meta.get("finalizers") or ()
    is_held = finalizers and not any(name.startswith(_OF_KUBERNETES) for name in finalizers)
    return "deletionTimestamp" in meta and not is_held


def _is_on_its_way(change: Change) -> bool:
    spec, status = change.object.get("spec"), change.object.get("status")
    if not isinstance(spec, dict) or not isinstance(status, dict):
        return False
    reported = conditions.conditions_of(change.object)
    holds = {condition.get("type") for condition in reported if condition.get("status") == "True"}
    if change.resource == "pods":
        return status.get("phase") not in ("Succeeded", "Failed") and "Ready" not in holds
    if change.resource == "jobs.batch":
        has_finished = bool(holds & {"Complete", "Failed"})
        return not has_finished or "ttlSecondsAfterFinished" in spec
    if change.resource == "persistentvolumeclaims":
        return bool(status.get("phase") == "Pending")
    if change.resource.endswith(".apps"):
        # It may be waiting out `minReadySeconds`, or backing off from a pod that was refused.
        wanted = spec.get("replicas", status.get("desiredNumberScheduled"))
        return bool(status.get("availableReplicas", status.get("numberAvailable", 0)) != wanted)
    return change.plural in ("cronjobs", "horizontalpodautoscalers")
