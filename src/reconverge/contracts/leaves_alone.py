"""`leaves-alone`: the target does not write to an object, or a field, that is not its own."""

from collections.abc import Callable, Sequence

from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.contracts.contract import About, Break, first_shown, shown_at
from reconverge.history.history import History
from reconverge.history.records import Reply
from reconverge.history.timeline import name_of
from reconverge.kube import conditions


class LeavesAlone(About):
    name = "leaves-alone"
    is_timed = False
    field: conditions.Path | None = None
    """With this, the target may write to the object, but never change or drop what is there."""
    watch_for: Duration = 2.0
    """How long to look on, after the steps and the faults."""

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        if self.field:
            return self._in_field(history, self.field)
        theirs = {change.identity for change in self._changes(history)}
        for write in history.writes(after=self._made):
            if write.identity in theirs and write.verb != "create":
                sentence = (
                    f"the target wrote to {write.resource}/{write.name}, which is not its own."
                )
                return Break(self.name, sentence, (shown_at(history, write.t, write.describe()),))
        return None

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        return lambda: history.calm + self.watch_for

    def _in_field(self, history: History, field: str) -> Break | None:
        writes = {write.id for write in history.writes(after=self._made)}
        stored = {(r.uid, r.resource_version) for r in history.of(Reply) if r.id in writes}
        held: dict[str, set[str]] = {}
        for change in self._changes(history):
            values = set(map(conditions.spell, conditions.values_at(field, change.object)))
            lost, held[change.uid] = held.get(change.uid, set()) - values, values
            if lost and (change.uid, change.object["metadata"]["resourceVersion"]) in stored:
                sentence = (
                    f"the target dropped {plain(min(lost))} from {name_of(change)}, "
                    "though it is not its own."
                )
                return Break(self.name, sentence, (first_shown(history, change),))
        return None
