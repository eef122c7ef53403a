"""From the failures of a run to the narrowest known bug, or `ignore`, that covers one of them."""

from dataclasses import dataclass
from typing import Any

from reconverge.base.errors import BadInputError
from reconverge.explore import replays
from reconverge.judge.contracts.outcome import ContractViolation
from reconverge.judge.verdict import Judgement
from reconverge.reports.results import likeness
from reconverge.reports.results.likeness import Likeness
from reconverge.reports.results.result import Result, SavedViolation
from reconverge.reports.results.summary import Summary
from reconverge.targets.target import Target


@dataclass
class Failure:
    """Failed trials that show nothing beyond what the first of them shows."""

    trials: list[Result]

    @property
    def title(self) -> str:
        first, plans = self.trials[0], dict.fromkeys(trial.fault for trial in self.trials)
        headline = first.message.partition("\n")[0]
        return f"{first.subject}: {headline} Under: {', '.join(plans)}"


def failures(summary: Summary, *, workload: str | None, plan: str | None) -> list[Failure]:
    failed = [
        result
        for result in summary.results
        if result.verdict == "failed" and not result.missing_bug
        if workload in (None, result.workload) and plan in (None, result.fault)
    ]
    shown = {id(result): likeness.among(result, with_known_bugs=False) for result in failed}
    found: list[Failure] = []
    for result in sorted(failed, key=lambda result: (-len(shown[id(result)]), result.title)):
        for failure in found:
            first = failure.trials[0]
            if first.subject == result.subject and shown[id(result)] <= shown[id(first)]:
                failure.trials.append(result)
                break
        else:
            found.append(Failure([result]))
    return found


def own_trial(failure: Failure, summary: Summary) -> Result:
    """The one with the most exact plan, of those that showed the failure every time."""
    unsteady = {replays.key_of(r) for r in summary.results if r.verdict != "failed"}
    plain_runs = [
        r for r in failure.trials if r.test.startswith((replays.CONFORMANCE, "explore::"))
    ]
    if not plain_runs:
        raise BadInputError("it is a scenario's failure. Write its known bug by hand.")
    if not (steady := [r for r in plain_runs if replays.key_of(r) not in unsteady]):
        raise BadInputError(
            "a known bug needs a plan that shows it every time, and this run has none. Aim one "
            "more exactly, or give the gate a waiver."
        )
    return min(steady, key=lambda r: (len(r.faulted), r.is_derived, r.hits, r.fault))


def known_bug(
    failure: Failure, own: Result, violations: list[ContractViolation], *, title: str, link: str
) -> dict[str, Any]:
    """`violations` are all that no known bug explains in the failure's trials."""
    faulted = list(own.faulted)
    for trial in sorted(failure.trials, key=lambda trial: len(trial.faulted)):
        if faulted and set(faulted).isdisjoint(trial.faulted):
            faulted += trial.faulted
    bug = {
        "title": title,
        "link": link,
        "versions": [own.version],
        "contracts": sorted({violation.contract for violation in violations}),
        "match": [dict(found) for found in sorted(set(map(_likeness, violations)))],
        # What also shows with no fault owes nothing to one.
        "faulted": faulted if all(trial.faulted for trial in failure.trials) else [],
        "workload": own.workload,
        "plan": own.fault,
    }
    return {key: value for key, value in bug.items() if value}


def _likeness(violation: ContractViolation) -> Likeness:
    said = {key: getattr(violation, key) for key in ("field", "expected", "actual", "reason")}
    where = {"resource": violation.object.resource, "name": violation.object.name}
    return likeness.of(violation.contract, SavedViolation(sentence="", **said, **where))


def why_no_ignore(violations: list[ContractViolation]) -> str | None:
    for violation in violations:
        if not violation.ignore:
            return (
                f"`{violation.contract}` has no `ignore` for this. Accept it as a bug, or if the "
                "operator is only slow, give it more time in the target file."
            )
    return None


def ignores(
    target: Target, trial: Result, judgement: Judgement, *, reason: str
) -> list[dict[str, Any]]:
    """An entry for each broken contract. It repeats what is ignored now, which it replaces."""
    entries = []
    for judged in judgement.contracts:
        new = [v.ignore for v in judgement.unexplained if v.contract == judged.name]
        if not new:
            continue
        tuned = [
            clause.scope
            for clause in target.spec.contracts
            if clause.scope.name == judged.name and "ignore" in clause.settings
        ]
        old = list(getattr(judged.contract, "ignore", ()))
        entry: dict[str, Any] = {"name": judged.name, "ignore": list(dict.fromkeys(old + new))}
        if len(target.spec.workloads) > 1:
            entry["workloads"] = [trial.workload]
        # Under another plan, it would take the place of an entry that is meant for that one.
        if any(s.plans or s.faults or s.while_failing for s in tuned):
            entry["plans"] = [trial.fault]
        if any(scope.versions for scope in tuned):
            entry["versions"] = [trial.version]
        earlier = judged.contract.reason_for_tuning if judged.contract and old else ""
        entries.append(entry | {"reason": f"{earlier} {reason}".strip()})
    return entries
