"""What a search derives from histories, and in which order."""

import asyncio
from types import SimpleNamespace

import pytest

from reconverge.clusters.choice import ClusterChoice
from reconverge.contracts.outcome import ObjectRef, Violation
from reconverge.explore import jobs, singles, symptoms
from reconverge.explore.baseline_behaviour import BaselineBehaviour
from reconverge.explore.confirmation import Confirmation
from reconverge.explore.derived_plans import DerivedPlan, PlanQueue
from reconverge.explore.findings import Progress, SuspectedBug, TrialOfPlan
from reconverge.explore.jobs import Outcome
from reconverge.explore.pairs import Recoveries
from reconverge.explore.search_writer import SearchWriter
from reconverge.history import records as r
from reconverge.results.summary import Summary

import support


def status(reason):
    return {"status": {"conditions": [{"type": "Ready", "status": "Unknown", "reason": reason}]}}


def report(story, t, reason):
    meta = {"name": "one", "namespace": "trial-0", "uid": "u1", "resourceVersion": str(t)}
    story.write(t, subresource="status", body=status(reason))
    story.add(
        r.Delivery(
            t=t + 0.02, id=999, happened=t, event="MODIFIED", namespace="trial-0", name="one"
        )
    )
    return story.change(t + 0.01, {"metadata": meta, **status(reason)})


def baseline(*, timeout=300, children=1):
    story = support.Story(recreates={"of": "configmaps"}).wait(0.1, 2)
    story.add(
        r.Request(id=999, verb="watch", group="example.test", resource="widgets", timeout=timeout)
    )
    for number in range(children):
        meta = {"name": f"c{number}", "namespace": "trial-0", "uid": f"c{number}"}
        story.write(0.5, "create", 201, group="", resource="configmaps", name=meta["name"])
        story.change(0.6, {"metadata": meta}, "ADDED", "configmaps")
    return report(story, 1, "Working").until(5, rest=2)


def derive_all(**keys):
    return singles.derive(BaselineBehaviour([baseline(**keys)] * 3), support.case())


def test_every_derived_plan_is_valid_and_can_touch_the_baseline():
    derived_plans = derive_all()
    assert {"refuse", "lose-reply", "crash", "stall", "hold", "lag", "throttle-restart"} <= {
        i.kind for i in derived_plans
    }
    assert [i.text for i in derived_plans if i.plan.why_untouched(baseline())] == []


@pytest.mark.parametrize(("timeout", "silenced"), [(0, True), (300, False)])
def test_a_watch_is_silenced_only_if_it_names_no_time_out(timeout, silenced):
    assert ("silence" in {derived.kind for derived in derive_all(timeout=timeout)}) == silenced


@pytest.mark.parametrize("recreates", [["configmaps"], []])
def test_only_what_the_target_recreates_is_deleted_alone_and_after_other_faults(
    tmp_path, recreates
):
    case = support.case(support.widgets(tmp_path, recreates=recreates))
    derived_plans = [
        i for i in singles.derive(BaselineBehaviour([baseline()] * 3), case) if i.kind == "delete"
    ]
    firsts = {derived.plan.faults[0].inject for derived in derived_plans}
    assert firsts == ({"delete", "error", "watch-hold", "watch-expire"} if recreates else set())


def test_a_cache_that_fills_late_still_belongs_to_the_start():
    asks = [("list", "pods"), ("watch", "pods"), ("list", "secrets"), ("get", "nodes")]
    late = (r.Request(t=1 + n, id=n, verb=v, resource=what) for n, (v, what) in enumerate(asks))
    behaviour = BaselineBehaviour([support.Story().add(*late).until(9)])
    assert behaviour.reads(at_start_up=True) == ["pods"]
    assert behaviour.reads(at_start_up=False) == ["nodes", "secrets"]


def test_holds_that_would_catch_the_same_event_are_one():
    assert [derived.kind for derived in derive_all()].count("hold") == 1


def test_the_seed_decides_the_order_and_the_kinds_take_turns():
    def order(seed):
        queue = PlanQueue(seed)
        queue.add(derive_all())
        return list(iter(queue.take, None))

    assert order(1) == order(1) != order(2)
    assert len({derived.kind for derived in order(1)[:7]}) == 7


def test_the_write_that_takes_back_a_report_of_trouble_is_aimed_at_first():
    story = support.Story().fault([0.2], 0.4)
    history = report(report(story, 0.5, "NoImage"), 1, "Working").until(5)
    first = DerivedPlan("create", "refuse", (singles.fault("error", {}, singles.ONCE, status=500),))
    recoveries = Recoveries(BaselineBehaviour([baseline()]))
    best = min(recoveries.after(first, history), key=lambda derived: derived.rank)
    assert best.faults[1]["match"]["body"].endswith(".reason}=Working")
    assert best.plan.faults[1].start.after == best.plan.faults[0].name
    assert list(recoveries.after(first, history)) == []


def test_a_fault_can_be_added_to_a_pair():
    story = support.Story().fault([0.2], 0.4)
    history = report(report(story, 0.5, "NoImage"), 1, "Working").until(5)
    derived = DerivedPlan(
        "create", "refuse", (singles.fault("error", {}, singles.ONCE, status=500),)
    )
    for _ in range(3):
        derived = next(Recoveries(BaselineBehaviour([baseline()])).after(derived, history))
    assert [fault.start.after for fault in derived.plan.faults[1:]] == ["first", "second", "third"]


def test_a_later_search_gets_the_plans_that_were_troubled_or_in_flight(tmp_path):
    pairs = [
        DerivedPlan(
            "create", "pair", (singles.fault("error", {"nth": n}, singles.ONCE, status=500),)
        )
        for n in (1, 2, 3)
    ]
    sound, troubled, in_flight = pairs
    queue = PlanQueue(0)
    queue.add(pairs)
    assert len(list(iter(queue.take, None))) == 3
    lost = jobs.lost(support.case(), "its worker died.")
    trials = [TrialOfPlan(sound, Outcome(lost.result)), TrialOfPlan(troubled, lost)]
    progress = Progress(trials=trials, swept={t.derived.key: t.derived for t in trials})
    cases = [support.case()]
    saved = SearchWriter(
        tmp_path, cases, ClusterChoice(), progress, queue, 0, None, Summary.begun()
    ).save()
    assert (saved.done, saved.due) == ([sound.key], [troubled, in_flight])


def test_baselines_that_differ_too_much_are_refused():
    assert BaselineBehaviour([baseline(), baseline(children=2)]).unsteadiness() is None
    assert (
        "between 1 and 4 objects"
        in BaselineBehaviour([baseline(), baseline(children=4)]).unsteadiness()
    )


def test_a_symptom_is_the_same_whatever_the_names_and_times():
    def symptom(name, since, reason):
        wording, subject = "{object} was not Ready after {since}.", ObjectRef("pods", name=name)
        found = Violation("converges", wording, subject, reason=reason, details={"since": since})
        return symptoms.of([found])

    assert symptom("a-x7k2p", "step 2 began", "Stuck") == symptom(
        "a-9qq4z", "the last fault healed", "Stuck"
    )
    assert symptom("a", "step 2 began", "Stuck") != symptom("a", "step 2 began", "NoImage")


@pytest.mark.parametrize(("second", "merged"), [("watch-lag", True), ("watch-silent", False)])
def test_failures_that_look_alike_are_one_finding_only_under_like_faults(second, merged):
    symptom = symptoms.Symptom("converges", "It was not Ready.", "", frozenset())
    derived_plans = [
        DerivedPlan("create", "k", ({"inject": kind, "match": {"resource": "widgets"}},))
        for kind in ("watch-hold", second)
    ]
    progress = Progress(
        suspects=[SuspectedBug(i, symptom, [symptom], (1, 1.0)) for i in derived_plans]
    )
    assert progress.merge(progress.suspects[1]) == merged
    assert len(progress.findings) == 2 - merged


def test_a_likely_plan_that_comes_late_goes_ahead_of_the_unlikely_ones_of_its_kind():
    queue, late = PlanQueue(0), DerivedPlan("create", "pair", ({"name": "late"},), -2)
    queue.add(DerivedPlan("create", "pair", ({"name": str(n)},), 0) for n in range(30))
    queue.add([late])
    assert queue.take() == late


@pytest.mark.parametrize("still_shown", [True, False])
def test_a_second_break_that_a_shrunk_plan_no_longer_shows_is_looked_into(still_shown):
    first, second = (symptoms.Symptom(name, "", "", frozenset()) for name in ("monotonic", "never"))
    finding = SuspectedBug(DerivedPlan("create", "k", ()), first, [first, second], (1, 1.0))
    replay = TrialOfPlan(finding.derived, Outcome(None, [first, second][: 1 + still_shown]))
    progress = Progress(trials=[replay], suspects=[finding])
    assert progress.left_over(finding) == [second] * (not still_shown)


def test_a_failure_that_shows_now_and_then_is_made_certain_by_a_longer_window():
    (symptom,) = symptoms.of([Violation("converges", "It is stuck.")])
    first = DerivedPlan(
        "w", "hold", (singles.fault("watch-hold", {"resource": "pods"}, {"duration": 3}),)
    )
    progress, suspect = Progress(), SuspectedBug(first, symptom, [symptom])

    async def try_out(derived, lane):
        shows = not progress.trials or any(f["end"]["duration"] >= 12 for f in derived.faults)
        progress.trials.append(TrialOfPlan(derived, Outcome(None, [symptom] * shows)))
        return progress.trials[-1]

    source = SimpleNamespace(
        progress=progress,
        try_out=try_out,
        additions=lambda _: (),
        confirm=lambda _: None,
        what_heals=lambda _: asyncio.sleep(0),
    )
    asyncio.run(try_out(first, "sweep"))
    asyncio.run(Confirmation(source, suspect).run())
    assert (suspect.dismissed, suspect.derived.faults[0]["end"]) == (False, {"duration": 12})
    assert progress.replays(suspect.derived, symptom)[1] == 10
