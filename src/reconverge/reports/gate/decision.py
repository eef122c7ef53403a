"""The gate's answer, with its reasons."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, field

from reconverge.base.printable import plain
from reconverge.judge import known_bugs
from reconverge.reports import novelty
from reconverge.reports.gate.comparison import REPEATS, Objection, RunComparison
from reconverge.reports.gate.policy import Policy
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Summary


@dataclass
class Decision:
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    covered: list[str] = field(default_factory=list)
    old: list[str] = field(default_factory=list)
    """What would be refused, if the reference run did not have it too."""
    mended: list[str] = field(default_factory=list)


def decide(
    run: Summary,
    reference: Summary | None,
    policy: Policy,
    today: datetime.date,
    *,
    only_new: bool = False,
) -> Decision:
    # No waiver covers a run that is not whole.
    decision = Decision([*run.doubts(), *_without_faults(run)], covered=list(_covered(run)))
    found = [
        Objection(r.verdict, r, _cause(r))
        for r in run.results
        if r.verdict in ("failed", "inconclusive")
    ]
    found += [
        Objection("vanished", r, f"it was {r.verdict} in a run that the report leaves out")
        for r in run.dropped
    ]
    if policy.error_branches is not None:
        found += _too_little_coverage(run, policy.error_branches)
    if reference:
        # With less in the reference run, more counts as new, so its gaps let nothing through.
        doubts = decision.notes if only_new else decision.refusals
        doubts += [f"Of the reference run: {doubt}" for doubt in reference.doubts()]
        comparison = RunComparison(reference, run, policy.margins)
        found += comparison.refusals()
        decision.notes.append(
            f"Times and counts were compared for {comparison.measured} trials: those that "
            f"passed {REPEATS} times or more on each side."
        )
        _note_the_mended(run, reference, decision)
    if only_new:
        found = _the_new(found, reference, decision)
    holding = [waiver for waiver in policy.waivers if today <= waiver.expires]
    used = []
    for refusal in found:
        line = f"{refusal.kind}: {refusal.trial.title}: {refusal.text}"
        if waivers := [w for w in holding if w.covers(refusal.kind, refusal.trial)]:
            used += waivers
            decision.notes.append(f"Waived until {waivers[0].expires} ({waivers[0].link}): {line}")
        else:
            decision.refusals.append(line)
    for waiver in policy.waivers:
        if waiver not in holding:
            decision.notes.append(f"Expired on {waiver.expires}: {waiver.describe()}")
        elif waiver not in used:
            decision.notes.append(f"Unused: {waiver.describe()}")
    return decision


def _note_the_mended(run: Summary, reference: Summary, decision: Decision) -> None:
    for old, was_tried in novelty.mended(reference, run):
        what = "; ".join(bug.title for bug in old.known_bugs) or _cause(old)
        if was_tried:
            decision.mended.append(f"{old.title}: {what}")
        else:
            decision.notes.append(f"Not tried again: {old.title}: {what}")


def _the_new(
    found: list[Objection], reference: Summary | None, decision: Decision
) -> list[Objection]:
    """The others go into the decision."""
    if not reference:
        decision.notes.append("There is no run of the base, so every failure counts as new.")
    base = novelty.Trials(reference) if reference else None
    new, untried = [], 0
    for objection in found:
        kind, trial = objection.kind, objection.trial
        if kind == "failed" and trial.missing_bug:
            said = f'"{trial.missing_bug}" no longer shows. Remove it from {known_bugs.FILE}.'
            decision.mended.append(said)
        elif base and kind in ("failed", "inconclusive", "known-bug") and base.had(trial):
            decision.old.append(f"{trial.title}: {_cause(trial)}")
        elif kind == "vanished":
            untried += 1
        else:
            new.append(objection)
    if untried:
        decision.notes.append(f"{untried} trials of an earlier run were not tried in this one.")
    return new


def _cause(result: Result) -> str:
    cause = result.message.partition("\n")[0] or ", ".join(result.broken)
    return f"{cause} It {result.later.sentence}." if result.later else cause


def _too_little_coverage(run: Summary, least: float) -> Iterator[Objection]:
    measured = {(totals.target, totals.version): totals for totals in run.coverage}
    for name, trial in {(r.target, r.version): r for r in reversed(run.results)}.items():
        # It is about no one trial, so only a waiver for every workload and plan covers it.
        whole = trial.model_copy(update={"workload": "*", "fault": "*", "parameters": ""})
        totals = measured.get(name)
        if totals and not totals.has_call_sites:
            said = f"error branches are not measured in {totals.language}, so its share is unknown"
            yield Objection("coverage", whole, said)
        elif not totals or (share := totals.share) is None:
            yield Objection("coverage", whole, "no error branch was measured")
        elif share < least:
            said = f"{share:.1%} of its error branches ran, and the policy asks for {least:.0%}"
            yield Objection("coverage", whole, said)


def _without_faults(run: Summary) -> Iterator[str]:
    tried = {result.target for result in run.results if result.hits}
    # A target none of whose trials passed is refused for that, which a waiver may cover.
    counted = (r for r in run.results if r.verdict in ("passed", "known-bug") or not tried)
    for target in sorted({result.target for result in counted} - tried):
        yield f"No fault was tried on {plain(target)}, so the run says nothing of its recovery."


def _covered(run: Summary) -> Iterator[str]:
    """A line for each version of each target."""
    for target, version in sorted({(result.target, result.version) for result in run.results}):
        own = [
            result for result in run.results if (result.target, result.version) == (target, version)
        ]
        hit = [result for result in own if result.hits]
        left = sum(
            (left_out.target, left_out.version) == (target, version) for left_out in run.left_out
        )
        facts = {
            "trials": len(own),
            "workloads": ", ".join(sorted({result.workload for result in own})),
            "plans that fired": len({result.fault for result in hit}),
            "families": ", ".join(sorted({name for result in hit for name in result.families})),
            "left out": left,
            "code": ", ".join(sorted({result.code for result in own} - {""})) or "not recorded",
        }
        said = "; ".join(f"{label}: {fact}" for label, fact in facts.items() if fact != "")
        yield f"{target} {version}: {said}"
