"""`same-end-state`: the objects end as in the baseline, apart from what two baselines differ in."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from reconverge.base.documents import Texts
from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.contracts.contract import Break, Contract, first_shown, on_each_change
from reconverge.contracts.end_state import EndState, Fields, Name, pooled
from reconverge.history.history import History
from reconverge.history.records import Change, StepEnd

_SHOWN = 4
_Groups = dict[Name, list[tuple[Change, Fields]]]
_Difference = tuple[str, Change | None]


class SameEndState(Contract):
    name = "same-end-state"
    by_default = True
    under_a_lasting_fault = "silent"
    within: Duration = 30.0
    """How long after healing the objects may still differ."""
    ignore: Texts = ()
    """Each is a resource, or a resource and a path: `widgets.status.history`. `*` is any text."""

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        if not history.did_the_work_of(baselines):
            return None
        found = self.differences(history, baselines)
        if not found:
            return None
        facts = [("differs", plain(text)) for text, _ in found[:_SHOWN]]
        if found[_SHOWN:]:
            facts.append(("and", f"{len(found) - _SHOWN} more"))
        if changes := [change for _, change in found if change]:
            facts.append(first_shown(history, min(changes, key=lambda change: change.t)))
        sentence = (
            f"{self.within:g} s after healing, the objects were not as the baseline left them."
        )
        return Break(self.name, sentence, tuple(facts))

    def differences(self, history: History, baselines: Sequence[History]) -> list[_Difference]:
        return list(_Comparison(self.ignore, baselines).differences(EndState(history)))

    def is_amiss(self, history: History, baselines: Sequence[History]) -> bool:
        did_it_all = all(end.outcome == "done" for end in history.of(StepEnd))
        return did_it_all and bool(self.differences(history, baselines))

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        if not history.did_the_work_of(baselines):
            return lambda: 0.0
        comparison, state = _Comparison(self.ignore, baselines), EndState(history)
        return on_each_change(
            history,
            lambda: (
                history.deadline(history.calm, self.within)
                if any(comparison.differences(state))
                else 0.0
            ),
        )


class _Comparison:
    def __init__(self, ignore: Sequence[str], baselines: Sequence[History]) -> None:
        patterns = (".*".join(map(re.escape, pattern.split("*"))) for pattern in ignore)
        self._ignored = re.compile(rf"(?:{'|'.join(patterns) or '(?!)'})(?:$|[.\[])")
        ends = [EndState(baseline).objects() for baseline in baselines]
        self._named = set(ends[0]).intersection(*ends)
        self._baselines = [self._grouped(end) for end in ends]

    def differences(self, state: EndState) -> Iterator[_Difference]:
        ours = self._grouped(state.objects())
        for name in sorted(set(ours).union(*self._baselines)):
            plural = name[0].partition(".")[0]
            theirs = [baseline.get(name, []) for baseline in self._baselines]
            counts, group = {len(each) for each in theirs}, ours.get(name, [])
            if self._ignored.match(plural) or len(counts) > 1:
                continue
            label, last = f"{plural}/{name[2] or '*'}", group[-1][0] if group else None
            if len(group) not in counts:
                names = ", ".join(change.identity[2] for change, _ in group) or "none"
                yield f"{label}: {names}; the baseline has {min(counts)}", last
                continue
            for path, text in self._in_fields(group, theirs):
                if not self._ignored.match(plural + path):
                    yield f"{label} {path} {text}", last

    def _in_fields(
        self, group: list[tuple[Change, Fields]], theirs: list[list[tuple[Change, Fields]]]
    ) -> Iterator[tuple[str, str]]:
        actual, usual, *others = (pooled([f for _, f in each]) for each in (group, *theirs))
        # Where the baselines have different keys, the keys themselves are arbitrary.
        loose = tuple(_container(path) for other in others for path in usual.keys() ^ other.keys())
        for path in sorted(actual.keys() | usual.keys()):
            steady = all(other.get(path) == usual.get(path) for other in others)
            # A value that becomes a Secret's is hidden in earlier records only when a trial ends.
            steady &= not (path in actual and set(usual.get(path, ())) == {"*"})
            if (
                steady
                and actual.get(path) != usual.get(path)
                and (path in usual or not path.startswith(loose))
            ):
                yield path, f"is {_say(actual.get(path))}, not {_say(usual.get(path))}"

    def _grouped(self, objects: dict[Name, tuple[Change, Fields]]) -> _Groups:
        """Objects whose names are made up afresh are pooled by resource."""
        groups: _Groups = defaultdict(list)
        for name, entry in objects.items():
            groups[name if name in self._named else (*name[:2], "")].append(entry)
        return groups


def _container(path: str) -> str:
    return path[: path.rindex("[")] if "[" in path else path.rpartition(".")[0]


def _say(values: Counter[str] | None) -> str:
    return ", ".join(sorted(values.elements())) if values else "absent"
