"""`recreates`: a managed object that somebody else deletes comes back."""

from collections.abc import Callable, Iterator, Sequence
from typing import Self

from reconverge.base.durations import Duration
from reconverge.contracts.contract import Break, Contract, first_shown, on_each_change
from reconverge.history.history import History
from reconverge.history.records import Change, Reply
from reconverge.history.timeline import name_of
from reconverge.kube.expectation import Awaited, Resolve


class Recreates(Contract):
    name = "recreates"
    under_a_lasting_fault = "silent"
    of: str
    """A resource, or one object. It concerns those that the target created, in any namespace."""
    within: Duration = 30.0

    def resolved(self, resolve: Resolve) -> Self:
        found = resolve(Awaited(wait=self.of, condition="create"))
        return self.model_copy(update={"of": "/".join(filter(None, (found.resource, found.name)))})

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        for gone in self._missing(history):
            if history.deadline(gone.t, self.within) <= history.end:
                sentence = (
                    f"{name_of(gone)} was deleted, and had not come back {self.within:g} s later."
                )
                tried = sum(write.key == gone.resource for write in history.writes(after=gone.t))
                afterwards = (
                    "afterwards",
                    f"the target made {tried or 'no'} writes to its resource",
                )
                return Break(self.name, sentence, (first_shown(history, gone), afterwards))
        return None

    def is_amiss(self, history: History, baselines: Sequence[History]) -> bool:
        return any(self._missing(history))

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        def until() -> float:
            return min(
                (history.deadline(gone.t, self.within) for gone in self._missing(history)),
                default=0.0,
            )

        return on_each_change(history, until)

    def _missing(self, history: History) -> Iterator[Change]:
        made = history.created(self.of)
        born = {change.uid: change.t for change in made}
        stored = {reply.id for reply in history.of(Reply) if reply.stored in (200, 202)}
        own = [w for w in history.writes(after=0.0) if w.verb == "delete" and w.id in stored]
        deleted = {c.uid: c for c in history.of(Change) if c.event == "DELETED"}
        for gone in deleted.values():
            owners = gone.object["metadata"].get("ownerReferences", ())
            due = gone.uid in born and gone.t >= self._made
            due = due and not any(
                w.identity == gone.identity and born[gone.uid] <= w.t <= gone.t for w in own
            )
            if due and not any(owner["uid"] in deleted for owner in owners):
                later = (change for change in made if change.t > gone.t)
                if _role(gone) not in map(_role, later):
                    yield gone


def _role(change: Change) -> tuple[str, str]:
    meta = change.object["metadata"]
    return meta.get("namespace", ""), meta.get("generateName") or meta["name"]
