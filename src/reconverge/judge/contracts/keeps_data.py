"""`keeps-data`: the target deletes and overwrites nothing that it leaves be in the baseline."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.history.classifier import INSTALLATION
from reconverge.history.history import History
from reconverge.history.records import Change, Hit, Identity, Step, UserWrite
from reconverge.judge.compare.authorship import Authorship, Role, Roles, owners_of
from reconverge.judge.compare.excuses import Excuse
from reconverge.judge.compare.fields import ABSENT, Key, leaves
from reconverge.judge.contracts.contract import ComparingContract
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef, Outcome, first_shown
from reconverge.kube import conditions

# What these hold cannot be made again from a spec.
_PRECIOUS = ("secrets", "persistentvolumeclaims", "persistentvolumes")
_CONTENT = ("spec", "data", "binaryData")
_ITS_OWN, _ANOTHERS = "which was in use", "which somebody else made"
_DELETED = "the target deleted {object}, {whose}."
_OVERWRITTEN = "the target overwrote {field} of {object}, {whose}."
_NEVER, _LESS_OFTEN = "It does not in the baseline.", "It does that less often in the baseline."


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
            allowed |= Counter((roles.of(baseline, loss.change), loss.key) for loss in losses)
        # What it does for the workload, it may do again for a change and for its undoing.
        times, found = 1 + 2 * len(history.detours()), Counter[tuple[Role, Key]]()
        violations, excused = [], []
        for loss in _losses(history, at_any_time=False):
            place = (roles.of(history, loss.change), loss.key)
            violation = self._violation(history, loss, _LESS_OFTEN if allowed[place] else _NEVER)
            if loss.whose == _ITS_OWN and (why := _why_called_for(history, baselines, roles, loss)):
                excused.append(Excuse("evidence", why, violation.ignore, violation.sentence))
                continue
            found[place] += 1
            # A field that the target manages in the baseline may take it more writes under a fault.
            is_managed = allowed[place] and loss.key and loss.change.resource != "secrets"
            if found[place] > times * allowed[place] and not is_managed:
                violations.append((loss.change.uid, violation))
        return self._outcome(history, violations, excused)

    def _violation(self, history: History, loss: _Loss, in_the_baseline: str) -> ContractViolation:
        return ContractViolation(
            self.name,
            f"{_OVERWRITTEN if loss.key else _DELETED} {in_the_baseline}",
            ObjectRef.of(loss.change),
            loss.path,
            actual=plain(loss.how),
            time=loss.change.t,
            evidence=(("how", plain(loss.how)), first_shown(history, loss.change)),
            details={"whose": loss.whose},
            may_be_chance=True,
            ignore=loss.change.plural + loss.path,
        )


def _why_called_for(
    history: History, baselines: Sequence[History], roles: Roles, loss: _Loss
) -> str | None:
    """How a write of the user's that no baseline has called for the loss of an own object."""
    life, detours = history.lives[loss.change.uid], history.detours()
    is_usual_work = history.did_the_work_of(baselines[0])
    if is_usual_work and not any(began < loss.change.t for began, _ in detours):
        return None
    deletions = [write.t for write in history.of(UserWrite) if write.verb == "delete"]
    deletions += [s.t for s in history.of(Step) if s.action == "delete" and not is_usual_work]
    if not loss.key and any(life[0].t < moment < loss.change.t for moment in deletions):
        return "the user had deleted an object since it was made"
    role = roles.of(history, loss.change)
    usual = [c for run in baselines for c in run.standing() if roles.of(run, c) == role]
    if not usual and any(began < life[0].t < undone for began, undone in detours):
        return "it was made for an edit that the user took back"
    if loss.change.resource == "secrets" and not is_usual_work:
        return "it followed a write of the user's, and no other run makes that write"
    before_the_edit = [change for change in life if detours and change.t < detours[0][0]][-1:]
    if _is_set_right_again(history, loss, [*before_the_edit, *usual]):
        return "it followed an edit, and ends with its usual value"
    return None


def _is_set_right_again(history: History, loss: _Loss, right_versions: list[Change]) -> bool:
    """Whether what a Secret lost is, in the end, as in one of these versions."""
    if loss.change.resource != "secrets":
        return False
    now = [change for change in history.standing() if change.identity == loss.change.identity]
    for right, last in itertools.product(right_versions, now):
        still_lost = {overwrite.key for overwrite in _overwrites(right, last, "")}
        if not still_lost or (loss.key and loss.key not in still_lost):
            return True
    return False


def _written_at_start(history: History) -> set[Identity]:
    """What a restart may write again. Of Secrets, that is only a webhook's certificate."""
    writes = list(history.writes(after=0.0))
    protected = set(_PRECIOUS)
    if any(write.resource in INSTALLATION for write in writes):
        protected.discard("secrets")
    at_start = (write for write in writes if write.t < history.work_began)
    return {write.identity for write in at_start if write.resource not in protected}


def _losses(history: History, *, at_any_time: bool) -> Iterator[_Loss]:
    """Each deletion or overwrite, by the target, of what somebody relies on.

    That is an object that somebody else made, or a Secret or a volume of its own that is in use.
    `at_any_time` takes its own objects even before they are in use.
    """
    authorship, own = Authorship(history), _written_at_start(history)
    made = {change.uid for change in history.created()}
    drifted = {hit.uid for hit in history.of(Hit)}
    for uid, life in authorship.lives.items():
        first = life[0]
        is_precious = first.resource in _PRECIOUS
        if first.background or first.identity in own or uid in drifted:
            continue
        if uid in made:
            since = None
            if is_precious:
                since = 0.0 if at_any_time else authorship.published_at(uid)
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
    old, new = (
        leaves({k: c.object[k] for k in _CONTENT if k in c.object}) for c in (before, after)
    )
    now = {path: conditions.spell(value) for _, path, value in new}
    for key, path, value in old:
        if value not in (None, "") and now.get(path) != conditions.spell(value):
            how = f"{conditions.spell(value)} became {now.get(path, ABSENT)}"
            yield _Loss(after, whose, how, key, path)
