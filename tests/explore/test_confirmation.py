import asyncio
from types import SimpleNamespace

import pytest

from reconverge.explore import symptoms
from reconverge.explore.confirmation import Confirmation
from reconverge.explore.engine import TrialOfPlan
from reconverge.explore.findings import Progress, SuspectedBug
from reconverge.explore.healing import Healing
from reconverge.explore.jobs import JobResult
from reconverge.explore.plans.derived_plan import ONCE, fault
from reconverge.judge.contracts.outcome import ContractViolation

import support
from searches import plan_of

CASE = support.case()
MANY = plan_of(*(fault("error", {"name": name}, ONCE, status=500) for name in "abcdefgh"))


def look_into(suspect, progress, try_out):
    engine = SimpleNamespace(
        try_out=lambda derived, _, lane: try_out(derived, lane),
        pool=SimpleNamespace(run=lambda *_, **__: asyncio.sleep(0)),
    )
    writer = SimpleNamespace(progress=progress, save=lambda: None)
    asyncio.run(Confirmation(engine, writer, CASE, None, suspect).run())


@pytest.mark.parametrize(("second", "merged"), [("watch-lag", True), ("watch-silent", False)])
def test_failures_that_look_alike_are_one_finding_only_under_like_faults(second, merged):
    symptom = symptoms.Symptom("converges", "It was not Ready.", "", frozenset())
    derived_plans = [
        plan_of({"inject": kind, "match": {"resource": "widgets"}})
        for kind in ("watch-hold", second)
    ]
    progress = Progress(
        suspects=[SuspectedBug(i, symptom, [symptom], (1, 1.0)) for i in derived_plans]
    )
    assert progress.merge(progress.suspects[1]) == merged
    assert len(progress.findings) == 2 - merged


@pytest.mark.parametrize("still_shown", [True, False])
def test_a_second_break_that_a_shrunk_plan_no_longer_shows_is_looked_into(still_shown):
    first, second = (symptoms.Symptom(name, "", "", frozenset()) for name in ("monotonic", "never"))
    finding = SuspectedBug(plan_of(), first, [first, second], (1, 1.0))
    replay = TrialOfPlan(finding.derived, CASE, JobResult(None, [first, second][: 1 + still_shown]))
    progress = Progress(trials=[replay], suspects=[finding])
    assert progress.left_over(finding) == ([second] if not still_shown else [])


def test_a_failure_that_shows_now_and_then_is_made_certain_by_a_longer_window():
    (symptom,) = symptoms.of([ContractViolation("converges", "It is stuck.")])
    first = plan_of(fault("watch-hold", {"resource": "pods"}, {"duration": 3}))
    progress, suspect = Progress(), SuspectedBug(first, symptom, [symptom])

    async def try_out(derived, lane):
        shows = not progress.trials or any(f["end"]["duration"] >= 12 for f in derived.faults)
        progress.trials.append(TrialOfPlan(derived, CASE, JobResult(None, [symptom] * shows)))
        return progress.trials[-1]

    asyncio.run(try_out(first, "sweep"))
    look_into(suspect, progress, try_out)
    assert (suspect.dismissed, suspect.derived.faults[0]["end"]) == (False, {"duration": 12})
    assert progress.replays(suspect.derived, symptom)[1] == 3


@pytest.mark.parametrize(
    ("healing", "explained"), [(Healing("never"), True), (Healing("by itself", 60), False)]
)
def test_a_slow_recovery_does_not_explain_another_fault_in_its_place(healing, explained):
    symptom = symptoms.Symptom("converges", "It was not Ready.", "", frozenset(), 30)
    match = {"verb": "create", "resource": "pods"}
    first, other = (plan_of(fault("error", match, ONCE, status=code)) for code in (500, 403))
    finding = SuspectedBug(first, symptom, [symptom], (1, 1.0), healing=healing)
    assert finding.explains(other, symptom) == explained


@pytest.mark.parametrize("healing", [None, Healing("by itself"), Healing("on a restart")])
@pytest.mark.parametrize("inject", ["hurry", "revert"])
def test_another_end_counts_whatever_the_user_did(inject, healing):
    symptom = symptoms.Symptom("same-end-state", "", "pods .spec.x", frozenset(), 30)
    finding = SuspectedBug(plan_of({"inject": inject}), symptom, [symptom], healing=healing)
    assert finding.why_not_counted == ""


def test_a_fault_on_the_whole_target_gives_way_to_one_that_names_the_request():
    symptom = symptoms.Symptom("no-duplicates", "Twins.", "", frozenset())
    exact = fault("crash", {"verb": "create", "resource": "pods"}, ONCE)
    plans = [plan_of(spec) for spec in (exact, {"inject": "terminate"})]
    progress = Progress(suspects=[SuspectedBug(p, symptom, [symptom], (1, 1.0)) for p in plans])
    assert [progress.merge(suspect) for suspect in progress.suspects] == [False, True]


def test_a_failure_is_confirmed_by_the_symptom_that_shows_again():
    varying, steady = (symptoms.Symptom("same-end-state", "", p, frozenset()) for p in "ab")
    derived = plan_of(fault("crash", {}, ONCE))
    progress = Progress(trials=[TrialOfPlan(derived, CASE, JobResult(None, [varying, steady]))])
    suspect = SuspectedBug(derived, varying, [varying, steady])

    async def try_out(plan, lane):
        progress.trials.append(
            TrialOfPlan(plan, CASE, JobResult(None, [steady] * len(plan.faults)))
        )
        return progress.trials[-1]

    look_into(suspect, progress, try_out)
    assert (suspect.confirmed[0], suspect.symptom) == (3, steady)


def test_a_plan_of_many_faults_is_shrunk_to_the_two_that_it_takes_in_one_round():
    (symptom,) = symptoms.of([ContractViolation("no-duplicates", "Twins.")])
    progress, suspect = Progress(), SuspectedBug(MANY, symptom, [symptom])

    async def try_out(derived, lane):
        shows = {"c", "f"} <= {fault["match"]["name"] for fault in derived.faults}
        progress.trials.append(TrialOfPlan(derived, CASE, JobResult(None, [symptom] * shows)))
        return progress.trials[-1]

    look_into(suspect, progress, try_out)
    assert [fault["match"]["name"] for fault in suspect.derived.faults] == ["c", "f"]
    assert len(progress.trials) <= 15


def test_faults_that_never_fired_are_dropped_all_at_once():
    (symptom,) = symptoms.of([ContractViolation("no-duplicates", "Twins.")])
    progress, suspect = Progress(), SuspectedBug(MANY, symptom, [symptom])

    async def try_out(derived, lane):
        unfired = list(range(1, len(derived.faults)))
        outcome = JobResult(None, ([symptom] if derived.faults else []), unfired=unfired)
        progress.trials.append(TrialOfPlan(derived, CASE, outcome))
        return progress.trials[-1]

    look_into(suspect, progress, try_out)
    assert [len(trial.derived.faults) for trial in progress.trials] == [0, 8, 8, 1, 1]


@pytest.mark.parametrize(
    ("new_in_part", "explained"), [(["converges"], True), (["never"], False), ([], False)]
)
def test_only_a_new_break_in_a_part_explains_a_failed_shared_trial(new_in_part, explained):
    def tried(entries, contracts):
        shown = [symptoms.Symptom(name, "", "", frozenset()) for name in contracts]
        return TrialOfPlan(MANY, CASE, JobResult(None, shown), entries)

    whole, part = tried(("a", "b"), ["converges"]), tried(("a",), new_in_part)
    assert Progress(trials=[whole, part]).fails_in_part(whole) == explained
