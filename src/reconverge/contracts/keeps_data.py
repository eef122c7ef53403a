"""`keeps-data`: the target deletes and overwrites nothing that it leaves be in the baseline."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.comparison.authorship import Authorship, Role, Roles, owners_of
from reconverge.comparison.fields import Key, leaves
from reconverge.contracts.contract import UNDONE, ComparingContract, ignoring
from reconverge.contracts.outcome import ObjectRef, Outcome, Violation, first_shown
from reconverge.history.history import History
from reconverge.history.records import Change, Hit
from reconverge.kube import conditions

# What these hold cannot be made again from a spec.
_PRECIOUS = ("secrets", "persistentvolumeclaims", "persistentvolumes")
_CONTENT = ("spec", "data", "binaryData")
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
    ignore: Texts = ()
    """Each is a resource, or a resource and a path: `secrets.data.token`. `*` is any text."""

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        if history.had_a_change_undone:
            return Outcome.not_applicable(UNDONE)
        roles, ignored = Roles(baselines), ignoring(self.ignore)
        allowed: Counter[tuple[Role, Key]] = Counter()
        for baseline in baselines:
            losses = _losses(baseline, at_any_time=True)
            allowed |= Counter((roles.of(baseline, each.change), each.key) for each in losses)
        found: dict[tuple[Role, Key], list[_Loss]] = defaultdict(list)
        for loss in _losses(history, at_any_time=False):
            if not ignored(loss.change.plural + loss.path):
                found[roles.of(history, loss.change), loss.key].append(loss)
        first: dict[str, _Loss] = {}
        for place, losses_there in found.items():
            # A field that the target manages in the baseline may take it more writes under a fault.
            is_managed = allowed[place] and place[1] and place[0][0] != "secrets"
            for loss in () if is_managed else losses_there[allowed[place] :]:
                first.setdefault(loss.change.uid, loss)
        return Outcome.of(self._violation(history, loss) for loss in first.values())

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


def _losses(history: History, *, at_any_time: bool) -> Iterator[_Loss]:
    """Each deletion or overwrite, by the target, of what somebody relies on.

    That is an object that somebody else made, or a Secret or a volume of its own that is in use.
    `at_any_time` takes its own objects even before they are in use.
    """
    authorship, work = Authorship(history), history.began("work") or 0.0
    made = {change.uid for change in history.created()}
    # What a starting target writes, such as its webhook's certificate, a restart may write again.
    own = {write.identity for write in history.writes(after=0.0) if write.t < work}
    drifted = {hit.uid for hit in history.of(Hit)}
    for uid, life in authorship.lives.items():
        first = life[0]
        is_precious = first.resource in _PRECIOUS
        if first.background or first.identity in own or uid in drifted:
            continue
        if uid in made:
            since = (0.0 if at_any_time else authorship.published_at(uid)) if is_precious else None
            whose = "which was in use"
        else:
            since = 0.0 if is_precious or not owners_of(first) else None
            whose = "which somebody else made"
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
    kept = {(field.key, field.value) for field in new}
    for key, path, value in old:
        if (key, value) not in kept:
            now = [conditions.spell(field.value) for field in new if field.key == key]
            how = f"{conditions.spell(value)} became {', '.join(now) or 'absent'}"
            yield _Loss(after, whose, how, key, path)
