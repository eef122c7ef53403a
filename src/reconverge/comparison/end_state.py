"""The objects at the end of a history, and how they differ from those of the baselines."""

import functools
import operator
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconverge.comparison import meaning
from reconverge.comparison.fields import SECRET, Field, Key, Normaliser
from reconverge.history.history import History
from reconverge.history.records import WRITES, Change, Identity, Reply, Request
from reconverge.kube import conditions, locks
from reconverge.kube.resources import Object

_LEASES = "leases.coordination.k8s.io"
_HASH = re.compile(r"\.metadata\.(annotations|labels)\..*(hash|checksum)(?![a-z])", re.IGNORECASE)
_VOLUMES = ("persistentvolumeclaims", "persistentvolumes")
_CONDITIONS = (".status", ".conditions")


class Entry(NamedTuple):
    change: Change
    fields: list[Field]


@dataclass(frozen=True)
class Difference:
    name: Identity
    """Its last part is empty for objects whose names are generated."""
    path: str
    """Empty if the number of objects differs."""
    expected: str
    actual: str
    change: Change | None

    @property
    def plural(self) -> str:
        return self.name[0].partition(".")[0]

    def __str__(self) -> str:
        label = f"{self.plural}/{self.name[2] or '*'}"
        if not self.path:
            return f"{label}: {self.actual}; the baseline has {self.expected}"
        return f"{label} {self.path} is {self.actual}, not {self.expected}"


class EndState:
    """The objects of one history as they last stood. Ask again as the history grows."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._normaliser = Normaliser(history)

    def written(self) -> set[Identity]:
        """What the target wrote or tried to, without its leader locks."""
        outside = {c.identity for c in self.history.in_services() if c.event != "EXISTING"}
        return set(map(self._name, self.history.written() | _leases_left(self.history) | outside))

    def objects(self, names: set[Identity]) -> dict[Identity, Entry]:
        standing = (c for c in self.history.standing() if not locks.is_lock(c.resource, c.object))
        return {n: self._entry(c) for c in standing if (n := self._name(c.identity)) in names}

    def originals(self, names: set[Identity]) -> dict[Identity, Entry]:
        """Those that were there before the trial, as they were then."""
        first = (c for c in self.history.of(Change) if c.event == "EXISTING" and not c.background)
        return {n: self._entry(c) for c in first if (n := self._name(c.identity)) in names}

    def recorded(self) -> set[Identity]:
        return set(map(self._name, {change.identity for change in self.history.of(Change)}))

    def _entry(self, change: Change) -> Entry:
        """A Lease counts only by being there."""
        return Entry(change, [] if change.resource == _LEASES else self._normaliser.fields(change))

    def _name(self, identity: Identity) -> Identity:
        resource, namespace, name = identity
        plain = functools.partial(Normaliser.name, self.history)
        return resource, plain(namespace), plain(name)


def _leases_left(history: History) -> set[Identity]:
    """The Leases that the target created and that are no leader lock.

    A leader lock has a name of its own choosing, and is taken at the start or is renewed.
    """
    replies = {reply.id: reply for reply in history.of(Reply) if reply.stored in (200, 201)}
    work, made, held = history.began("work") or 0.0, set(), set()
    for write in history.of(Request):
        if write.key == _LEASES and write.verb in WRITES and write.id in replies:
            identity = (_LEASES, write.namespace, write.name or replies[write.id].name)
            if replies[write.id].stored == 201 and not write.dry_run:
                made.add(identity)
            if write.t < work or (replies[write.id].stored == 200 and write.verb != "delete"):
                held.add(identity)
    generated = {c.identity for c in history.standing() if c.object["metadata"].get("generateName")}
    return made - (held - generated)


class Comparison:
    """Learns from the baselines what varies by itself, and finds what else differs in a trial."""

    def __init__(self, baselines: Sequence[History], ignored: Callable[[str], object]) -> None:
        self._ignored = ignored
        self._last: dict[Identity, tuple[list[list[Field]], list[tuple[str, str, str]]]] = {}
        self._baselines = list(map(EndState, baselines))
        self._written = set().union(*(each.written() for each in self._baselines))
        self._recorded = [each.recorded() for each in self._baselines]
        self._usual_states = {
            (change.resource, each.get("type"), each.get("status"), each.get("reason"))
            for baseline in baselines
            for change in baseline.of(Change)
            for each in conditions.conditions_of(change.object)
        }

    def differences(self, state: EndState) -> Iterator[Difference]:
        if not state.history.had_a_change_undone:
            return self._all_differences(state)
        usual = self._baselines[0].history
        revisions = tuple(c.identity[2] for c in usual.created() if "revision" in c.plural)
        numbered = {change.plural for change in usual.created() if _is_numbered(change.object)}
        return (
            each
            for each in self._all_differences(state)
            if not _records_the_past(each, numbered, revisions)
        )

    def _all_differences(self, state: EndState) -> Iterator[Difference]:
        names = self._written | state.written()
        # An object of the set-up is in a history only if it changed. Else it is as it began.
        originals, recorded = state.originals(names), state.recorded()
        theirs = []
        for baseline, known in zip(self._baselines, self._recorded, strict=True):
            unchanged = {name: entry for name, entry in originals.items() if name not in known}
            theirs.append(unchanged | baseline.objects(names))
        unchanged = self._baselines[0].originals(names - recorded)
        named, upgraded = set(theirs[0]).intersection(*theirs), state.history.was_hit_by("upgrade")
        ours, *usual = (
            _grouped(each, named) for each in (unchanged | state.objects(names), *theirs)
        )
        for name in sorted(set(ours).union(*usual)):
            group, others = ours.get(name, []), [each.get(name, []) for each in usual]
            counts, last = {len(each) for each in others}, group[-1].change if group else None
            plural = name[0].partition(".")[0]
            if self._ignored(plural) or len(counts) > 1:
                continue
            if len(group) not in counts:
                found = ", ".join(entry.change.identity[2] for entry in group) or "none"
                yield Difference(name, "", str(min(counts)), found, last)
                continue
            for path, expected, actual in self._in_group(state, name, group, others):
                if not (upgraded and meaning.records_a_rollout(path, expected, actual)):
                    yield Difference(name, path, expected, actual, last)

    def _in_group(
        self, state: EndState, name: Identity, group: list[Entry], others: list[list[Entry]]
    ) -> list[tuple[str, str, str]]:
        """A growing history is compared again and again, and most objects have not changed."""
        compared = [entry.fields for entries in (group, *others) for entry in entries]
        before, found = self._last.get(name, ([], []))
        if len(before) != len(compared) or any(map(operator.is_not, before, compared)):
            runs = [self._compared(name[0].partition(".")[0], each) for each in (group, *others)]
            found = list(_in_fields(runs, self._excused(state, group, runs[1:])))
            self._last[name] = compared, found
        return found

    def _compared(self, plural: str, group: list[Entry]) -> list[Field]:
        fields = (field for entry in group for field in entry.fields)
        return [
            f
            for f in fields
            if not self._ignored(plural + f.path) and not meaning.counts_attempts(f)
        ]

    def _excused(
        self, state: EndState, group: list[Entry], usual: list[list[Field]]
    ) -> Callable[[Key], bool]:
        """A test for the fields that only show that trouble was reported and then cleared."""

        @functools.cache
        def free() -> set[Key]:
            known = {field.key[:3] for run in usual for field in run}
            return {key for entry in group for key in self._cleared(state, entry.change, known)}

        return lambda key: key[:2] == _CONDITIONS and bool({key[:3], key} & free())

    def _cleared(self, state: EndState, change: Change, known: set[Key]) -> Iterator[Key]:
        versions = [each.object for each in state.history.lives.get(change.uid, ())]
        for now in conditions.conditions_of(change.object):
            kind = now.get("type", "")
            key, past = (
                (*_CONDITIONS, f"[{kind}]"),
                meaning.past_of(kind, versions or [change.object]),
            )
            if key not in known:
                yield from [key] * meaning.is_cleared(past)
                continue
            troubled = [
                each
                for each in past
                if each.get("status") != now.get("status")
                and (change.resource, kind, each.get("status"), each.get("reason"))
                not in self._usual_states
            ]
            for part in ("reason", "message") if troubled else ():
                stale = now.get(part) and now[part] in (each.get(part) for each in troubled)
                if not stale and not meaning.error_words(str(now.get(part, ""))):
                    yield (*key, f".{part}")


def _is_numbered(obj: Object) -> bool:
    """Whether it is marked as the record of one revision, as a CertificateRequest is."""
    meta = obj["metadata"]
    marks = (meta.get("labels") or {}) | (meta.get("annotations") or {})
    return any("revision" in key.lower() and value.isdecimal() for key, value in marks.items())


def _records_the_past(found: Difference, numbered: set[str], revisions: tuple[str, ...]) -> bool:
    """Whether it is what a sound target keeps of a change that was undone.

    A target with revisions keeps the old ones and their parts. Any keeps volumes, which cannot
    shrink. A Job, or an object of a `numbered` resource, stands for work that is done only once.
    """
    # Even the current revision may have another name, if that holds its number.
    if revisions and ("revision" in found.plural or found.name[2].startswith(revisions)):
        return True
    if found.plural in ("jobs", *numbered) or (numbered and found.path == ".status.revision"):
        return True
    if not found.path:
        is_more = found.actual != "none" and found.actual.count(",") >= int(found.expected)
        return is_more and bool(revisions or found.plural in _VOLUMES)
    values = found.path, found.expected, found.actual
    return (
        (bool(revisions) and ("revision" in found.path.lower() or not found.name[2]))
        or (found.plural in _VOLUMES and found.path.endswith(".storage"))
        # A hash may cover the generation. A real difference shows in the content too.
        or bool(_HASH.match(found.path))
        or meaning.notes_an_update(*values)
        or meaning.records_a_rollout(*values)
        or meaning.counts_changes(*values)
    )


def _grouped(objects: dict[Identity, Entry], named: set[Identity]) -> dict[Identity, list[Entry]]:
    """Objects whose names are generated are pooled by resource and namespace."""
    groups = defaultdict(list)
    for name, entry in objects.items():
        groups[name if name in named else (*name[:2], "")].append(entry)
    return groups


def _in_fields(
    runs: list[list[Field]], excused: Callable[[Key], bool]
) -> Iterator[tuple[str, str, str]]:
    """The path, expected and actual value of each field that differs. The trial's run is first."""
    optional: set[Key] = set()
    ours, *theirs = map(_by_key, generalised(runs, optional))
    for key in sorted(set(ours).union(*theirs)):
        fields = ours.get(key, [])
        actual = Counter(field.value for field in fields)
        usual = [Counter(field.value for field in run.get(key, ())) for run in theirs]
        is_optional = any(key[:depth] in optional for depth in range(1, len(key) + 1))
        if (
            actual in usual
            or _means_the_same(actual, usual, is_optional=is_optional)
            or excused(key)
        ):
            continue
        surplus, missing = actual - usual[0], usual[0] - actual
        shown = [f for f in fields if f.value in surplus] or theirs[0].get(key) or fields
        yield shown[0].path, _spelt(missing), _spelt(surplus)


def _means_the_same(actual: Counter[str], usual: list[Counter[str]], *, is_optional: bool) -> bool:
    seen = set().union(*usual)
    if actual and SECRET in seen:
        return True  # A value is hidden in a trial only once it has been put into a Secret.
    if not is_optional and all(each == usual[0] for each in usual):
        pair = [*actual.elements(), *usual[0].elements()]
        return len(pair) == 2 and actual.total() == 1 and meaning.is_reordered(*pair)
    sizes = {each.total() for each in usual}
    if not is_optional and len(sizes) == 1 and actual.total() not in sizes:
        return False
    always = functools.reduce(operator.and_, usual)
    return not always - actual and not any(
        meaning.departs_from(v, seen) for v in actual.keys() - seen
    )


def generalised(runs: list[list[Field]], optional: set[Key]) -> list[list[Field]]:
    """Put a pattern in place of keys that each baseline makes up afresh, such as `[Member-3fa]`.

    The first run is the trial's. Keys that only some baselines have are added to `optional`.
    """
    if all({f.key for f in run} == {f.key for f in runs[1]} for run in runs[2:]):
        return runs
    for depth in range(max(len(field.key) for run in runs for field in run)):
        steps: dict[Key, list[set[str]]] = defaultdict(lambda: [set() for _ in runs[1:]])  # noqa: B023
        for number, run in enumerate(runs[1:]):
            for field in (each for each in run if len(each.key) > depth):
                steps[field.key[:depth]][number].add(field.key[depth])
        patterns = {}
        for parent, sets in steps.items():
            steady = set.intersection(*sets)
            varying = set.union(*sets) - steady
            if all(each - steady for each in sets):
                stem = re.sub(r"[A-Za-z0-9]+$", "", os.path.commonprefix(sorted(varying)))  # noqa: RUF071
                patterns[parent] = steady, stem
            else:
                optional.update((*parent, step) for step in varying)
        runs = [[_with_pattern(field, depth, patterns) for field in run] for run in runs]
    return runs


def _with_pattern(field: Field, depth: int, patterns: dict[Key, tuple[set[str], str]]) -> Field:
    if len(field.key) <= depth or field.key[:depth] not in patterns:
        return field
    steady, stem = patterns[field.key[:depth]]
    if field.key[depth] in steady or not field.key[depth].startswith(stem):
        return field
    return field._replace(key=(*field.key[:depth], f"{stem}*", *field.key[depth + 1 :]))


def _by_key(fields: list[Field]) -> dict[Key, list[Field]]:
    found = defaultdict(list)
    for field in fields:
        found[field.key].append(field)
    return found


def _spelt(values: Counter[str]) -> str:
    return ", ".join(sorted(values.elements())) or "absent"
