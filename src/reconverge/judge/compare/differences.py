"""The plain difference between one object of a trial and its counterparts in the baselines."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from reconverge.history.history import History
from reconverge.history.records import Hit
from reconverge.judge.compare import disruption, values
from reconverge.judge.compare.fields import ABSENT, leaves, members
from reconverge.judge.compare.pairing import Item, Slot, slots
from reconverge.judge.compare.values import Side, VaryingToken
from reconverge.kube import conditions

IN_THE_ORDER = "in the order "
_UNORDERED = "the schema says that the list is a set or a map"
_CAME_AND_WENT = "the trial's history shows trouble here that came and went"
_PASSED_BY = "the baselines have this condition as the trace of a state that the trial skipped"
_A_CONDITION = re.compile(r"\.status\.conditions\[[^]]*\]")
_CLEAR: tuple[Any, ...] = ("", "0", "false", "null", [], {})
_OPPOSITE = {"True": "False", "False": "True"}


class FieldDifference(NamedTuple):
    path: str
    expected: str
    actual: str
    evidence: str = ""
    """Why it means nothing. Empty if there is no evidence of that."""


class ObjectDiff:
    def __init__(self, slot: Slot) -> None:
        assert slot.ours
        self.entries: list[FieldDifference] = []
        self.links: list[tuple[object, str, VaryingToken]] = []
        """Each with its path, and the scope in which it must agree with others: None for all."""
        self._ours, self._usual = slot.ours.side, [example.side for example in slot.examples]
        self._compare("", (), self._ours, self._usual, slot.ours.label if slot.has_twins else None)

    def _compare(
        self, path: str, keys: tuple[str, ...], ours: Side, usual: list[Side], scope: object
    ) -> None:
        """`keys` is the path without its steps into lists."""
        if all(side.value == ours.value for side in usual):
            return
        alike = [side for side in usual if type(side.value) is type(ours.value)]
        if not alike or isinstance(ours.value, str):
            found = values.likeness(path, ours, alike) if alike else None
            other = next(side.value for side in usual if side.value != ours.value)
            self._add(path, other, ours.value, found.evidence if found else "")
            if found:
                self.links += [(scope, path, link) for link in found.links]
        else:
            self._compare_items(path, keys, ours, alike, scope)

    def _compare_items(
        self, path: str, keys: tuple[str, ...], ours: Side, alike: list[Side], scope: object
    ) -> None:
        """Pair the items of a mapping or a list with the baselines', and compare each pair."""
        paired = []
        for slot in slots(_items(ours, path), [_items(side, path) for side in alike]):
            if slot.ours and slot.examples and self._has_a_usual_label(path, slot):
                paired.append(slot)
                below = (*keys, slot.ours.label) if isinstance(ours.value, dict) else keys
                inner = (scope, path + slot.ours.step) if slot.has_twins else scope
                sides = [example.side for example in slot.examples]
                self._compare(path + slot.ours.step, below, slot.ours.side, sides, inner)
                continue
            if slot.ours:
                self._added(path + slot.ours.step, slot.ours.side.value)
            if slot.examples:
                item = slot.examples[0]
                evidence = self._why_absent(path + item.step, slot)
                for field in leaves(item.side.value, path=path + item.step):
                    self._add(field.path, field.value, ABSENT, evidence)
        if isinstance(ours.value, list):
            self._compare_order(path, keys, [slot for slot in paired if all(slot.usual)])

    def _why_absent(self, path: str, slot: Slot) -> str:
        """A condition such as Progressing=False is there only if it was once True."""
        if not all(slot.usual):
            return values.VARIES
        if not _A_CONDITION.fullmatch(path) or not self._ours.renamer.history.of(Hit):
            return ""
        usual = (_stored(item.side, f"{path}.status") for item in slot.examples)
        is_a_trace = all(past[:1] == ["True"] and past[-1] == "False" for past in usual)
        return _PASSED_BY if is_a_trace and not _stored(self._ours, f"{path}.status") else ""

    def _add(self, path: str, expected: Any, actual: Any, evidence: str) -> None:
        expected, actual = (conditions.spell(value) or '""' for value in (expected, actual))
        self.entries.append(FieldDifference(path, expected, actual, evidence))

    def _has_a_usual_label(self, path: str, slot: Slot) -> bool:
        """A key such as `Member-3fa` may be made up in each run."""
        items = [*filter(None, [slot.ours]), *slot.examples]
        if slot.is_by_label or not all(item.label for item in items):
            return True
        ours, *usual = (item.side.holding(item.label) for item in items)
        return values.likeness(path, ours, usual) is not None

    def _added(self, path: str, value: Any) -> None:
        is_a_condition = isinstance(value, dict) and str(value.get("status")) in _OPPOSITE
        if value and isinstance(value, dict | list) and not is_a_condition:
            for member in members(value, path):
                self._added(path + member.step, member.value)
            return
        if is_a_condition:
            is_over = self._first_trouble(f"{path}.status") == _OPPOSITE[value["status"]]
        else:
            is_over = value in _CLEAR and bool(self._first_trouble(path))
        for field in leaves(value, path=path):
            self._add(field.path, ABSENT, field.value, _CAME_AND_WENT if is_over else "")

    def _first_trouble(self, path: str) -> str:
        """What the target reported here before it got over a fault, unless a baseline has it."""
        is_a_report = path.startswith((".status", ".metadata.annotations"))
        if not is_a_report or not self._ours.renamer.history.of(Hit):
            return ""
        moment, first = next(_past(self._ours, path), (0.0, ""))
        is_usual = any(first == had for side in self._usual for _, had in _past(side, path))
        return "" if is_usual or moment > _recovery(self._ours.renamer.history) else first

    def _compare_order(self, path: str, keys: tuple[str, ...], paired: list[Slot]) -> None:
        runs = list(zip(*([slot.ours, *slot.usual] for slot in paired), strict=True))
        orders = [[n for _, n in sorted((i.place, n) for n, i in enumerate(run))] for run in runs]
        if not (others := [order for order in orders if order != orders[0]]):
            return
        names = [item.label or conditions.spell(item.side.value) for item in runs[0]]
        evidence = ""
        if values.is_usual_order(orders[0], orders[1:]):
            evidence = values.VARIES
        elif _is_unordered(keys, runs[0]):
            evidence = _UNORDERED
        elif self._is_reordered_by_a_fault(runs[0], orders):
            evidence = disruption.REORDERED
        expected, actual = (", ".join(names[i] for i in order) for order in (others[0], orders[0]))
        self._add(path, IN_THE_ORDER + expected, IN_THE_ORDER + actual, evidence)

    def _is_reordered_by_a_fault(self, items: Sequence[Item], orders: list[list[int]]) -> bool:
        ours, *usual = ([items[n].side.value for n in order] for order in orders)
        history = self._ours.renamer.history
        return any(disruption.explains_the_order(history, ours, other) for other in usual)


def _items(side: Side, path: str) -> list[Item]:
    found = enumerate(members(side.value, path))
    return [Item(label, step, place, side.holding(value)) for place, (label, step, value) in found]


def _recovery(history: History) -> float:
    """When the last request that a fault refused was sent again, and succeeded."""
    refused, moment = "", math.inf
    for exchange in history.exchanges:
        if exchange.was_hit and exchange.failed and not exchange.request.background:
            refused, moment = exchange.request.describe(), math.inf
        elif exchange.succeeded and exchange.request.describe() == refused:
            moment = min(moment, exchange.request.t)
    return moment


def _stored(side: Side, path: str) -> list[str]:
    """The value at a path in each version of an object that has one."""
    versions = side.renamer.history.lives.get(side.change.uid, ())
    statuses = (leaves(version.object.get("status"), path=".status") for version in versions)
    return [str(field.value) for fields in statuses for field in fields if field.path == path]


def _past(side: Side, path: str) -> Iterator[tuple[float, str]]:
    """Each value at a path or below it that was stored or sent, in order, but for clear ones."""
    history, change = side.renamer.history, side.change
    versions = [(version.t, version.object) for version in history.lives.get(change.uid, ())]
    versions += [(w.t, w.body) for w in history.writes(after=0.0) if w.identity == change.identity]
    for moment, obj in sorted(versions, key=lambda version: version[0]):
        for field in leaves(obj):
            is_here = field.path == path or field.path.startswith((f"{path}.", f"{path}["))
            if is_here and field.value and field.value != "Unknown":
                yield moment, conditions.spell(field.value)


def _is_unordered(keys: tuple[str, ...], items: Sequence[Item]) -> bool:
    """The server lists the items of a set or a map in `managedFields`, and of no other list."""
    # Both are maps for merging. Yet init containers run in order, and $(NAME) looks only back.
    refers_back = keys[-1] == "env" and any("$(" in repr(item.side.value) for item in items)
    if keys[-1] == "initContainers" or refers_back:
        return False
    managers = items[0].side.change.object["metadata"].get("managedFields") or ()
    nodes = [manager.get("fieldsV1") or {} for manager in managers]
    for key in keys:
        nodes += [child for node in nodes for name, child in node.items() if name.startswith("k:")]
        nodes = [node[f"f:{key}"] for node in nodes if f"f:{key}" in node]
    return any(name.startswith(("k:", "v:")) for node in nodes for name in node)
