"""`restores`: what the target restores after a restart, it also restores without one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from reconverge.base.documents import Texts
from reconverge.base.durations import Duration
from reconverge.history.history import History
from reconverge.history.records import Change, Delivery, Hit, Request, Switch, UserWrite
from reconverge.judge.compare.excuses import matcher
from reconverge.judge.contracts.contract import Contract, on_each_change
from reconverge.judge.contracts.outcome import (
    ENDED_EARLY,
    ContractViolation,
    Fact,
    ObjectRef,
    Outcome,
    shown_at,
)
from reconverge.kube import merge_patch

NEVER_RESTORED = "The target did not restore it, even after a restart."


@dataclass(frozen=True)
class Damage:
    """One deletion or edit by a `tamper` fault."""

    write: UserWrite
    subject: str
    patch: dict[str, Any] | None

    def is_restored(self, history: History) -> bool:
        """Whether the target has made a new one since, or the edit no longer shows."""
        if any(child.t > self.write.t for child in history.children_named(self.subject)):
            return True
        versions = (c for c in history.of(Change) if c.identity == self.write.identity)
        shows_edit = [
            merge_patch.applied(version.object, self.patch) == version.object
            for version in versions
            if self.patch and version.t > self.write.t
        ]
        return any(shows_edit) and not shows_edit[-1]


def damages(history: History) -> list[Damage]:
    """Those of the last `tamper` that fired. A second comes only if a restart undid the first."""
    if not (firings := history.fired("tampers")):
        return []
    fault, spec = firings[-1].armed.fault, firings[-1].armed.spec
    began = next(switch.t for switch in history.of(Switch) if switch.fault == fault)
    writes = [write for write in history.of(UserWrite) if write.t >= began]
    # A write that the API server refused made no hit.
    stored = writes[: sum(hit.fault == fault for hit in history.of(Hit))]
    return [Damage(write, spec["object"], spec.get("with")) for write in stored]


class Restores(Contract):
    name = "restores"
    by_default = True
    under_a_lasting_fault = "skipped"
    judges_tampering = True
    within: Duration = 30.0
    ignore: Texts = ()
    """Resources that the target need restore only when it next reconciles."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if not (done := damages(history)):
            return Outcome.not_applicable("nobody tampered with an object that the target made.")
        if done[-1].is_restored(history):
            return self._outcome(history, ())
        if len(done) == 1:
            text = history.fired("tampers")[-1].armed.text
            return Outcome.not_applicable(f"{text}. {NEVER_RESTORED}")
        if self.is_broken_now(history, baselines) and history.end < self._due(history):
            return ENDED_EARLY
        return self._outcome(history, [(None, self._violation(history, done[-1]))])

    def is_broken_now(self, history: History, baselines: Sequence[History]) -> bool:
        is_ignored = matcher(self.ignore)
        return any(
            not (is_ignored(damage.write.resource) or damage.is_restored(history))
            for damage in damages(history)[1:]
        )

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        return on_each_change(
            history, lambda: self._due(history) if self.is_broken_now(history, ()) else 0.0
        )

    def _due(self, history: History) -> float:
        # The target met no error, so unlike other deadlines this one allows for no back-off.
        return history.after(damages(history)[-1].write.t, self.within + history.header.patience)

    def _violation(self, history: History, damage: Damage) -> ContractViolation:
        write = damage.write
        subject = ObjectRef(*write.identity)
        return ContractViolation(
            self.name,
            "{object} was {actual}, and had not been restored {within:g} s later. "
            "A restart restores it.",
            subject,
            actual="edited" if damage.patch else "deleted",
            time=write.t,
            evidence=(*_watch_of(history, write), shown_at(history, write.t, write.describe())),
            details={"within": self.within},
            deadline=(write.t, self._due(history)),
            ignore=subject.plural,
        )


def _watch_of(history: History, write: UserWrite) -> Iterator[Fact]:
    plural = write.resource.partition(".")[0]
    watches = {r.id for r in history.of(Request) if (r.verb, r.key) == ("watch", write.resource)}
    events = (event for event in history.of(Delivery) if event.id in watches)
    if any(event.t > write.t and event.name == write.name for event in events):
        yield "its watch", f"delivered the event. Do events on {plural} queue their owner?"
    else:
        yield "its watch", f"no watch on {plural} told the target of this object"
