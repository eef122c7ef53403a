"""`no-harmful-states`: on its way, the target stores nothing wrong that others act on."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.comparison import meaning
from reconverge.comparison.authorship import Authorship, Role, Roles, owners_of
from reconverge.comparison.fields import SECRET, Field, Key, Normaliser
from reconverge.contracts import waits
from reconverge.contracts.contract import ComparingContract, ignoring
from reconverge.contracts.outcome import ObjectRef, Outcome, Violation, first_shown
from reconverge.history.history import History
from reconverge.history.records import Change, Hit, Step, UserWrite
from reconverge.history.timeline import name_of

# A status and an annotation only report. Other controllers, and pods, act on these.
_ACTED_ON = (".spec", ".data", ".binaryData", ".rules", ".subjects", ".webhooks")
_HASH = re.compile(r"(?=.*\d)[0-9a-z]{8,}")
_READY = re.compile(r"condition=(ready|available)(=true)?|jsonpath=.*=(ready|running)", re.I)
# What is said to be Ready does not work without these.
_NEEDED = (
    *("configmaps", "secrets", "services", "persistentvolumeclaims"),
    *("deployments.apps", "statefulsets.apps", "daemonsets.apps"),
)
_NEW_VALUE = "for a time, {field} of {object} was {actual}. In the baseline it is only {expected}."
_TOO_SOON = "{object} was {expected} before its {actual} existed. In the baseline it is not."

_Version = tuple[Change, list[Field]]


class NoHarmfulStates(ComparingContract):
    name = "no-harmful-states"
    needs_every_step = True
    under_a_lasting_fault = "skipped"
    ignore: Texts = ()
    """Each is a resource, or a resource and a path: `deployments.spec.replicas`."""

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        if any(hit.uid for hit in history.of(Hit)):
            return Outcome.not_applicable("a fault changed objects, so other states are right.")
        if history.was_hit_by("upgrade", "hurry") or history.had_a_change_undone:
            return Outcome.not_applicable("it came by another way than the baselines.")
        roles, ignored = Roles(baselines), ignoring(self.ignore)
        found = (
            *self._new_values(history, baselines, roles),
            *self._too_soon(history, baselines, roles),
        )
        first: dict[str, Violation] = {}
        for violation in found:
            if not ignored(violation.ignore):
                first.setdefault(violation.object.uid, violation)
        return Outcome.of(first.values())

    def _new_values(
        self, history: History, baselines: Sequence[History], roles: Roles
    ) -> Iterator[Violation]:
        """What the target put right again. What stays is for `same-end-state` to report."""
        if _has_racing_edits(history):
            return
        theirs, authorship = (
            [_lives(baseline, roles) for baseline in baselines],
            Authorship(history),
        )
        for role, lives in _lives(history, roles).items():
            if not all(role in each for each in theirs):
                continue
            usual = _Usual([[v for life in each[role] for v in life] for each in theirs])
            for life in lives:
                for number, (change, _) in enumerate(life[:-1]):
                    for field in (
                        usual.departures(life, number) if authorship.is_the_targets(change) else ()
                    ):
                        yield Violation(
                            self.name,
                            _NEW_VALUE,
                            ObjectRef.of(change),
                            field.path,
                            plain(", ".join(sorted(usual.values.get(field.key, ["absent"])))),
                            plain(field.value),
                            time=change.t,
                            evidence=(first_shown(history, change),),
                            may_be_chance=True,
                            ignore=change.plural + re.sub(r"\[\d+\]", "[*]", field.path),
                        )

    def _too_soon(
        self, history: History, baselines: Sequence[History], roles: Roles
    ) -> Iterator[Violation]:
        """An object that says Ready ahead of a child that it always has by then in the baseline."""
        usual = [dict(_children_when_ready(each, roles, later=False)) for each in baselines]
        for (step, role), (ready, child) in _children_when_ready(history, roles, later=True):
            if all((step, role) in each for each in usual):
                yield Violation(
                    self.name,
                    _TOO_SOON,
                    ObjectRef.of(ready),
                    expected="Ready",
                    actual=name_of(child),
                    time=ready.t,
                    evidence=(first_shown(history, ready),),
                    may_be_chance=True,
                    ignore=child.plural,
                )


class _Usual:
    """The values that the objects of one role ever have in the baselines."""

    def __init__(self, runs: list[list[_Version]]) -> None:
        per_run: list[dict[Key, set[str]]] = [defaultdict(set) for _ in runs]
        for values, versions in zip(per_run, runs, strict=True):
            for field in (field for _, fields in versions for field in fields):
                values[field.key].add(field.value)
        keys = set().union(*per_run)
        self.values = {k: v for k, v in per_run[0].items() if all(e.get(k) == v for e in per_run)}
        """Of the fields that all baselines agree on."""
        self._varying = keys - self.values.keys()
        self._loose = {key[:-1][:2] for key in keys if not all(key in each for each in per_run)}
        self._always = set.intersection(*({f.key for f in fs} for run in runs for _, fs in run))

    def departures(self, life: list[_Version], number: int) -> Iterator[Field]:
        """The fields of one version that are unlike the baselines', and that do not stay."""
        fields, final = life[number][1], {(field.key, field.value) for field in life[-1][1]}
        earlier = {(field.key, field.value) for _, each in life[:number] for field in each}
        for field in fields:
            if (field.key, field.value) not in final and self._is_wrong(field, earlier):
                yield field
        present = {field.key for field in fields}
        for field in life[-1][1]:
            # While an object is first filled in, a part of it may still be to come.
            was_there = any(key == field.key for key, _ in earlier) or (
                len(field.key) == 2 and not present
            )
            if field.key in self._always and field.key not in present and was_there:
                yield field._replace(value="absent")

    def _is_wrong(self, field: Field, earlier: set[tuple[Key, str]]) -> bool:
        key, value, known = field.key, field.value, self.values.get(field.key)
        if key in self._varying or meaning.error_words(f"{key[-1]} {value}") or SECRET in value:
            return False
        if known is None:
            return not any(key[:depth] in self._loose for depth in range(1, len(key)))
        had_it_right = any((key, each) in earlier for each in known)
        if value.isdecimal() and all(map(str.isdecimal, known)) and not had_it_right:
            # A number may still be on its way up, as when it counts what exists so far.
            return not 0 < int(value) <= max(map(int, known)) and value not in known
        # Part of a list, or the hash of that part, is a state on the way.
        words = set().union(*map(_words, known))
        return any(not _HASH.fullmatch(word) for word in _words(value) - words)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.replace("deleted ", "")))


def _lives(history: History, roles: Roles) -> dict[Role, list[list[_Version]]]:
    """The versions of each object that the target created, by role."""
    normaliser, lives, found = Normaliser(history), history.lives, defaultdict(list)
    for first in history.created():
        found[roles.of(history, first)].append(
            [
                (change, [f for f in normaliser.fields(change) if f.key[0] in _ACTED_ON])
                for change in lives[first.uid]
            ]
        )
    return found


def _has_racing_edits(history: History) -> bool:
    """Whether an object is written twice with no wait that we know of in between.

    Whether the target sees the first write is then chance.
    """
    pairs = itertools.pairwise(history.of(Step))
    edited = any(write.verb in ("update", "patch") for write in history.of(UserWrite))
    return edited or any(set(one.objects) & set(other.objects) for one, other in pairs)


def _children_when_ready(
    history: History, roles: Roles, *, later: bool
) -> Iterator[tuple[tuple[str, Role], tuple[Change, Change]]]:
    """For each wait for Ready, the children that were created before it came true, or later."""
    for step in history.of(Step):
        if not step.expects or not _READY.fullmatch(step.expects.condition):
            continue
        ready = waits.cause_of(history, step)
        first: dict[Role, Change] = {}
        for child in history.created() if ready and ready.version.isdecimal() else ():
            if ready and child.resource in _NEEDED and ready.uid in owners_of(child):
                first.setdefault(roles.of(history, child), child)
        for role, child in first.items():
            # The observer has a watch for each resource, so only versions tell which came first.
            if (
                ready
                and child.version.isdecimal()
                and (int(child.version) > int(ready.version)) == later
            ):
                yield (f"{step.number} {step.text}", role), (ready, child)
