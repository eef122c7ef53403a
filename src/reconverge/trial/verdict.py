"""From a saved history to a verdict. Nothing here needs a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reconverge.base.errors import explain
from reconverge.contracts import catalogue
from reconverge.contracts.contract import Break
from reconverge.history.history import History
from reconverge.history.records import Header, Objection, StepEnd, Trouble
from reconverge.targets.known_bugs import FILE, KnownBug
from reconverge.targets.target import CANDIDATE
from reconverge.trial import excuses

Verdict = Literal["passed", "failed", "known-bug", "inconclusive"]
ASSERTION = "assertion"


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    breaks: tuple[Break, ...] = ()
    reason: str = ""
    """Why it is inconclusive, or why it failed though nothing broke."""
    bugs: tuple[KnownBug, ...] = ()


def judge(history: History, baselines: Sequence[History], bugs: Sequence[KnownBug]) -> Judgement:
    """`bugs` are those recorded for the history's target."""
    if reason := _doubt(history):
        return Judgement("inconclusive", reason=reason)
    try:
        found = [(c, c.judge(history, baselines)) for c in catalogue.in_force(history)]
    except Exception as error:
        return Judgement("inconclusive", reason=f"a contract could not be judged: {explain(error)}")
    excuse = excuses.excuse(history)
    breaks = (
        *(broken for contract, broken in found if broken and not (excuse and contract.is_timed)),
        *(Break(ASSERTION, objection.message) for objection in history.of(Objection)),
    )
    judgement = _against_the_record(history.header, breaks, bugs)
    excused = any(broken and broken not in breaks for _, broken in found)
    if excuse and (judgement.reason or (excused and judgement.verdict != "failed")):
        return Judgement("inconclusive", reason=excuse)
    if judgement.verdict == "passed" and any(e.outcome == "expired" for e in history.of(StepEnd)):
        reason = "a wait ran out and ended the workload, and `converges` was not there to judge it."
        return Judgement("inconclusive", reason=reason)
    return judgement


def _against_the_record(
    header: Header, breaks: tuple[Break, ...], bugs: Sequence[KnownBug]
) -> Judgement:
    on_trial = [bug for bug in bugs if (bug.workload, bug.plan) == (header.workload, header.plan)]
    # A plan that tells an affected version from a fixed one must not be blinded by another bug.
    at_stake = {contract for bug in on_trial for contract in bug.contracts}
    eligible = (bug for bug in bugs if bug in on_trial or not at_stake & set(bug.contracts))
    affecting = [bug for bug in eligible if header.version in bug.versions]
    shown = tuple(bug for bug in affecting if any(_explains(bug, broken) for broken in breaks))
    if not all(any(_explains(bug, broken) for bug in shown) for broken in breaks):
        return Judgement("failed", breaks)
    for bug in on_trial:
        # A candidate may well have cured it.
        if header.version in bug.versions and bug not in shown and header.version != CANDIDATE:
            reason = (
                f'the known bug "{bug.title}" did not show under the plan that is recorded as '
                f"showing it every time. If {header.version} is cured of it, say so in {FILE}."
            )
            return Judgement("failed", breaks, reason)
    return Judgement("known-bug" if breaks else "passed", breaks, bugs=shown)


def _doubt(history: History) -> str | None:
    if troubles := history.of(Trouble):
        return troubles[0].message
    if history.began("end") is None:
        return "the trial was cut short."
    if idle := [f'"{firing.armed.text}"' for firing in history.firings() if not firing.hits]:
        return f"the fault {' and '.join(idle)} never fired: no request matched it while it was on."
    if history.hopeless and not any(c.stance() == "decides" for c in catalogue.in_force(history)):
        return "a fault never ends, and no contract says what should happen then. Add `fails-by`."
    return None


def _explains(bug: KnownBug, broken: Break) -> bool:
    return broken.contract in bug.contracts and any(text in broken.text for text in bug.symptom)
