"""When a missed deadline is not the target's doing."""

from reconverge.history.history import History
from reconverge.history.records import Change, Hit, Pull, Reply, Starved, Step

_A_HICCUP = 1.0
_LATELY = 5.0


def excuse(history: History) -> str | None:
    """Why the target had too little of the time since the last step and fault, if it had."""
    began = max([history.healed() or 0.0, *(step.t for step in history.of(Step))])
    return _starvation(history, began) or _download(history, began)


def _is_most(lost: float, history: History, began: float) -> bool:
    return lost > max(_A_HICCUP, (history.end - began) / 2)


def _starvation(history: History, began: float) -> str | None:
    lost = sum(max(0.0, each.t - max(each.since, began)) for each in history.of(Starved))
    if _is_most(lost, history, began):
        how = (
            f"for {lost:.0f} of the last {history.end - began:.0f} s it had next to no time to give"
        )
    elif history.of(Starved) and not history.hopeless and _is_under_way(history):
        how = "at times it had next to no time to give, and objects were still changing at the end"
    else:
        return None
    return f"the machine was too starved to judge a deadline: {how}. Lower -n, or free its cores."


def _is_under_way(history: History) -> bool:
    work = (change for change in history.of(Change) if not change.background)
    return any(change.t > history.end - _LATELY for change in work)


def _download(history: History, began: float) -> str | None:
    """The harness gets an image from outside only when a pod first asks for it."""
    faulted = {hit.id for hit in history.of(Hit)}
    answered = {reply.id: reply.t for reply in history.of(Reply)}
    lost, reached, image = 0.0, began, ""
    for pull in history.of(Pull):
        until = answered.get(pull.id, history.end)
        # Layers are pulled side by side, and such time counts once.
        if pull.id not in faulted and until > reached:
            lost += until - max(pull.t, reached)
            reached, image = until, pull.repository
    if not _is_most(lost, history, began):
        return None
    return (
        f"for {lost:.0f} of the last {history.end - began:.0f} s the harness was still getting the "
        f"image {image}. Pull it with Docker or Podman first, or give the wait a longer timeout."
    )
