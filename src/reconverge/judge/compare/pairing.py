"""Which object, key or item of a trial stands for which in each baseline."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconverge.judge.compare.fields import leaves
from reconverge.judge.compare.values import Side

# Beyond this many unlike items, each is held against only the nearest of the others.
_MOST_CANDIDATES = 100

_Marks = frozenset[tuple[object, str]]


class Item(NamedTuple):
    label: str
    step: str
    place: int
    """Its index among its siblings."""
    side: Side


class Slot(NamedTuple):
    ours: Item | None
    usual: list[Item | None]
    """One for each baseline."""
    is_by_label: bool = True
    has_twins: bool = False
    """Whether nothing tells it from a sibling, so that the pairing is arbitrary."""
    stand_ins: Sequence[Item] = ()
    """From baselines that have fewer items, the most alike. They show what varies in one."""

    @property
    def examples(self) -> list[Item]:
        return [*filter(None, self.usual), *self.stand_ins]


def slots(ours: list[Item], usual: Sequence[list[Item]]) -> Iterator[Slot]:
    """Items pair by their label. Those whose label is new in each run pair by their content."""
    runs = [ours, *usual]
    counts = (Counter(item.label for item in run) for run in runs)
    unfit = {""} | {label for count in counts for label, times in count.items() if times > 1}
    mine, *theirs = ({item.label: item for item in run if item.label not in unfit} for run in runs)
    paired = set()
    for label in theirs[0] | mine:
        found = [run.get(label) for run in theirs]
        if all(found) or (label in mine and any(found)):
            paired.add(label)
            yield Slot(mine.get(label), found)
    yield from _by_content([[item for item in run if item.label not in paired] for run in runs])


def _by_content(runs: list[list[Item]]) -> Iterator[Slot]:
    if not any(runs[1:]):
        yield from (Slot(item, [None] * len(runs[1:]), is_by_label=False) for item in runs[0])
        return
    marks = [list(map(_marks, run)) for run in runs]
    steady = frozenset.intersection(*(frozenset().union(*run) for run in marks[1:] if run))
    marks = [[marks & steady for marks in run] for run in marks]
    model = max(marks[1:], key=len)
    twins, matches = Counter(model), [_match(run, model) for run in marks]
    for place, wanted in enumerate(model):
        found = [
            run[m[place]] if place in m else None for run, m in zip(runs, matches, strict=True)
        ]
        stand_ins = [
            run[_likest(wanted, its_marks)]
            for run, its_marks, item in zip(runs[1:], marks[1:], found[1:], strict=True)
            if run and not item
        ]
        yield Slot(found[0], found[1:], False, twins[wanted] > 1 or bool(stand_ins), stand_ins)
    for index in sorted(set(range(len(runs[0]))) - set(matches[0].values())):
        yield Slot(runs[0][index], [None] * len(runs[1:]), is_by_label=False)


def _marks(item: Item) -> _Marks:
    """Each word in it, with the place where it stands."""
    fields = leaves({"label": item.label, "value": item.side.value})
    return frozenset(
        (f.key, word) for f in fields for word in re.findall(r"\w+|^\W*$", str(f.value))
    )


def _likest(wanted: _Marks, among: list[_Marks]) -> int:
    return min(range(len(among[:_MOST_CANDIDATES])), key=lambda index: len(among[index] ^ wanted))


def _match(run: list[_Marks], model: list[_Marks]) -> dict[int, int]:
    """For each place in the model, the index of the item that fills it. The likest go first."""
    free = defaultdict[_Marks, deque[int]](deque)
    for place, marks in enumerate(model):
        free[marks].append(place)
    found = {free[marks].popleft(): index for index, marks in enumerate(run) if free[marks]}
    places = sorted(set(range(len(model))) - found.keys())
    left = sorted(set(range(len(run))) - set(found.values()))
    pairs = sorted(
        (len(run[index] ^ model[place]), place, index)
        for number, index in enumerate(left)
        for place in places[max(0, number - _MOST_CANDIDATES) : number + _MOST_CANDIDATES]
    )
    taken = set()
    for _, place, index in pairs:
        if place not in found and index not in taken:
            found[place] = index
            taken.add(index)
    return found
