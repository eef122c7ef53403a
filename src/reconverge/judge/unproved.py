"""When a violation was seen but is not proved, because it may not be the target's doing."""

import functools
import math
import re
from collections.abc import Iterator, Sequence

from reconverge.history.history import History
from reconverge.history.records import WRITES, Change, Hit, Pull, Reply, Request, Skip, Starved
from reconverge.judge.compare.fields import leaves
from reconverge.judge.compare.renaming import TIME, Renamer
from reconverge.judge.contracts.outcome import ContractViolation

_A_HICCUP = 1.0
_LATELY = 5.0
_TICKING = re.compile(rf"^\d+(\.\d+)?$|{TIME}")
_STREAMS = ("exec", "attach", "portforward", "proxy")


def why_unproved(violations: Sequence[ContractViolation], history: History) -> list[str | None]:
    """For each, the reason, or None if it is proved."""
    all_fired = all(firing.hits for firing in history.firings())
    slow_writes = functools.cache(lambda: list(_slow_writes(history)))

    @functools.cache
    def excuse(began: float, due: float) -> str | None:
        # A wait is cut only after a time with nothing under way, on a machine that was not starved.
        if any(skip.slept_through and began <= skip.since <= due for skip in history.of(Skip)):
            return None
        ours = _starvation(history, began, due) or _download(history, began, due)
        slow = slow_writes()
        return ours or _hung_write(slow, began, due) or _slow_server(history, slow, began, due)

    return [
        "it depends on a fault that never fired."
        if violation.rests_on_fault and not all_fired
        else violation.deadline and excuse(*violation.deadline)
        for violation in violations
    ]


def stood_still_under_a_fault(history: History) -> bool:
    """Whether the machine was starved for so long that a fault may have missed its moment."""
    spans = [firing.span for firing in history.firings() if firing.hits]
    return any(
        spell.t - spell.since > _A_HICCUP and began < spell.t and spell.since < (end or history.end)
        for spell in history.of(Starved)
        for began, end in spans
    )


def _is_most(lost: float, began: float, due: float) -> bool:
    return lost > max(_A_HICCUP, (due - began) / 2)


def _starvation(history: History, began: float, due: float) -> str | None:
    spells = (*history.of(Starved), *history.afterwards(Starved))
    lost = sum(max(0.0, min(spell.t, due) - max(spell.since, began)) for spell in spells)
    if lost and _slept(history, spells, began, due):
        return None
    if _is_most(lost, began, due):
        how = f"for {lost:.0f} of the last {due - began:.0f} s it had next to no time to give"
    elif lost and not history.has_lasting_fault and _made_progress(history, began, due):
        how = "at times it had next to no time to give, and objects were still changing at the end"
    else:
        return None
    return f"the machine was too starved to judge a deadline: {how}. Lower -n, or free its cores."


def _slept(history: History, spells: Sequence[Starved], began: float, due: float) -> bool:
    """Whether nothing was under way for the last two thirds of a deadline, though it could be.

    More time on a core would then have changed nothing: the target was waiting for a timer.
    """
    since = began + (due - began) / 3
    asked = (exchange for exchange in history.exchanges if not exchange.request.background)
    if any(exchange.request.t <= due and exchange.ended > since for exchange in asked):
        return False
    if any(since < change.t <= due and not change.background for change in history.of(Change)):
        return False
    pods = (change.object for change in history.standing() if change.resource == "pods")
    if any((pod.get("status") or {}).get("phase") == "Pending" for pod in pods):
        return False
    # Each spell ends when our own thread has had its turn, and so the target could have had one.
    lately = began + 2 * (due - began) / 3
    return all(
        min(spell.t, due) - max(spell.since, lately) <= (due - lately) / 2 for spell in spells
    )


def _made_progress(history: History, began: float, due: float) -> bool:
    """Whether an object reached a new state just before a deadline. A heartbeat is no new state."""
    renamer, seen, lately = Renamer(history), set(), min(_LATELY, (due - began) / 2)
    for change in (
        change for change in history.of(Change) if not change.background and change.t <= due
    ):
        # Numbers are left out, so that a loop that notes its turns or the time is no progress.
        fields = leaves(renamer.renamed(change))
        words = frozenset((key, _TICKING.sub("", str(value))) for key, _, value in fields)
        state = (change.uid, change.event == "DELETED", words)
        if state not in seen and change.t > due - lately:
            return True
        seen.add(state)
    return False


def _slow_writes(history: History) -> Iterator[tuple[Request, float]]:
    """Those that the API server was slow with by itself, and when it answered each."""
    for exchange in history.exchanges:
        write, is_explained = (
            exchange.request,
            exchange.was_hit or (exchange.reply and exchange.reply.webhook),
        )
        is_slow = exchange.ended - write.t > _A_HICCUP and write.subresource not in _STREAMS
        if write.verb in WRITES and is_slow and not is_explained:
            yield write, exchange.ended


def _hung_write(slow: Sequence[tuple[Request, float]], began: float, due: float) -> str | None:
    """The API server itself can hang, as 1.34 does on the create of a Service without a name."""
    for write, until in slow:
        lost = min(until, due) - max(write.t, began)
        if write.writes and _is_most(lost, began, due):
            return (
                f"for {lost:.0f} of the last {due - began:.0f} s the API server left "
                f"`{write.describe()}` unanswered, with no fault on it."
            )
    return None


def _slow_server(
    history: History, slow: Sequence[tuple[Request, float]], began: float, due: float
) -> str | None:
    """A cluster can be starved, or wait for its disk, while the harness gets its turns.

    The writes of Leases and Events show that too, but not if all of them stay unanswered.
    """
    if not any(began < until < math.inf for _, until in slow):
        return None
    lost = _covered([(write.t, until) for write, until in slow], began, due)
    if not _is_most(lost, began, due) or not _made_progress(history, began, due):
        return None
    return (
        f"for {lost:.0f} of the last {due - began:.0f} s the API server was slow to answer writes "
        "with no fault on them, and objects were still changing at the end. Lower -n."
    )


def _covered(spans: Sequence[tuple[float, float]], began: float, due: float) -> float:
    """The seconds of a deadline that lie in any of the spans."""
    seconds, reached = 0.0, began
    for since, until in sorted(spans):
        start, end = max(since, reached), min(until, due)
        if end > start:
            seconds += end - start
            reached = end
    return seconds


def _download(history: History, began: float, due: float) -> str | None:
    """The harness gets an image from outside only when a pod first asks for it."""
    if not history.of(Pull):
        return None
    faulted = {hit.id for hit in history.of(Hit)}
    answered = {reply.id: reply.t for reply in history.of(Reply)}
    pulls = [pull for pull in history.of(Pull) if pull.t < due and pull.id not in faulted]
    lost = _covered([(pull.t, answered.get(pull.id, due)) for pull in pulls], began, due)
    if not _is_most(lost, began, due):
        return None
    image = max(pulls, key=lambda pull: answered.get(pull.id, due)).repository
    return (
        f"for {lost:.0f} of the last {due - began:.0f} s the harness was still getting the "
        f"image {image}. Pull it with Docker or Podman first, or give the wait a longer timeout."
    )
