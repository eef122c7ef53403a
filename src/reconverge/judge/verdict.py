"""From saved histories to a verdict. Nothing here needs a cluster, and nothing else gives one."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reconverge.base.errors import explain
from reconverge.base.printable import plain
from reconverge.history.bulk import too_large
from reconverge.history.history import History
from reconverge.history.records import (
    CANDIDATE,
    WRITES,
    AssertionFailed,
    Delivery,
    FailedBaseline,
    Header,
    NotReady,
    Request,
    ServiceCall,
    Step,
    StepEnd,
    Trouble,
    Waiver,
)
from reconverge.judge import evidence, unproved
from reconverge.judge.contracts import catalogue, waits
from reconverge.judge.contracts.contract import Contract
from reconverge.judge.contracts.outcome import ContractViolation, Outcome
from reconverge.judge.known_bugs import FILE, KnownBug

Verdict = Literal["passed", "failed", "known-bug", "inconclusive"]
ASSERTION = "assertion"
DROPPED = "dropped: "


@dataclass(frozen=True)
class Judged:
    """One contract's outcome."""

    name: str
    outcome: Outcome
    contract: Contract | None = None
    """None for a scenario's asserts, and for a contract that was dropped."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    contracts: tuple[Judged, ...] = ()
    reason: str = ""
    """Why it is inconclusive, or why it failed though nothing broke."""
    bugs: tuple[KnownBug, ...] = ()
    """The known bugs that showed."""
    unexplained: tuple[ContractViolation, ...] = ()
    """The violations that are none of those."""
    lacks_only_hits: bool = False
    """Whether all that it is inconclusive for is a fault that never fired."""
    missing_bug: str = ""
    """If all that it failed for is that a known bug did not show, that bug's title."""

    @property
    def violations(self) -> list[ContractViolation]:
        return _proved(self.contracts)

    def is_unexplained(self, violation: ContractViolation) -> bool:
        """`violation` is one of `violations`."""
        return id(violation) in self._unexplained_ids

    @functools.cached_property
    def _unexplained_ids(self) -> set[int]:
        return set(map(id, self.unexplained))


def judge(history: History, baselines: Sequence[History], bugs: Sequence[KnownBug]) -> Judgement:
    """A violation that no known bug explains fails the trial, whatever else is in doubt.

    `bugs` are those recorded for the history's target.
    """
    is_damaged = any(baseline.is_cut_short for baseline in baselines)
    contracts = _outcomes(history, [] if is_damaged else comparable(history, baselines))
    violations = _proved(contracts)
    shown, unexplained = _match_known_bugs(history, violations, bugs)
    if unexplained:
        return Judgement("failed", contracts, bugs=shown, unexplained=unexplained)
    if doubts := list(_doubts(history, baselines, contracts, shown)):
        lacks_only_hits = doubts == list(_unfired(history))
        return Judgement("inconclusive", contracts, doubts[0], shown, (), lacks_only_hits)
    version = history.header.version
    for bug in _recorded_for_this_trial(history.header, bugs):
        # A candidate may well have cured it.
        if version in set(bug.versions) - {CANDIDATE} and bug not in shown:
            if unproved.stood_still_under_a_fault(history):
                reason = f'the known bug "{bug.title}" did not show, but the machine was starved.'
                return Judgement("inconclusive", contracts, f"{reason} Lower -n.", shown)
            reason = (
                f'the known bug "{bug.title}" did not show under the plan that is recorded as '
                f"showing it every time. If {version} is cured of it, say so in {FILE}. "
                "If it shows only sometimes, add `race: true` there."
            )
            return Judgement("failed", contracts, reason, shown, missing_bug=bug.title)
    return Judgement("known-bug" if violations else "passed", contracts, bugs=shown)


def comparable(history: History, baselines: Sequence[History]) -> Sequence[History]:
    """Those that made the trial's own writes too, if it made any and there are such."""
    return [baseline for baseline in baselines if history.did_the_work_of(baseline)] or baselines


def flaw_of(baseline: History, bugs: Sequence[KnownBug]) -> str | ContractViolation | None:
    """Why a baseline cannot serve: a doubt, or the violation in it."""
    if doubt := next(_harness_doubts(baseline, ()), None):
        return doubt
    for trouble in baseline.afterwards(Trouble):
        return trouble.message
    contracts = _outcomes(baseline, ())
    # A known race may show without a fault. That is no flaw if the work still got done.
    known = bugs if baseline.ran_every_step else ()
    _, unexplained = _match_known_bugs(baseline, _proved(contracts), known)
    unproved = (c.outcome.reason for c in contracts if c.outcome.violations and c.outcome.reason)
    flaws: list[str | ContractViolation] = [
        *unexplained,
        *unproved,
        *_cut_workload(baseline, contracts),
    ]
    return flaws[0] if flaws else next(_idle([baseline]), None)


def _outcomes(history: History, baselines: Sequence[History]) -> tuple[Judged, ...]:
    trusted, found = history.before_trouble(), []
    for entry in catalogue.promised(history):
        if isinstance(entry, Waiver):
            found.append(Judged(entry.contract, Outcome.not_applicable(DROPPED + entry.reason)))
        else:
            found.append(Judged(entry.name, _outcome(entry, trusted, baselines), entry))
    asserts = [
        ContractViolation(
            ASSERTION, "{actual}", actual=assertion.message, time=assertion.t, rests_on_fault=True
        )
        for assertion in trusted.of(AssertionFailed)
    ]
    if asserts:
        found.append(Judged(ASSERTION, _without_unproved(Outcome.of(asserts), trusted)))
    return tuple(found)


def _outcome(contract: Contract, history: History, baselines: Sequence[History]) -> Outcome:
    if reason := contract.why_skipped(history):
        return Outcome.not_applicable(reason)
    if abridged := set(filter(contract.reads_each_version_of, history.abridged)):
        return Outcome.unknown(too_large(abridged))
    try:
        outcome = contract.judge(history, baselines)
    except Exception as error:
        return Outcome.unknown(f"it could not be judged: {explain(error)}")
    if outcome.status == "held" and history.is_cut_short:
        return Outcome.unknown("the trial was cut short.")
    return _without_unproved(outcome, history)


def _without_unproved(outcome: Outcome, history: History) -> Outcome:
    reasons = unproved.why_unproved(outcome.violations, history)
    if reasons and all(reasons):
        return replace(outcome, status="unknown", reason=str(reasons[0]))
    proved = (
        violation for violation, why in zip(outcome.violations, reasons, strict=True) if not why
    )
    return replace(outcome, violations=tuple(proved))


def _proved(contracts: Sequence[Judged]) -> list[ContractViolation]:
    broken = (judged.outcome for judged in contracts if judged.outcome.status == "broken")
    return [violation for outcome in broken for violation in outcome.violations]


def _recorded_for_this_trial(header: Header, bugs: Sequence[KnownBug]) -> list[KnownBug]:
    return [bug for bug in bugs if bug.must_show_in(header.workload, header.plan)]


def _match_known_bugs(
    history: History, violations: Sequence[ContractViolation], bugs: Sequence[KnownBug]
) -> tuple[tuple[KnownBug, ...], tuple[ContractViolation, ...]]:
    """The bugs that showed, and the violations that none of them explains."""
    own = _recorded_for_this_trial(history.header, bugs)
    # In a bug's own trial, other bugs excuse none of its contracts: they could hide its return.
    at_stake = {contract for bug in own for contract in bug.contracts}
    eligible = (bug for bug in bugs if bug in own or not at_stake & set(bug.contracts))
    version = history.header.version
    affecting = [bug for bug in eligible if version in bug.versions and bug.could_show_in(history)]
    causes = [
        [bug for bug in affecting if bug.explains(violation, in_own_trial=bug in own)]
        for violation in violations
    ]
    return (
        tuple(bug for bug in affecting if any(bug in cause for cause in causes)),
        tuple(violation for violation, known in zip(violations, causes, strict=True) if not known),
    )


def _doubts(
    history: History,
    baselines: Sequence[History],
    contracts: Sequence[Judged],
    shown: Sequence[KnownBug],
) -> Iterator[str]:
    """Each reason why the trial cannot pass, the most telling first."""
    yield from _harness_doubts(history, baselines)
    yield from _unfired(history)
    unknown = [
        judged
        for judged in contracts
        if judged.outcome.status == "unknown" and not _is_moot(judged.outcome, history, shown)
    ]
    yield from (f"{c.name}: {c.outcome.reason}" for c in unknown if c.outcome.violations)
    if not _proved(contracts):
        yield from (failed.message for failed in history.of(FailedBaseline))
    if not _proved(contracts) and not any(_cut_workload(history, contracts)):
        yield from _unanswered(history)
        yield from _idle(baselines)
    yield from (f"{judged.name}: {judged.outcome.reason}" for judged in unknown)
    yield from _cut_workload(history, contracts)
    deciding = (c for c in contracts if c.contract and c.contract.lasting_fault_rule() == "decides")
    if history.has_lasting_fault and all(
        judged.outcome.status == "not applicable" for judged in deciding
    ):
        yield "a fault never ends, and no contract says what should happen then. Add `fails-by`."
    if all(judged.outcome.status == "not applicable" for judged in contracts):
        yield "no contract applied, so nothing was checked."


def _is_moot(outcome: Outcome, history: History, shown: Sequence[KnownBug]) -> bool:
    """Whether its unproved violations, if they were proved, would be of a bug that has shown.

    A bug that runs away starves the machine by itself.
    """
    _, unexplained = _match_known_bugs(history, outcome.violations, shown)
    return bool(outcome.violations) and not unexplained


def _unfired(history: History) -> Iterator[str]:
    if idle := [f'"{firing.armed.text}"' for firing in history.firings() if not firing.hits]:
        yield f"the fault {' and '.join(idle)} never fired: no request matched it while it was on."


def _harness_doubts(history: History, baselines: Sequence[History]) -> Iterator[str]:
    yield from (trouble.message for trouble in history.of(Trouble))
    if history.is_cut_short:
        yield f"the trial's history was cut short, after {_size(history)} records."
    for index, baseline in enumerate(baselines):
        if baseline.is_cut_short:
            name = "".join(history.baseline_folders[index : index + 1]) or "a baseline"
            yield f"the history of {name} was cut short, after {_size(baseline)} records."


def _size(history: History) -> int:
    return len(history.records) + len(history.epilogue)


def _cut_workload(history: History, contracts: Sequence[Judged]) -> Iterator[str]:
    stopped = any(end.outcome in ("expired", "failed") for end in history.of(StepEnd))
    is_judged = any(judged.name == "converges" and judged.contract for judged in contracts)
    if (stopped or history.of(NotReady)) and not is_judged:
        yield "a wait ran out and ended the workload, and `converges` was not there to judge it."


def _unanswered(history: History) -> Iterator[str]:
    """A target that ignores the workload keeps every contract, and that proves nothing."""
    work, steps = history.work_began, history.of(Step)
    # A workload that only waits is about what the target does as it starts.
    since = 0.0 if all(step.only_waits for step in steps) else work
    asked = (request for request in history.of(Request) if request.t >= since)
    wrote = any(r.writes or (r.verb in WRITES and r.resource == "events") for r in asked)
    wrote = wrote or any(call.t >= since for call in history.of(ServiceCall))
    admitted = any(end.webhook for end in history.of(StepEnd))
    # A target may act only outside the cluster, where a last `run` step looks for its work.
    is_probed = any(step.action == "run" for step in steps[1:][-1:])
    was_told = any(event.t >= work and event.event != "BOOKMARK" for event in history.of(Delivery))
    if not (wrote or admitted or (is_probed and was_told) or history.has_lasting_fault):
        yield (
            "the target never answered the workload: it wrote nothing after the first step. "
            + " ".join(_why_unanswered(history))
        )


def _idle(baselines: Sequence[History]) -> Iterator[str]:
    for baseline in (baseline for baseline in baselines[:1] if baseline.ran_every_step):
        if reason := evidence.why_idle(baseline):
            yield next(_unanswered(baseline), reason)


def _why_unanswered(history: History) -> Iterator[str]:
    watches = [request for request in history.of(Request) if request.verb == "watch"]
    given = dict.fromkeys(resource for resource, _, _ in history.written_by_user())
    if given and given.keys().isdisjoint(watch.key for watch in watches):
        yield f"It does not watch {' or '.join(given)}."
    watched = ", ".join(sorted({watch.namespace or "all" for watch in watches}))
    yield f"The namespaces that it watches are: {watched or 'none'}."
    if refusal := waits.last_refusal(history):
        yield f"Its last request that failed: {plain(refusal)}."
    yield "Give it objects that it acts on, where it looks for them."
