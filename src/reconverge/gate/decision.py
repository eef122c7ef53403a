"""The gate's answer, with its reasons."""

import datetime
from dataclasses import dataclass, field

from reconverge.gate.comparison import REPEATS, Comparison, Refusal
from reconverge.gate.policy import Policy
from reconverge.results.summary import Summary


@dataclass
class Decision:
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def decide(
    run: Summary, baseline: Summary | None, policy: Policy, today: datetime.date
) -> Decision:
    # No waiver covers a run that is not whole.
    decision = Decision(list(run.doubts()))
    found = [
        Refusal(r.verdict, r, r.message.partition("\n")[0] or ", ".join(r.broken))
        for r in run.results
        if r.verdict in ("failed", "inconclusive")
    ]
    if baseline:
        decision.refusals += [f"Of the baseline: {doubt}" for doubt in baseline.doubts()]
        comparison = Comparison(baseline, run, policy.margins)
        found += comparison.refusals()
        decision.notes.append(
            f"Times and counts were compared for {comparison.measured} trials: those that "
            f"passed {REPEATS} times or more on each side."
        )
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
