"""What a fault on nodes or pods has done to the pods, and so what may rightly differ."""

import math
import re
from collections.abc import Sequence

from reconverge.history.history import History
from reconverge.history.records import Armed, Change, Hit
from reconverge.kube import pods

REORDERED = "only pods that a fault disrupted, or their successors, have changed places"
REMAINS = "a fault ended this pod, and Kubernetes keeps such pods"


def span(history: History) -> tuple[float, float] | None:
    """From the first disruption until the last was over. None if there was none."""
    if not (firings := history.fired("disrupts")):
        return None
    ends = (math.inf if firing.span[1] is None else firing.span[1] for firing in firings)
    # A hit is recorded only once it has been made, and the target may answer sooner than that.
    endings = [c.t for uid in _touched(history) for c in history.lives[uid] if _is_ending(c)]
    return min(*(firing.hits[0] for firing in firings), *endings, math.inf), max(ends)


def remains(history: History) -> list[Change]:
    """The pods that a fault has ended, and that nobody has deleted."""
    last = (history.lives[uid][-1] for uid in sorted(_touched(history)))
    left = (c for c in last if c.event != "DELETED" and not pods.is_terminating(c.object))
    return [change for change in left if pods.has_ended(change.object)]


def explains_the_order(history: History, ours: Sequence[object], usual: Sequence[object]) -> bool:
    """For the same items in two orders: whether those that name no disrupted pod kept theirs."""
    if not (disrupted := span(history)):
        return False
    touched, since = _touched(history), disrupted[0]
    names = {
        re.escape(history.without_namespaces(life[0].identity[2]))
        for uid, life in history.lives.items()
        if life[0].resource == "pods" and (uid in touched or life[0].t > since)
    }
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(names) or '(?!)'})(?![\w-])")
    ours, usual = (
        [item for item in items if not pattern.search(str(item))] for items in (ours, usual)
    )
    return ours == usual


def lost_claims(history: History) -> set[str]:
    """The UIDs of the volume claims that a fault deleted with their pod."""
    faults = {armed.fault for armed in history.of(Armed) if armed.inject == "pod-lose-volume"}
    lost: set[str] = set()
    for hit in (hit for hit in history.of(Hit) if hit.fault in faults and hit.uid in history.lives):
        pod = history.lives[hit.uid][0]
        theirs = {
            ("persistentvolumeclaims", pod.identity[1], n) for n in pods.claims_of(pod.object)
        }
        had = (life[0] for life in history.lives.values() if life[0].t < hit.t)
        lost.update({c.identity: c.uid for c in had if c.identity in theirs}.values())
    return lost


def _touched(history: History) -> set[str]:
    faults = {firing.armed.fault for firing in history.fired("disrupts")}
    return {hit.uid for hit in history.of(Hit) if hit.fault in faults and hit.uid in history.lives}


def _is_ending(pod: Change) -> bool:
    return pod.event == "DELETED" or pods.is_terminating(pod.object) or pods.has_ended(pod.object)
