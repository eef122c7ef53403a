"""Several plans in one trial. Each gets a copy of the workload, in a namespace of its own.

Such a trial can only pass a plan. Any other plan is run again alone, and that trial decides.
"""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from reconverge.base.files import slug, unused
from reconverge.comparison.end_state import EndState
from reconverge.contracts import catalogue
from reconverge.contracts.same_end_state import SameEndState
from reconverge.environment.trial_objects import new_namespace
from reconverge.explore.derived_plans import DerivedPlan, Spec
from reconverge.explore.jobs import Idle, Outcome, reporting_idleness
from reconverge.history import copies, store
from reconverge.history.history import History
from reconverge.history.records import Change, StepEnd, Trouble
from reconverge.judge import verdict
from reconverge.results import result as results
from reconverge.trial.case import Case
from reconverge.trial.runner import Runner
from reconverge.workload.steps import Run, Suite

COPIES = 8
# Of the copies in a trial with no fault, so many are baselines. The others test them.
_BASELINES = 4
# With three to a copy, two cores took over 30 s to start them.
_MOST_REAL_PODS = 2
_NO_NEW_BUG = ("passed", "known-bug")

Undecided = Literal["suspected", "unproved"]


def why_not(case: Case, baseline: History) -> str | None:
    """Why copies of a workload would share something, or save no time."""
    spec = case.target.spec
    if spec.services or any(each.network == "host" for each in spec.components.values()):
        return "its copies would share what is outside the cluster"
    if any(isinstance(step, Run | Suite) for step in case.target.workload(case.workload)):
        return "a command of the user's cannot be copied"
    pods = {change.uid for change in baseline.of(Change) if change.resource == "pods"}
    if case.needs.node and len(pods) > _MOST_REAL_PODS:
        return "its real pods take most of the time"
    return None


def baselines(runner: Runner, case: Case, idle: Idle) -> list[Path] | str:
    """The folders of copies that ran with no fault, or why they cannot serve as baselines."""
    _, histories = _run(runner, case, [()] * COPIES, idle)
    if troubles := histories[0].of(Trouble):
        return f"its copies could not be made: {troubles[0].message.partition(chr(10))[0]}"
    if any(map(_got_stuck, histories)):
        return "the target did not finish a copy of it in another namespace"
    usual, tests = histories[:_BASELINES], histories[_BASELINES:]
    alike = sum(_judged(each, usual, case).verdict in _NO_NEW_BUG for each in tests)
    if any(verdict.flaw_of(each, case.target.bugs) for each in usual) or alike < len(tests) / 2:
        return "its copies do not end alike, or the target does not act on them"
    return [_save(each, runner.folder / "baselines" / f"{case.subject}-copy") for each in usual]


def trial(
    plans: Sequence[DerivedPlan], folders: Sequence[Path], runner: Runner, case: Case, idle: Idle
) -> list[Outcome | Undecided]:
    """For each plan its outcome, if it passed. `folders` are from `baselines`."""
    usual = list(map(_baseline, folders))
    seconds, histories = _run(runner, case, [each.faults for each in plans], idle)
    outcomes: list[Outcome | Undecided] = []
    for derived, history in zip(plans, histories, strict=True):
        history.header.plan = derived.plan.name
        history.header.baselines = list(map(results.within_the_run, folders))
        judgement = _judged(history, usual, case)
        if judgement.verdict in _NO_NEW_BUG:
            folder = _save(
                history, runner.folder / "trials" / slug(f"{case.subject}-{derived.plan.name}")
            )
            made = results.of(history, usual, judgement, folder=folder, again="")
            made.seconds = round(seconds / len(plans), 2)
            outcomes.append(Outcome(made))
        else:
            fired = all(firing.hits for firing in history.firings())
            outcomes.append("suspected" if fired and not history.of(Trouble) else "unproved")
    return outcomes


def _run(
    runner: Runner, case: Case, plans: Sequence[Sequence[Spec]], idle: Idle
) -> tuple[float, list[History]]:
    """How long it took, and each copy's history."""
    namespaces = tuple(new_namespace() for _ in plans)
    faults = [
        _confined(fault, number, namespace)
        for namespace, plan in zip(namespaces, plans, strict=True)
        for number, fault in enumerate(plan)
    ]
    plan = DerivedPlan(case.workload, "shared", tuple(faults)).plan
    shared = dataclasses.replace(
        case, plan=plan, copies=namespaces, by_name=False, ends_early=False
    )
    with runner.trial(shared) as (output, running):
        if running:
            with reporting_idleness(output.history, idle):
                running.run_steps()
    return output.result.seconds, list(copies.apart(output.history, namespaces))


def _confined(fault: Spec, number: int, namespace: str) -> Spec:
    """The fault on one copy's requests, with a name that no other copy's has."""
    after = fault.get("start", {}).get("after")
    return fault | {
        "name": f"{namespace}-{fault.get('name', number)}",
        "match": fault["match"] | {"namespace": namespace},
        **({"start": {"after": f"{namespace}-{after}"}} if after else {}),
    }


def _got_stuck(history: History) -> bool:
    return any(end.skipped for end in history.of(StepEnd))


def _judged(history: History, usual: Sequence[History], case: Case) -> verdict.Judgement:
    if _got_stuck(history) or not history.ran_every_step or _differs_at_a_settle(history, usual):
        return verdict.Judgement("inconclusive")
    return verdict.judge(history, usual, case.target.bugs)


def _differs_at_a_settle(history: History, usual: Sequence[History]) -> bool:
    """A shared `settle` only waits for quiet, and the next step may hide what it left undone."""
    return any(
        any(contract.at_settle(number, usual).differences(EndState(history.up_to(end.t))))
        for contract in catalogue.in_force(history)
        if isinstance(contract, SameEndState)
        for number, (_, end) in enumerate(history.settled())
    )


def _save(history: History, stem: Path) -> Path:
    folder = unused(stem)
    store.write(folder / store.FILE, history)
    return folder


@functools.cache
def _baseline(folder: Path) -> History:
    return store.read(folder / store.FILE)
