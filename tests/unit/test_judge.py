"""How outcomes, doubts and known bugs make a verdict."""

import pytest

from reconverge.base.errors import BadInputError
from reconverge.history import records as r
from reconverge.history import store
from reconverge.history.history import History
from reconverge.judge.known_bugs import KnownBug
from reconverge.judge.verdict import flaw_of, judge
from reconverge.kube.expectation import Expectation
from reconverge.results import result as results

import support
from stories import WIDGETS, Run, obj
from support import Story

ONE = {"of": f"{WIDGETS}/one", "namespace": "trial-0"}
BASELINES = [Run().set_up().ready().probe().end()] * 2


def sound():
    return Run().fail().set_up().ready().probe()


def stuck(run=None):
    run = run or Run().fail()
    return run.add(r.StepEnd(number=2, outcome="expired"), 31)


def promise(run, name, **settings):
    run.story.records.insert(1, r.ContractAdded(contract=name, settings=settings))
    return run


def outcomes(history, baselines=BASELINES):
    return {each.name: each.outcome for each in judge(history, baselines, []).contracts}


def verdict(run, *bugs, baselines=BASELINES):
    return judge(run.end(), baselines, bugs).verdict


def bug(**keys):
    usual = {"title": "b", "versions": "1", "workload": "w", "plan": "own"}
    return KnownBug(**usual | {"contracts": ["converges", "same-end-state"]} | keys)


def test_each_contract_has_an_outcome_in_the_result(tmp_path):
    run = promise(sound(), "never", **ONE | {"of": f"{WIDGETS}/once", "for": "delete"})
    history = run.add(r.Waiver(contract="quiesces", reason="It polls.")).exit(1).end()
    made = results.of(history, BASELINES, judge(history, BASELINES, []), folder=tmp_path, again="")
    said = {each.name: (each.outcome, each.reason) for each in made.contracts}
    assert said["converges"] == ("held", "")
    assert said["quiesces"] == ("not applicable", "dropped: It polls.")
    assert said["stays-up"] == ("broken", "")
    assert said["never"][0] == "unknown"


def test_a_scenarios_own_write_is_said_to_turn_the_comparisons_off():
    run = sound().add(r.Step(number=3, action="patch", text="patch"))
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
    run = promise(sound(), name, **ONE | {"of": f"{WIDGETS}/once"} | keys)
    judgement = judge(run.end(), BASELINES, [])
    assert (judgement.verdict, "nearest is widgets/one" in judgement.reason) == (
        "inconclusive",
        True,
    )


def test_absence_is_what_never_created_promises():
    assert verdict(promise(sound(), "never", **ONE | {"of": "jobs/a", "for": "create"})) == "passed"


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
    assert verdict(doubt(stuck())) == "failed"


def test_what_follows_trouble_proves_nothing():
    assert verdict(stuck(Run().fail().add(r.Trouble(message="etcd died")))) == "inconclusive"


def test_the_first_release_recorded_an_unhealthy_server_after_the_wait():
    trouble = r.Trouble(message="the API server was not healthy when a wait ran out.")
    assert verdict(stuck().add(trouble)) == "inconclusive"


def test_a_wait_for_what_a_fault_brings_about_is_unknown_if_that_never_fired():
    story = Story(converges={}).fault([], None).widget(1, False)
    history = story.wait(0, 30, "expired", during_fault=True).until(30)
    assert judge(history, [], []).verdict == "inconclusive"


def test_a_target_that_a_fault_wedged_at_its_start_has_failed():
    story = Story(converges={}).fault([1], 1)
    history = story.add(r.NotReady(t=32, component="c", timeout=30, message="no watch")).until(32)
    assert [each.contract for each in judge(history, BASELINES, []).violations] == ["converges"]


def test_a_command_that_fails_where_the_baselines_passed_has_failed():
    def probing(run, outcome):
        run.add(r.Step(number=3, action="run", text="run probe"))
        return run.add(r.StepEnd(number=3, outcome=outcome, message="exited with 1"))

    baselines = [probing(Run().set_up().ready(), "done").end()] * 2
    assert verdict(probing(sound(), "failed"), baselines=baselines) == "failed"


def test_starvation_excuses_only_a_deadline_that_it_overlaps():
    orphan = sound().store(
        WIDGETS, obj("one", meta={"deletionTimestamp": "t", "finalizers": ["f"]}), "MODIFIED"
    )
    for since, until, status in ((-40, 1, "broken"), (3, 40, "unknown")):
        history = orphan.end()
        starved = History(
            sorted([*history.records, r.Starved(t=until, since=since)], key=lambda x: x.t)
        )
        assert outcomes(starved)["no-orphans"].status == status


@pytest.mark.parametrize(
    "beat",
    [
        lambda n: obj(
            "lock", meta={"annotations": {"control-plane.alpha.kubernetes.io/leader": f"a{n}"}}
        ),
        lambda n: obj("beat", data={"at": f"2026-01-01T00:00:{n:02}Z", "count": str(n)}),
    ],
    ids=["a leader lock", "a heartbeat"],
)
def test_what_changes_by_itself_is_no_work_under_way(beat):
    story = Story(converges={}).widget(1, False).wait(0, 30, "expired")
    for second in range(30):
        story.change(second, beat(second), "MODIFIED", "configmaps")
    assert judge(story.add(r.Starved(t=10, since=9)).until(30), [], []).verdict == "failed"


def two_bugs():
    return Run().fail().set_up().scale(3).ready(retrying=True).probe()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"symptom": "retrying"}, "failed"),
        ({"symptom": ["retrying", ".spec.replicas is 3"]}, "known-bug"),
        ({"match": {"field": ".status.retrying"}}, "failed"),
        ({"match": [{"field": ".status"}, {"resource": "deployments", "actual": 3}]}, "known-bug"),
        ({"match": [{"field": ".stat"}, {"resource": "deployments"}]}, "failed"),
        ({"match": {"name": "one*"}, "symptom": "retrying"}, "failed"),
        ({}, "failed"),
        ({"plan": "p"}, "known-bug"),
    ],
)
def test_a_known_bug_excuses_only_its_own_violations(keys, expected):
    assert verdict(two_bugs(), bug(**keys)) == expected


@pytest.mark.parametrize(("told", "expected"), [(False, "known-bug"), (True, "failed")])
def test_a_hang_is_not_taken_for_a_dead_watch(told, expected):
    run = Run().ask("watch", WIDGETS, status=429)
    run.story.add(
        *[r.Delivery(t=1, id=0, happened=1, event="ADDED", name="one", resource_version="2")] * told
    )
    assert verdict(stuck(run), bug(match={"last_reply": "watch widgets 429"})) == expected


def test_a_match_that_would_fit_anything_is_refused(tmp_path):
    entry = bug().model_dump(exclude_defaults=True) | {
        "contracts": "converges",
        "versions": "sound",
    }
    with pytest.raises(BadInputError, match=r"known-bugs.yaml:\d+: bugs\[0\].match.*any violation"):
        support.case(support.widgets(tmp_path, bugs=[entry | {"match": {}}]))


def test_a_failed_baseline_is_in_the_history_so_that_judging_again_finds_it():
    run = sound().add(r.FailedBaseline(message="the baseline failed"))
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
    assert flaw_of(stuck(Run()).end(), []).contract == "converges"


def saved(path, history, keep):
    records = [*history.records, *history.epilogue]
    lines = [store.encode(each) + "\n" for each in (*records, r.Closed(records=len(records)))]
    path.write_text("".join(keep(lines)))
    return store.read(path)


@pytest.mark.parametrize("kept", [5, -2, -4], ids=["its end", "its last record", "its probe"])
@pytest.mark.parametrize("of_the_trial", [True, False])
def test_a_history_that_was_cut_never_passes(tmp_path, kept, of_the_trial):
    history, baseline = sound().end(), BASELINES[0]
    assert not saved(tmp_path / "whole", history, list).is_cut_short
    cut = saved(tmp_path / "cut", history if of_the_trial else baseline, lambda lines: lines[:kept])
    judgement = judge(cut, BASELINES, []) if of_the_trial else judge(history, [baseline, cut], [])
    assert (judgement.verdict, "was cut short, after" in judgement.reason) == ("inconclusive", True)


def test_a_history_that_lacks_a_line_is_refused(tmp_path):
    with pytest.raises(BadInputError, match="is damaged: it holds"):
        saved(tmp_path / "gap", sound().end(), lambda lines: lines[:-8] + lines[-7:])
