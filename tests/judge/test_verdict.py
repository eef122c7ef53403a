import pytest

from reconverge.base.errors import BadInputError
from reconverge.history import records as r
from reconverge.history import store
from reconverge.history.history import History
from reconverge.judge.contracts import catalogue
from reconverge.judge.verdict import flaw_of, judge
from reconverge.kube.expectation import Expectation
from reconverge.reports.results import result as results

from stories import (
    BASELINES,
    NEVER_THERE,
    ONE,
    WIDGETS,
    Run,
    ending,
    making,
    obj,
    outcomes,
    sound_run,
    stuck,
    stuck_run,
    verdict,
)
from support import Story


def test_a_waived_contract_is_not_judged():
    history = stuck().add(r.Waiver(t=1, contract="converges", reason="x")).until(33)
    judgement = judge(history, [], [])
    assert (judgement.verdict, judgement.violations) == ("inconclusive", [])
    assert "a wait ran out" in judgement.reason


def never_ready(**contracts):
    armed = r.Armed(fault="f", family="registry", text="401", lasting=True)
    return Story(**contracts).add(armed, r.Hit(t=1, fault="f", id=0))


@pytest.mark.parametrize(
    ("contracts", "verdict"),
    [
        ({"converges": {}, "no_orphans": {}}, "inconclusive"),
        ({"no_orphans": {"during_fault": True}, "quiesces": {}, "converges": {}}, "passed"),
        ({"no_orphans": {"during_fault": True}, "never": NEVER_THERE}, "failed"),
    ],
)
def test_under_a_fault_that_never_ends_some_contract_has_to_decide(contracts, verdict):
    exits = (r.Lifecycle(t=t, component="c", event="exited", code=1) for t in (2, 3, 4))
    story = never_ready(**contracts).widget(1, False).wait(0, 1, "abandoned").add(*exits)
    story.change(1.5, obj("gone"), "DELETED", "configmaps")
    assert judge(story.until(9, rest=2), [], []).verdict == verdict


def test_a_contract_that_cannot_be_judged_is_inconclusive():
    story = Story(
        monotonic={"of": Story.READY.resource, "field": ".nothing", "namespace": "trial-0"}
    )
    story.write(1).widget(1, True)
    judgement = judge(story.until(9, rest=2), [], [])
    assert (judgement.verdict, "Correct `field`" in judgement.reason) == ("inconclusive", True)


def test_a_default_contract_that_is_promised_again_has_its_later_settings():
    story = Story(converges={}).add(
        r.ContractAdded(t=1, contract="converges", settings={"stays": 9})
    )
    assert [contract.stays for contract in catalogue.in_force(story.until(2))] == [9]


@pytest.mark.parametrize(("size", "verdict"), [(1, "passed"), (2, "failed")])
def test_the_verdict_is_reached_with_the_baselines(size, verdict):
    history = making(obj("a", size=size), story=Story(same_end_state={})).until(40, rest=2)
    assert judge(history, [ending(obj("a", size=1))] * 2, []).verdict == verdict


def test_an_inconclusive_verdict_gives_the_trouble_as_its_reason():
    history = Story().add(r.Trouble(t=1, message="etcd died.")).until(2)
    assert judge(history, [], []).reason == "etcd died."


def promise(run, name, **settings):
    run.story.records.insert(1, r.ContractAdded(contract=name, settings=settings))
    return run


def test_each_contract_has_an_outcome_in_the_result(tmp_path):
    run = promise(sound_run(), "never", **ONE | {"of": f"{WIDGETS}/once", "for": "delete"})
    history = run.add(r.Waiver(contract="quiesces", reason="It polls.")).exit(1).end()
    made = results.of(history, BASELINES, judge(history, BASELINES, []), folder=tmp_path, again="")
    said = {contract.name: (contract.outcome, contract.reason) for contract in made.contracts}
    assert said["converges"] == ("held", "")
    assert said["quiesces"] == ("not applicable", "dropped: It polls.")
    assert said["stays-up"] == ("broken", "")
    assert said["never"][0] == "unknown"


def test_a_scenarios_own_write_is_said_to_turn_the_comparisons_off():
    run = sound_run().add(r.Step(number=3, action="patch", text="patch"))
    outcome = outcomes(run.add(r.StepEnd(number=3, outcome="done")).end())["same-end-state"]
    assert (outcome.status, "writes of its own" in outcome.reason) == ("not applicable", True)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("never", {"for": "condition=Failed"}),
        ("leaves-alone", {}),
        ("reports-trouble", {"for": "condition=Degraded"}),
        ("monotonic", {"field": ".status.n"}),
    ],
)
def test_a_name_that_never_exists_is_unknown(name, keys):
    run = promise(sound_run(), name, **ONE | {"of": f"{WIDGETS}/once"} | keys)
    judgement = judge(run.end(), BASELINES, [])
    assert (judgement.verdict, "nearest is widgets/one" in judgement.reason) == (
        "inconclusive",
        True,
    )


def test_absence_is_what_never_created_promises():
    assert (
        verdict(promise(sound_run(), "never", **ONE | {"of": "jobs/a", "for": "create"}))
        == "passed"
    )


@pytest.mark.parametrize(
    "doubt",
    [
        lambda run: run.add(r.Armed(fault="idle", family="errors", text="idle")),
        lambda run: run.add(r.Trouble(message="etcd died")),
        lambda run: promise(run, "monotonic", **ONE, field=".nothing"),
        lambda run: promise(run, "never", **ONE, **{"for": "jsonpath={.spec.size[?(@.a>1)]}"}),
    ],
    ids=["an unfired fault", "later trouble", "a misspelt field", "another contract"],
)
def test_a_proved_violation_outranks_doubt_about_something_else(doubt):
    assert verdict(doubt(stuck_run())) == "failed"


def test_a_wait_for_what_a_fault_brings_about_is_unknown_if_that_never_fired():
    story = Story(converges={}).fault([], None).widget(1, False)
    history = story.wait(0, 30, "expired", during_fault=True).until(30)
    assert judge(history, [], []).verdict == "inconclusive"


def test_a_target_that_a_fault_wedged_at_its_start_has_failed():
    story = Story(converges={}).fault([1], 1)
    history = story.add(r.NotReady(t=32, component="c", timeout=30, message="no watch")).until(32)
    assert [violation.contract for violation in judge(history, BASELINES, []).violations] == [
        "converges"
    ]


def test_a_command_that_fails_where_the_baselines_passed_has_failed():
    def probing(run, outcome):
        run.add(r.Step(number=3, action="run", text="run probe"))
        return run.add(r.StepEnd(number=3, outcome=outcome, message="exited with 1"))

    baselines = [probing(Run().set_up().ready(), "done").end()] * 2
    assert verdict(probing(sound_run(), "failed"), baselines=baselines) == "failed"


def test_a_failed_baseline_is_in_the_history_so_that_judging_again_finds_it():
    run = sound_run().add(r.FailedBaseline(message="the baseline failed"))
    assert judge(run.end(), [], []).reason == "the baseline failed"


def test_a_workload_that_the_target_never_answered_proves_nothing():
    judgement = judge(Story(no_orphans={}, stays_up={}).until(5, rest=1), [], [])
    assert (judgement.verdict, "never answered" in judgement.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    "wanted",
    [Expectation(WIDGETS, "create", "trial-0", "one"), Expectation("pods", "delete", "trial-0")],
)
def test_waits_that_hold_with_no_target_prove_nothing(wanted):
    run = Run()
    run.story.records[-1].expects = wanted
    judgement = judge(run.set_up().ready().probe().end(), BASELINES, [])
    assert (judgement.verdict, "with no target" in judgement.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("reports", "end", "expected"),
    [(False, 5, "inconclusive"), (False, 40, "failed"), (True, 5, "passed")],
)
def test_under_an_endless_fault_silence_is_a_violation(reports, end, expected):
    story = Story(reports_trouble=ONE | {"for": "condition=Ready=False"}).widget(0.5, True)
    story.add(
        r.Armed(fault="f", family="errors", text="", lasting=True), r.Hit(t=1, fault="f", id=0)
    )
    history = (story.widget(2, False) if reports else story).until(end, rest=1)
    assert judge(history, [], []).verdict == expected


def test_a_baseline_serves_though_a_contract_cannot_tell_without_a_fault():
    run = promise(Run().set_up().ready(), "never", **ONE | {"of": "jobs/undo", "for": "delete"})
    assert flaw_of(run.end(), []) is None
    assert flaw_of(stuck_run(Run()).end(), []).contract == "converges"


def saved(path, history, keep):
    records = [*history.records, *history.epilogue]
    lines = [store.encode(record) + "\n" for record in (*records, r.Closed(records=len(records)))]
    path.write_text("".join(keep(lines)))
    return store.read(path)


@pytest.mark.parametrize("kept", [5, -2, -4], ids=["its end", "its last record", "its probe"])
@pytest.mark.parametrize("of_the_trial", [True, False])
def test_a_history_that_was_cut_never_passes(tmp_path, kept, of_the_trial):
    history, baseline = sound_run().end(), BASELINES[0]
    assert not saved(tmp_path / "whole", history, list).is_cut_short
    cut = saved(tmp_path / "cut", history if of_the_trial else baseline, lambda lines: lines[:kept])
    judgement = judge(cut, BASELINES, []) if of_the_trial else judge(history, [baseline, cut], [])
    assert (judgement.verdict, "was cut short, after" in judgement.reason) == ("inconclusive", True)


def test_a_history_that_lacks_a_line_is_refused(tmp_path):
    with pytest.raises(BadInputError, match="is damaged: it holds"):
        saved(tmp_path / "gap", sound_run().end(), lambda lines: lines[:-8] + lines[-7:])


def unanswered(*records, steps=("apply", "settle")):
    """A workload that begins at 5 s, and whose only write by the target came at its start."""
    story = Story(converges={}).write(0.5)
    story.records[-3].t = 5
    for number, action in enumerate(steps, 1):
        story.add(
            r.Step(t=5, number=number, action=action, text="", objects=[(WIDGETS, "", "one")])
        )
        story.add(r.StepEnd(t=5, number=number, outcome="done"))
    return judge(story.add(*records).until(9, rest=8), [], [])


def told(event, t=6):
    return r.Delivery(t=t, id=0, happened=t, event=event)


@pytest.mark.parametrize(
    ("records", "steps", "verdict"),
    [
        ([r.Request(t=6, id=9, verb="create", resource="events")], ("apply", "settle"), "passed"),
        (
            [r.Request(t=6, id=9, verb="list", resource="events")],
            ("apply", "settle"),
            "inconclusive",
        ),
        (
            [r.Request(t=6, id=9, verb="update", resource="leases")],
            ("apply", "settle"),
            "inconclusive",
        ),
        ([r.ServiceCall(t=6, id=9, service="db")], ("apply", "settle"), "passed"),
        ([r.StepEnd(t=6, number=3, outcome="done", webhook=True)], ("apply", "settle"), "passed"),
        ([], ("settle",), "passed"),
        ([told("ADDED")], ("apply", "run"), "passed"),
        ([told("ADDED")], ("apply", "settle", "settle", "run"), "passed"),
        ([told("ADDED")], ("run",), "inconclusive"),
        ([told("ADDED")], ("apply", "run", "settle"), "inconclusive"),
        ([told("BOOKMARK"), told("ADDED", t=2)], ("apply", "run"), "inconclusive"),
    ],
)
def test_what_counts_as_an_answer_to_the_workload(records, steps, verdict):
    assert unanswered(*records, steps=steps).verdict == verdict


@pytest.mark.parametrize(
    ("watch", "said"),
    [
        (None, f"It does not watch {WIDGETS}. The namespaces that it watches are: none."),
        (
            {"resource": "pods"},
            f"It does not watch {WIDGETS}. The namespaces that it watches are: all.",
        ),
        (
            {"group": "example.test", "resource": "widgets", "namespace": "other"},
            "step. The namespaces that it watches are: other. "
            "Its last request that failed: watch widgets 403.",
        ),
    ],
)
def test_an_unanswered_workload_comes_with_the_likely_cause(watch, said):
    asked = (
        [r.Request(t=1, id=9, verb="watch", **watch), r.Reply(t=1, id=9, status=403)]
        if watch
        else []
    )
    assert said in unanswered(*asked).reason


def test_a_trial_that_lacks_only_a_hit_is_told_from_one_with_other_doubts():
    idle = sound_run().add(r.Armed(fault="idle", family="errors", text="409"))
    assert judge(idle.end(), BASELINES, []).lacks_only_hits is True
    assert judge(idle.end(), [], []).lacks_only_hits is False


@pytest.mark.parametrize(("fired", "expected"), [(True, "failed"), (False, "inconclusive")])
def test_a_scenarios_assert_counts_only_if_its_faults_fired(fired, expected):
    run = (
        sound_run()
        if fired
        else sound_run().add(r.Armed(fault="idle", family="errors", text="409"))
    )
    judgement = judge(run.add(r.AssertionFailed(message="no")).end(), BASELINES, [])
    last = judgement.contracts[-1]
    assert (judgement.verdict, last.name, last.outcome.violations[0].time) == (
        expected,
        "assertion",
        run.now,
    )
    assert judgement.unexplained == last.outcome.violations * fired


def test_a_baseline_that_was_cut_short_is_named_and_not_compared_with():
    history = Run().fail().set_up().scale(3).ready().probe().end()
    history.header.baselines = ["baselines/a", "baselines/b", "baselines/c"]
    short = History([*BASELINES[0].records, *BASELINES[0].epilogue], lacks_its_end=True)
    judgement = judge(history, [BASELINES[0], short, BASELINES[0]], [])
    size = len(short.records) + len(short.epilogue)
    assert judgement.reason == f"the history of baselines/b was cut short, after {size} records."


def test_a_start_that_never_ended_is_in_doubt_without_converges():
    story = Story(backs_off={}).add(r.NotReady(t=5, component="c", timeout=5, message="no watch"))
    assert "`converges` was not there" in judge(story.until(9), [], []).reason


def test_a_command_that_fails_is_in_doubt_without_converges():
    story = Story(backs_off={}).write(1).wait(0, 2, "failed")
    assert "`converges` was not there" in judge(story.until(9), [], []).reason


def test_a_dropped_contract_decides_nothing_under_a_fault_that_never_ends():
    story = never_ready(stays_up={}).add(r.Waiver(contract="quiesces", reason="x"))
    assert "a fault never ends, and no contract" in judge(story.until(9, rest=2), [], []).reason


def test_a_write_in_the_first_second_answers_the_workload():
    story = Story(stays_up={}).add(r.Step(number=1, action="apply", text="")).write(0.5)
    assert judge(story.until(9, rest=2), [], []).verdict == "passed"


def test_a_contract_that_raises_says_why(monkeypatch):
    monkeypatch.setattr(catalogue.KINDS["stays-up"], "judge", lambda *_: 1 / 0)
    reason = outcomes(sound_run().end())["stays-up"].reason
    assert reason.startswith("it could not be judged: ")
    assert "division by zero" in reason


def test_a_contract_says_why_it_has_no_outcome():
    cut = History(sound_run().end().records, lacks_its_end=True)
    assert outcomes(cut)["stays-up"].reason == "the trial was cut short."
    assert outcomes(never_ready(quiesces={}).until(9))["quiesces"].reason == "a fault never ends."
