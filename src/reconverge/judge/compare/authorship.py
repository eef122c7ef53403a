"""Which changes were the target's doing, and since when each of its objects is in use."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from reconverge.history.exchanges import Exchange
from reconverge.history.history import History
from reconverge.history.records import Change, Request, Step
from reconverge.judge.compare.fields import leaves
from reconverge.judge.compare.renaming import UUID
from reconverge.kube import merge_patch
from reconverge.kube.resources import Object

Role = tuple[str, str]
"""A resource, and a name or the stem of a generated one. It is the same in every run."""

# The observer may hear of a deletion a little after the target has got its reply.
_LAG = 2.0


def owners_of(change: Change) -> list[str]:
    return [owner["uid"] for owner in change.object["metadata"].get("ownerReferences", ())]


def could_have_made(write: Request, before: Change | None, change: Change) -> bool:
    """Whether a write that was answered with a version may be what made it.

    The observer may hear of another's write only after this one was sent, so time cannot tell.
    """
    if change.t < write.t:
        return False
    if not before or not isinstance(write.body, dict) or change.event == "DELETED":
        return True
    if write.verb == "update":
        return bool((write.body.get("metadata") or {}).get("resourceVersion") != change.version)
    if write.verb != "patch" or write.subresource not in ("", "status"):
        return True
    old = before.object
    # An apply also removes what it no longer names.
    removes = write.manager and _paths(old) - _paths(change.object)
    return bool(removes) or merge_patch.applied(old, write.body) != old


def _paths(obj: Object) -> set[str]:
    return {field.path for field in leaves(obj)}


class Authorship:
    def __init__(self, history: History) -> None:
        self._history = history
        self.lives = history.lives.copy()  # The history may still grow.
        # A write that changes nothing is answered with the version that somebody else made.
        seen = {
            (change.uid, change.version): (before, change)
            for life in self.lives.values()
            for before, change in zip([None, *life], life, strict=False)
        }
        self._versions = set()
        self._deletions: dict[tuple[str, str], list[Exchange]] = defaultdict(list)
        """By resource and name. That of a whole collection has no name."""
        for exchange in history.exchanges:
            if (write := exchange.request).writes and exchange.reply and exchange.was_stored:
                version = exchange.reply.uid, exchange.reply.resource_version
                if version not in seen or could_have_made(write, *seen[version]):
                    self._versions.add(version)
                if write.verb in ("delete", "deletecollection") or write.subresource == "eviction":
                    self._deletions[write.key, write.name].append(exchange)

    def is_the_targets(self, change: Change) -> bool:
        gone = change.event == "DELETED" and change.uid in self.deleted
        return gone or (self._is_answered_with(change) and id(change) not in self._by_steps)

    def _is_answered_with(self, change: Change) -> bool:
        return (change.uid, change.version) in self._versions

    @functools.cached_property
    def _by_steps(self) -> set[int]:
        """The `id()` of each change that a step made, though it looks like the target's.

        The API server answers a write that changes nothing with the object's current version. So
        a reply to the target may name the version that a user's edit has just made. An edit of
        metadata alone is not recognised, since the target makes such edits during a step too.
        """
        found, history = list[Change](), self._history
        for step, end in history.steps():
            written = set(step.objects) if step.action in ("apply", "patch") else set()
            for life in (life for life in self.lives.values() if life[0].identity in written):
                edits = [
                    after
                    for before, after in itertools.pairwise(life)
                    if step.t <= after.t <= end.t
                    if _without_metadata_and_status(before) != _without_metadata_and_status(after)
                ]
                if edits and all(map(self._is_answered_with, edits)):
                    found.append(edits[0])
        return set(map(id, found))

    @functools.cached_property
    def deleted(self) -> dict[str, tuple[Change, Request]]:
        """What the target deleted, itself or through an owner: the first sign, and the request."""
        signs = {uid: sign for uid, life in self.lives.items() if (sign := _deletion_in(life))}
        found = {uid: (s, asked) for uid, s in signs.items() if (asked := self._request_for(s))}
        for uid, sign in sorted(signs.items(), key=lambda pair: pair[1].t) * 2:
            if uid not in found:
                for owner in owners_of(self.lives[uid][-1]):
                    if owner in found:
                        found[uid] = sign, found[owner][1]
        return found

    def came_too_late(self, uid: str) -> bool:
        """Whether it was made for an owner that was deleted already, and went in its turn.

        Any controller that reads from a cache does that at times.
        """
        life = self.lives[uid]
        owners = (self.lives[owner] for owner in self._with_owners(uid) if owner in self.lives)
        signs = (_deletion_in(owner) for owner in owners if owner is not life)
        return life[-1].event == "DELETED" and any(sign and sign.t <= life[0].t for sign in signs)

    def published_at(self, uid: str) -> float | None:
        """When a wait first came true that this object had a part in.

        From then on it is in use. Before, it may be rolled back. An object with no owner counts
        for any wait, and one that was there before the trial is in use from the first.
        """
        life = self.lives[uid]
        if life[0].event == "EXISTING":
            return 0.0
        family = set(self._with_owners(uid))
        for moment, step in self._waits:
            concerned = (self.lives[member][-1] for member in family if member in self.lives)
            awaited = step.expects
            is_about_it = (
                not awaited
                or len(family) == 1
                or any(
                    c.resource == awaited.resource and awaited.concerns(c.object) for c in concerned
                )
            )
            if moment >= life[0].t and is_about_it:
                return moment
        return None

    @functools.cached_property
    def _waits(self) -> list[tuple[float, Step]]:
        return [
            (end.t, step)
            for step, end in self._history.steps()
            if step.action in ("wait", "settle") and end.outcome == "done"
            if not (end.unsettled or end.skipped)
        ]

    def _with_owners(self, uid: str, depth: int = 5) -> Iterator[str]:
        yield uid
        if uid in self.lives and depth:
            for owner in owners_of(self.lives[uid][-1]):
                yield from self._with_owners(owner, depth - 1)

    def _request_for(self, sign: Change) -> Request | None:
        _, namespace, name = sign.identity
        asked = self._deletions[sign.resource, name] + self._deletions[sign.resource, ""]
        for exchange in sorted(asked, key=lambda exchange: exchange.request.t):
            write, uid = exchange.request, exchange.reply and exchange.reply.uid
            until = float("inf") if uid == sign.uid else exchange.ended + _LAG
            if write.namespace in ("", namespace) and write.t <= sign.t <= until:
                return write
        return None


def _without_metadata_and_status(change: Change) -> dict[str, object]:
    return {key: value for key, value in change.object.items() if key not in ("metadata", "status")}


def _deletion_in(life: list[Change]) -> Change | None:
    signs = (c for c in life if c.event == "DELETED" or "deletionTimestamp" in c.object["metadata"])
    return next((sign for sign in signs if sign.event != "EXISTING"), None)


class Roles:
    """Names that hold from run to run. A name that not every baseline has is known by its stem."""

    def __init__(self, baselines: Sequence[History]) -> None:
        names = (
            {self._name(baseline, change) for change in baseline.of(Change)}
            for baseline in baselines
        )
        self._shared = set.intersection(*names)

    def of(self, history: History, change: Change) -> Role:
        resource, name = self._name(history, change)
        if (resource, name) in self._shared:
            return resource, name
        generated = change.object["metadata"].get("generateName")
        return resource, f"{generated}*" if generated else f"{name.rpartition('-')[0]}-?"

    @staticmethod
    def _name(history: History, change: Change) -> Role:
        return change.resource, re.sub(
            UUID, "{uid}", history.without_namespaces(change.identity[2])
        )
