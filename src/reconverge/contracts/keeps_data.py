"""`keeps-data`: the target deletes and overwrites nothing that it leaves be in the baseline."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.comparison.authorship import Authorship, Role, Roles, owners_of
from reconverge.comparison.fields import Key, leaves
from reconverge.contracts.contract import ComparingContract
from reconverge.contracts.outcome import ObjectRef, Outcome, Violation, first_shown
from reconverge.history.history import History
from reconverge.history.labels import INSTALLATION
from reconverge.history.records import Change, Hit, Step, UserWrite
from reconverge.kube import conditions

# What these hold cannot be made again from a spec.
_PRECIOUS = ("secrets", "persistentvolumeclaims", "persistentvolumes")
_CONTENT = ("spec", "data", "binaryData")
_ITS_OWN, _ANOTHERS = "which was in use", "which somebody else made"
_DELETED = "the target deleted {object}, {whose}. It does not in the baseline."
_OVERWRITTEN = "the target overwrote {field} of {object}, {whose}. It does not in the baseline."


class _Loss(NamedTuple):
    change: Change
    whose: str
    how: str
    key: Key = ()
    """The field that was overwritten. Empty if the object was deleted."""
    path: str = ""


class KeepsData(ComparingContract):
    name = "keeps-data"
    needs_the_same_work = False
    ignore: Texts = ()
    """Each is a resource, or a resource and a path: `secrets.data.token`. `*` is any text."""

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        roles, allowed = Roles(baselines), Counter[tuple[Role, Key]]()
        for baseline in baselines:
            losses = _losses(baseline, at_any_time=True)
            allowed |= Counter((roles.of(baseline, each.change), each.key) for each in losses)
        # What it does for the workload, it may do again for a change and for its undoing.
        times, is_usual_work = 1 + 2 * len(history.detours()), history.did_the_work_of(baselines[0])
        found, violations = Counter[tuple[Role, Key]](), []
        for loss in _losses(history, at_any_time=False):
            if loss.whose == _ITS_OWN and _follows_the_user(history, loss, is_usual_work):
                continue
            place = roles.of(history, loss.change), loss.key
            found[place] += 1
            # A field that the target manages in the baseline may take it more writes under a fault.
            is_managed = allowed[place] and loss.key and loss.change.resource != "secrets"
            if found[place] > times * allowed[place] and not is_managed:
                violations.append((loss.change.uid, self._violation(history, loss)))
        return self._outcome(history, violations)

    def _violation(self, history: History, loss: _Loss) -> Violation:
        return Violation(
            self.name,
            _OVERWRITTEN if loss.key else _DELETED,
            ObjectRef.of(loss.change),
            loss.path,
            actual=plain(loss.how),
            time=loss.change.t,
            evidence=(("how", plain(loss.how)), first_shown(history, loss.change)),
            details={"whose": loss.whose},
            may_be_chance=True,
            ignore=loss.change.plural + loss.path,
        )


def _follows_the_user(history: History, loss: _Loss, is_usual_work: bool) -> bool:
    """Whether a write of the user's that no baseline has called for the loss of an own object."""
    life, detours = history.lives[loss.change.uid], history.detours()
    deletions = [write.t for write in history.of(UserWrite) if write.verb == "delete" and detours]
    if not is_usual_work:
        deletions += [w.t for w in history.of(UserWrite) if w.verb == "delete"]
        deletions += [step.t for step in history.of(Step) if step.action == "delete"]
    if any(life[0].t < moment < loss.change.t for moment in deletions) and not loss.key:
        return True
    if any(began < life[0].t < undone for began, undone in detours):
        return True
    if loss.change.resource != "secrets" or not is_usual_work:
        return loss.change.resource == "secrets"
    # A Secret that only follows an edit ends with the values that it had before.
    before = [each for each in life if detours and each.t < detours[0][0] < loss.change.t]
    now = (each for each in history.standing() if each.identity == loss.change.identity)
    return bool(before) and any(not any(_overwrites(before[-1], each, "")) for each in now)


def _losses(history: History, *, at_any_time: bool) -> Iterator[_Loss]:
    """Each deletion or overwrite, by the target, of what somebody relies on.

    That is an object that somebody else made, or a Secret or a volume of its own that is in use.
    `at_any_time` takes its own objects even before they are in use.
    """
    authorship, work = Authorship(history), history.work_began
    made = {change.uid for change in history.created()}
    # A restart may write again what the start wrote. Of Secrets, that is a webhook's certificate.
    at_start = [write for write in history.writes(after=0.0) if write.t < work]
    installs = any(write.resource in INSTALLATION for write in history.writes(after=0.0))
    own = {write.identity for write in at_start if installs or write.resource != "secrets"}
    drifted = {hit.uid for hit in history.of(Hit)}
    for uid, life in authorship.lives.items():
        first = life[0]
        is_precious = first.resource in _PRECIOUS
        if first.background or first.identity in own or uid in drifted:
            continue
        if uid in made:
            since = (0.0 if at_any_time else authorship.published_at(uid)) if is_precious else None
            whose = _ITS_OWN
        else:
            since = 0.0 if is_precious or not owners_of(first) else None
            whose = _ANOTHERS
        if since is None:
            continue
        if uid in authorship.deleted and authorship.deleted[uid][0].t >= since:
            sign, request = authorship.deleted[uid]
            yield _Loss(sign, whose, request.describe())
        if uid not in made or first.resource == "secrets":
            for before, after in itertools.pairwise(life):
                if after.t >= since and authorship.is_the_targets(after):
                    yield from _overwrites(before, after, whose)


def _overwrites(before: Change, after: Change, whose: str) -> Iterator[_Loss]:
    old, new = ([*leaves({k: c.object.get(k) for k in _CONTENT})] for c in (before, after))
    kept = {(field.key, conditions.spell(field.value)) for field in new}
    for key, path, value in old:
        if value not in (None, "", [], {}) and (key, conditions.spell(value)) not in kept:
            now = [conditions.spell(field.value) for field in new if field.key == key]
            how = f"{conditions.spell(value)} became {', '.join(now) or 'absent'}"
            yield _Loss(after, whose, how, key, path)
