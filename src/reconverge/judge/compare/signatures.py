"""Annotations in which a writer signs its own write, and which so say nothing of the state.

Such a value holds a name that each process makes up for itself, and may hold the resourceVersion
that the write was based on. No annotation is known by its key.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reconverge.history.records import Change, Lifecycle, Replica
from reconverge.judge.compare.fields import leaves
from reconverge.judge.compare.renaming import Renamer

OWN_VERSION = "the annotation holds an earlier resourceVersion of its own object"
PER_PROCESS = "each process of the target signs its writes here with a value of its own"
_ANNOTATIONS = ".metadata.annotations"
# With the sign before it. Versions below 100 are used up before a cluster is ready.
_NUMBER = re.compile(r"(?:^|[^\w.])(\d{3,})(?![\w.-])")


class Signed(NamedTuple):
    """A place that holds a made-up token."""

    change: Change
    path: str
    token: str


def without_own_versions(path: str, text: str, renamer: Renamer, change: Change) -> str:
    """Whether a write had a version to name depends on the way that led to it."""
    if not path.startswith(_ANNOTATIONS):
        return text
    own, _ = renamer.versions.get(change.version, ("", ""))

    def kept(number: re.Match[str]) -> str:
        name, _ = renamer.versions.get(number[1], (None, ""))
        return "" if name == own else number[0]

    return _NUMBER.sub(kept, text)


def differ_by_process(
    places: Sequence[Signed], ours: Renamer, baselines: Iterable[Renamer]
) -> bool:
    """Whether places that have one token in each baseline differ only by who wrote them.

    The children of one owner may need to agree, as on the ID of a cluster. So they may differ only
    in an annotation that is seen to be rewritten with its object's own version.
    """
    path = places[0].path
    if not path.startswith(_ANNOTATIONS) or any(place.path != path for place in places):
        return False
    tokens = {place.token for place in places}
    writers = {_first_writer(token, ours) for token in tokens}
    if None in writers or len(writers) < len(tokens):
        return False
    by_owner = defaultdict[tuple[str, ...], set[str]](set)
    for place in places:
        owners = place.change.object["metadata"].get("ownerReferences") or ()
        by_owner[tuple(owner["uid"] for owner in owners)].add(place.token)
    if all(len(shared) == 1 for shared in by_owner.values()):
        return True
    return any(_holds_own_versions(path, run) for run in (*baselines, ours))


def _first_writer(token: str, run: Renamer) -> tuple[Replica, int] | None:
    """The replica that first sent a token, and how often it had been started by then."""
    history = run.history
    write = next((w for w in history.writes(after=0.0) if token in repr(w.body)), None)
    if not write:
        return None
    starts = (event for event in history.of(Lifecycle) if event.event == "started")
    return write.replica, sum(e.replica == write.replica and e.t <= write.t for e in starts)


def _holds_own_versions(path: str, run: Renamer) -> bool:
    return any(
        without_own_versions(path, str(field.value), run, change) != str(field.value)
        for change in run.history.of(Change)
        for field in leaves(change.object["metadata"].get("annotations"), path=_ANNOTATIONS)
        if field.path == path
    )
