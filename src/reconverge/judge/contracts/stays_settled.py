"""`stays-settled`: in the next 24 hours, the target's timers do as they do with no fault."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconverge.base.documents import Texts
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Change, ContractAdded, Identity, Skip
from reconverge.judge.compare.end_state import Comparison, Difference, EndState
from reconverge.judge.compare.excuses import Excuses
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
    """As for `same-end-state`, whose own `ignore` holds here too."""

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        usual = list(filter(has_looked_ahead, baselines))
        if not usual or not has_looked_ahead(history):
            return Outcome.not_applicable(NOT_LOOKED)
        if not written_later(history):
            return self._outcome(history, ())
        if any(Comparison(baselines, _of_the_end_state(history)).unexcused(EndState(history))):
            return Outcome.not_applicable("the objects were not as in the baseline at the end.")
        found = (*self._miscounted(history, usual), *self._flipped(history, usual))
        return self._outcome(history, (((v.object.resource, v.field), v) for v in found))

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
        for change, path, before, after in flips(history):
            place = change.plural + path
            if (change.resource, path, after) in usual:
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
    """The objects that are extra or missing after the look ahead, among those that it wrote."""
    resources = {resource for resource, _, _ in written_later(history)}
    usual = [baseline.with_its_look_ahead() for baseline in baselines]
    comparison = Comparison(usual, _of_the_end_state(history))
    differences = comparison.unexcused(EndState(history.with_its_look_ahead()))
    return [found for found in differences if not found.path and found.name[0] in resources]


def flips(history: History) -> Iterator[Flip]:
    """Those of the objects that stood at the end, and that the target then wrote."""
    written = written_later(history)
    states = {c.uid: _states(c) for c in history.standing() if c.identity in written}
    for change in _changes_later(history):
        if change.uid in states and change.event != "DELETED":
            before, states[change.uid] = states[change.uid], _states(change)
            for path, value in states[change.uid].items():
                if before.get(path, value) != value:
                    yield Flip(change, path, before[path], value)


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
