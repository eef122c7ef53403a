"""The objects at the end of a history, and how they differ from those of the baselines."""

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from reconverge.history.history import History
from reconverge.history.records import Change, Identity
from reconverge.judge.compare import disruption, failover, signatures, values
from reconverge.judge.compare.differences import FieldDifference, ObjectDiff
from reconverge.judge.compare.excuses import Excuse, Excuses, matcher, of_any_item
from reconverge.judge.compare.pairing import Item, Slot, slots
from reconverge.judge.compare.placement import PLACED
from reconverge.judge.compare.renaming import Renamer
from reconverge.judge.compare.values import Side, VaryingToken

_Linked = tuple[Identity, Change, object, str, VaryingToken]
"""A token that varies, with its object, its scope and its path."""


@dataclass(frozen=True)
class Difference:
    name: Identity
    """Its last part is empty for objects whose names are not the same in every baseline."""
    path: str
    """Empty if the number of objects differs."""
    expected: str
    actual: str
    change: Change | None
    excuse: Excuse | None = None

    @property
    def plural(self) -> str:
        return self.name[0].partition(".")[0]

    def overlaps(self, other: "Difference") -> bool:
        """Whether both are at one place of an object, or one is below the other."""
        shorter, longer = sorted((self.path, other.path), key=len)
        return self.name == other.name and longer.startswith(shorter)

    def __str__(self) -> str:
        label = f"{self.plural}/{self.name[2] or '*'}"
        if not self.path:
            return f"{label}: {self.actual}; the baseline has {self.expected}"
        return f"{label} {self.path} is {self.actual}, not {self.expected}"


class EndState:
    """The objects of one history as they last stood. Ask again as the history grows."""

    def __init__(self, history: History, last_touch: Callable[[str], str] = str) -> None:
        self.history = history
        self.renamer = Renamer(history, last_touch)

    def written(self) -> set[Identity]:
        """What the target wrote or tried to. Of its locks, those that it created."""
        outside = {c.identity for c in self.history.in_services() if c.event != "EXISTING"}
        locks = (exchange for exchange in self.history.exchanges if exchange.request.claims_lock)
        created = {
            exchange.identity
            for exchange in locks
            if exchange.reply and exchange.reply.stored == 201
        }
        return set(map(self._name, self.history.written_by_target() | created | outside))

    def recorded(self) -> set[Identity]:
        return set(map(self._name, {change.identity for change in self.history.of(Change)}))

    def objects(self, names: set[Identity]) -> list[tuple[Identity, Side]]:
        return self._sides(self.history.standing(), names)

    def originals(self, names: set[Identity]) -> list[tuple[Identity, Side]]:
        """Those that were there before the trial, as they were then."""
        return self._sides([c for c in self.history.of(Change) if c.event == "EXISTING"], names)

    def _sides(self, changes: list[Change], names: set[Identity]) -> list[tuple[Identity, Side]]:
        named = ((self._name(change.identity), change) for change in changes)
        renamer = self.renamer
        return [(n, Side(renamer.renamed(c), renamer, c)) for n, c in named if n in names]

    def _name(self, identity: Identity) -> Identity:
        return identity[0], self.renamer.name(identity[1]), self.renamer.name(identity[2])


class Comparison:
    def __init__(self, baselines: Sequence[History], excuses: Excuses) -> None:
        self._excuses = excuses
        self._baselines = list(map(EndState, baselines))
        self._written = set().union(*(baseline.written() for baseline in self._baselines))
        self._recorded = [baseline.recorded() for baseline in self._baselines]
        self._known: dict[str, tuple[list[object], ObjectDiff]] = {}
        self._swapped: dict[tuple[str, str], tuple[Comparison, EndState]] = {}

    def unexcused(self, state: EndState) -> Iterator[Difference]:
        return (difference for difference in self.differences(state) if not difference.excuse)

    def differences(self, state: EndState) -> Iterator[Difference]:
        """Every one, with its excuse if it has any."""
        baselines = [baseline.history for baseline in self._baselines]
        if not (members := failover.swapped_members(state.history, baselines)):
            yield from self._plain_differences(state)
            return
        if members not in self._swapped:
            swapped = EndState(state.history, failover.swapping(*members))
            self._swapped[members] = Comparison(baselines, self._excuses), swapped
        comparison, swapped = self._swapped[members]
        left = [other for other in comparison._plain_differences(swapped) if not other.excuse]
        for difference in self._plain_differences(state):
            if difference.excuse or any(map(difference.overlaps, left)):
                yield difference
            else:
                place = of_any_item(difference.plural + difference.path)
                excuse = Excuse("evidence", failover.SWAPPED, place, str(difference))
                yield replace(difference, excuse=excuse)

    def _plain_differences(self, state: EndState) -> Iterator[Difference]:
        linked: list[_Linked] = []
        for resource, (ours, *usual) in sorted(self._by_resource(state).items()):
            found = sorted(slots(ours, usual), key=lambda slot: (slot.ours or slot.examples[0])[0])
            pool = [slot for slot in found if not (slot.is_by_label and all(slot.usual))]
            yield from self._count(state, resource, pool)
            for slot in found:
                namespace, _, name = (slot.ours or slot.examples[0]).label.partition("/")
                is_named = slot.is_by_label and all(slot.usual)
                identity = (resource, namespace, name if is_named else "")
                if is_named and not slot.ours:
                    yield self._labelled(state, identity, None, FieldDifference("", "1", "none"))
                elif slot.ours and slot.examples:
                    change, diff = slot.ours.side.change, self._diff(resource, slot)
                    yield from (self._labelled(state, identity, change, e) for e in diff.entries)
                    linked += [(identity, change, *link) for link in diff.links]
        yield from self._broken_links(state, linked)
        for identity, side in self._remains(state):
            entry = FieldDifference("", "none", side.change.identity[2], disruption.REMAINS)
            yield self._labelled(state, identity, side.change, entry)

    def _remains(self, state: EndState) -> list[tuple[Identity, Side]]:
        """The pods that a fault ended, and whose successors have other names."""
        if not (ended := {change.uid for change in disruption.remains(state.history)}):
            return []
        names = (self._written | state.written()).difference(*self._recorded)
        return [(name, side) for name, side in state.objects(names) if side.change.uid in ended]

    def _by_resource(self, state: EndState) -> dict[str, list[list[Item]]]:
        """The objects that the target wrote in any run, for each run. The trial's are first."""
        names = (self._written | state.written()) - {name for name, _ in self._remains(state)}
        # An object of the set-up is in a history only if it changed. Else it is as it began.
        originals = state.originals(names)
        runs = [state.objects(names) + self._baselines[0].originals(names - state.recorded())]
        for baseline, recorded in zip(self._baselines, self._recorded, strict=True):
            runs.append(baseline.objects(names) + [e for e in originals if e[0] not in recorded])
        found = defaultdict[str, list[list[Item]]](lambda: [[] for _ in runs])
        for number, run in enumerate(runs):
            for (resource, namespace, name), side in run:
                found[resource][number].append(Item(f"{namespace}/{name}", "", 0, side))
        return found

    def _count(self, state: EndState, resource: str, pool: list[Slot]) -> Iterator[Difference]:
        """For objects whose names vary, the baselines give a range."""
        ours = [slot.ours for slot in pool if slot.ours]
        counts = [sum(map(bool, run)) for run in zip(*(slot.usual for slot in pool), strict=True)]
        is_unpaired = any(all(s.usual) if not s.ours else not s.examples for s in pool)
        if pool and (is_unpaired or set(counts) != {len(ours)}):
            least, most = min(counts), max(counts)
            is_usual = least <= len(ours) <= most and not is_unpaired
            names = ", ".join(item.side.change.identity[2] for item in ours) or "none"
            expected = str(least if len(ours) < least else most)
            entry = FieldDifference("", expected, names, values.VARIES if is_usual else "")
            namespace = (ours or pool[0].examples)[0].label.partition("/")[0]
            last = max((item.side.change for item in ours), key=lambda c: c.t, default=None)
            yield self._labelled(state, (resource, namespace, ""), last, entry)

    def _diff(self, resource: str, slot: Slot) -> ObjectDiff:
        """A growing history is compared again and again, and most objects have not changed."""
        assert slot.ours
        key, side = f"{resource} {slot.ours.label}", slot.ours.side
        compared: list[object] = [item.side.value for item in (slot.ours, *slot.examples)]
        before, diff = self._known.get(key, ([], None))
        if diff and len(before) == len(compared) and all(map(operator.is_, before, compared)):
            return diff
        diff = ObjectDiff(slot)
        evidence = {entry.evidence for entry in diff.entries}
        if "" in evidence and side.renamer.history.hide_secrets_in(side.change):
            hidden = side.holding(side.renamer.renamed(side.change))
            return ObjectDiff(slot._replace(ours=slot.ours._replace(side=hidden)))
        # A copy of a resourceVersion goes stale, or comes right, while its own object stands still.
        # So does the name of a pod's node.
        if evidence.isdisjoint(("", values.BY_THE_SERVER, PLACED)):
            self._known[key] = compared, diff
        return diff

    def _broken_links(self, state: EndState, linked: list[_Linked]) -> Iterator[Difference]:
        """What is equal in the baselines is equal here, and made-up values that differ still do."""
        votes, is_ignored = Counter(link[-1] for link in linked), matcher(self._excuses.ignore)
        first: dict[tuple[object, object], tuple[VaryingToken, str]] = {}
        # The value that most places agree on is taken for the right one, unless it is ignored.
        linked.sort(key=lambda e: (bool(is_ignored(e[1].plural + e[3])), -votes[e[-1]]))
        signed = self._signed(state, linked)
        for name, change, scope, path, link in linked:
            place = change.plural + path
            same, where = first.setdefault((scope, link.usual), (link, place))
            if same.ours != link.ours:
                is_signed = link.is_made_up and (scope, link.usual) in signed
                evidence = signatures.PER_PROCESS if is_signed else ""
                entry = FieldDifference(path, f"{same.ours}, as in {where}", link.ours, evidence)
                yield self._labelled(state, name, change, entry)
            elif link.is_made_up:
                other, where = first.setdefault((scope, link.ours), (link, place))
                if set(other.usual).isdisjoint(link.usual):
                    entry = FieldDifference(path, f"another value than in {where}", link.ours)
                    yield self._labelled(state, name, change, entry)

    def _signed(self, state: EndState, linked: list[_Linked]) -> set[tuple[object, object]]:
        """The made-up values that are one in each baseline, and here one for each process."""
        groups = defaultdict[tuple[object, object], list[signatures.Signed]](list)
        for _, change, scope, path, link in linked:
            if link.is_made_up:
                groups[scope, link.usual].append(signatures.Signed(change, path, link.ours))
        baselines = [baseline.renamer for baseline in self._baselines]
        return {
            key
            for key, places in groups.items()
            if len({place.token for place in places}) > 1
            and signatures.differ_by_process(places, state.renamer, baselines)
        }

    def _labelled(
        self, state: EndState, name: Identity, change: Change | None, entry: FieldDifference
    ) -> Difference:
        path, expected, actual, evidence = entry
        bare = Difference(name, path, expected, actual, change)
        place, what = bare.plural + path, str(bare)
        if evidence:
            excuse: Excuse | None = Excuse("evidence", evidence, of_any_item(place), what)
        else:
            excuse = self._excuses.find(state.history, place, expected, actual, what)
        return Difference(name, path, expected, actual, change, excuse)
