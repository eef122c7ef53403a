"""`stays-settled`: in the next 24 hours, the target's timers do as they do with no fault."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import (
    Change,
    ContractAdded,
    Identity,
    Lifecycle,
    Panic,
    Phase,
    Skip,
    Trouble,
)
from reconverge.judge.compare.end_state import Comparison, Difference, EndState
from reconverge.judge.compare.excuses import Excuses, are_more
from reconverge.judge.compare.fields import leaves
from reconverge.judge.contracts.contract import ComparingContract
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef, Outcome, first_shown
from reconverge.judge.contracts.same_end_state import SameEndState

HORIZON = 24 * 3600
"""How many seconds a look ahead covers."""
NOT_LOOKED = "the target's clock was not moved on by 24 hours."
# Other fields may follow the wall clock, which a skip leaves behind.
_STATE = re.compile(r"\.status\.(conditions\[[^]]*\]\.status|phase|state|ready)")
_WHEN = "in the next 24 hours of its timers"


class Flip(NamedTuple):
    """A condition or a phase that took another value during a look ahead."""

    change: Change
    path: str
    before: str
    after: str


class StaysSettled(ComparingContract):
    """The harness moves the target's clock on after the end. See `trial/look_ahead.py`."""

    name = "stays-settled"
    needs_every_step = True
    under_a_lasting_fault = "skipped"
    ignore: Texts = ()
    """As for `same-end-state`, whose own `ignore` holds here too; or `panics`."""

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        if troubles := history.afterwards(Trouble):
            return Outcome.unknown(troubles[0].message)
        usual = list(filter(has_looked_ahead, baselines))
        if not usual or not any(phase.name == "look ahead" for phase in history.afterwards(Phase)):
            return Outcome.not_applicable(NOT_LOOKED)
        found = list(self._panicked(history, usual))
        # A skip may have cost it its lock, and a new process does more than a timer would.
        if written_later(history) and not _has_exited(history):
            if any(Comparison(baselines, _of_the_end_state(history)).unexcused(EndState(history))):
                return Outcome.not_applicable("the objects were not as in the baseline at the end.")
            found += (*self._miscounted(history, usual), *self._flipped(history, usual))
        if not found and not has_looked_ahead(history):
            return Outcome.not_applicable(NOT_LOOKED)
        return self._outcome(history, (((v.object.resource, v.field), v) for v in found))

    def _panicked(
        self, history: History, baselines: Sequence[History]
    ) -> Iterator[ContractViolation]:
        if any(_panics(baseline) for baseline in baselines):
            return
        for panic in _panics(history):
            yield ContractViolation(
                self.name,
                f"{_WHEN}, {{component}} panicked.",
                actual=plain(panic.message),
                time=panic.happened,
                evidence=(("it logged", plain(panic.message)),),
                details={"component": panic.component},
                may_be_chance=True,
                ignore="panics",
            )

    def _miscounted(
        self, history: History, baselines: Sequence[History]
    ) -> Iterator[ContractViolation]:
        for difference in miscounts(history, baselines):
            change = difference.change
            shown = [first_shown(history, change)] if change else []
            yield ContractViolation(
                self.name,
                f"{_WHEN}, the target made or removed {{plural}} that it does not in the baseline.",
                ObjectRef.of(change) if change else ObjectRef(*difference.name),
                expected=plain(difference.expected),
                actual=plain(difference.actual),
                time=change.t if change else None,
                evidence=(("differs", plain(difference)), *shown),
                details={"plural": difference.plural},
                may_be_chance=True,
                ignore=difference.plural,
            )

    def _flipped(
        self, history: History, baselines: Sequence[History]
    ) -> Iterator[ContractViolation]:
        usual = {state for baseline in baselines for state in _states_from_the_end(baseline)}
        excuses = _of_the_end_state(history)
        usual_moves = {move for baseline in baselines for move in _moves(baseline)}
        found = list(flips(history))
        first = {(flip.change.uid, flip.path): flip.before for flip in reversed(found)}
        last = {(flip.change.uid, flip.path): flip.after for flip in found}
        for change, path, before, after in found:
            place = change.plural + path
            # A timer that the fault left may bring one more reconcile, which goes as others do.
            is_undone = first[change.uid, path] == last[change.uid, path]
            is_routine = is_undone and (change.resource, path, before, after) in usual_moves
            if is_routine or (change.resource, path, after) in usual:
                continue
            if not excuses.find(history, place, before, after, ""):
                yield ContractViolation(
                    self.name,
                    f"{_WHEN}, {{object}} {{field}} went from {{expected}} to {{actual}}.",
                    ObjectRef.of(change),
                    path,
                    plain(before),
                    plain(after),
                    time=change.t,
                    evidence=(first_shown(history, change),),
                    may_be_chance=True,
                    ignore=place,
                )


def has_looked_ahead(history: History) -> bool:
    return sum(skip.seconds for skip in history.afterwards(Skip)) >= HORIZON


def written_later(history: History) -> set[Identity]:
    """The objects that the target changed during its look ahead."""
    longer = history.with_its_look_ahead()
    exchanges = map(longer.exchange_of, longer.writes(after=history.end))
    return {exchange.identity for exchange in exchanges if exchange.was_stored}


def miscounts(history: History, baselines: Sequence[History]) -> list[Difference]:
    """The objects that it made or removed in its look ahead, and that the baselines did not."""
    longer, written = history.with_its_look_ahead(), written_later(history)
    before, after = ({c.uid: c for c in run.standing()} for run in (history, longer))
    made = {c.resource for uid, c in after.items() if uid not in before and c.identity in written}
    gone = {c.resource for uid, c in before.items() if uid not in after and c.identity in written}
    if not made and not gone:
        return []
    usual = [baseline.with_its_look_ahead() for baseline in baselines]
    differences = Comparison(usual, _of_the_end_state(history)).unexcused(EndState(longer))
    return [
        difference
        for difference in differences
        if not difference.path
        if difference.name[0]
        in (made if are_more(difference.expected, difference.actual) else gone)
    ]


def flips(history: History) -> Iterator[Flip]:
    """Those of the objects that stood at the end, and that the target then wrote."""
    written = written_later(history)
    standing = [change for change in history.standing() if change.identity in written]
    uids = {change.uid for change in standing}
    return _flips_in([*standing, *(c for c in _changes_later(history) if c.uid in uids)])


def _flips_in(changes: Sequence[Change]) -> Iterator[Flip]:
    states: dict[str, dict[str, str]] = {}
    for change in (change for change in changes if change.event != "DELETED"):
        before, states[change.uid] = states.get(change.uid, {}), _states(change)
        for path, value in states[change.uid].items():
            if before.get(path, value) != value:
                yield Flip(change, path, before[path], value)


def _moves(baseline: History) -> set[tuple[str, str, str, str]]:
    every = _flips_in(baseline.with_its_look_ahead().of(Change))
    return {(change.resource, path, before, after) for change, path, before, after in every}


def _has_exited(history: History) -> bool:
    return any(event.t > history.end for event in history.with_its_look_ahead().of(Lifecycle))


def _panics(history: History) -> list[Panic]:
    until = history.with_its_look_ahead().end
    return [panic for panic in history.afterwards(Panic) if history.end < panic.happened <= until]


def _changes_later(history: History) -> Sequence[Change]:
    return history.with_its_look_ahead().of(Change)[len(history.of(Change)) :]


def _states(change: Change) -> dict[str, str]:
    fields = leaves({"status": change.object.get("status")})
    return {field.path: str(field.value) for field in fields if _STATE.fullmatch(field.path)}


def _states_from_the_end(baseline: History) -> Iterator[tuple[str, str, str]]:
    for change in (*baseline.standing(), *_changes_later(baseline)):
        yield from ((change.resource, path, value) for path, value in _states(change).items())


def _of_the_end_state(history: History) -> Excuses:
    """What `same-end-state` lets pass in this trial."""
    added = (a for a in reversed(history.of(ContractAdded)) if a.contract == SameEndState.name)
    return SameEndState.model_validate(next((a.settings for a in added), {})).excuses
