import pytest

from reconverge.base.errors import BadInputError
from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.judge.known_bugs import KnownBug
from reconverge.judge.verdict import flaw_of, judge

import support
from stories import BASELINES, NEVER_THERE, WIDGETS, Run, stuck, stuck_run, verdict
from support import Story


def bug(**keys):
    usual = {
        "title": "b",
        "versions": "1",
        "contracts": "converges",
        "workload": "w",
        "plan": "own",
        "match": {"name": "one"},
    }
    return KnownBug(**usual | keys)


@pytest.mark.parametrize(
    ("bugs", "verdict"),
    [
        ([], "failed"),
        ([bug()], "known-bug"),
        ([bug(symptom="Stuck")], "known-bug"),
        ([bug(symptom="Other")], "failed"),
        ([bug(contracts="quiesces")], "failed"),
    ],
)
def test_a_bug_is_known_only_if_it_is_the_one_recorded(bugs, verdict):
    assert judge(stuck().until(33), [], bugs).verdict == verdict


@pytest.mark.parametrize(
    ("faulted", "verdict"),
    [
        ("delete pods", "known-bug"),
        ("delete pods/driver", "known-bug"),
        (["watch *", "* pods"], "known-bug"),
        ("delete pod", "failed"),
        ("watch *", "failed"),
        ("update widgets", "failed"),
    ],
)
def test_a_bug_explains_a_break_only_after_a_fault_on_the_request_that_sets_it_off(
    faulted, verdict
):
    story = stuck().write(0.5)
    deletion = len(story.records)
    story.write(1, "delete", 500, group="", resource="pods", name="driver")
    story.add(r.Hit(t=1, fault="f", id=deletion))
    assert judge(story.until(33), [], [bug(faulted=faulted)]).verdict == verdict


def test_a_known_bug_does_not_hide_another_break():
    history = stuck().add(r.AssertionFailed(t=3, message="no")).until(33)
    assert judge(history, [], [bug()]).verdict == "failed"


@pytest.mark.parametrize(("plan", "verdict"), [("own", "failed"), ("other", "passed")])
def test_a_bug_has_to_show_under_its_own_plan(plan, verdict):
    history = Story(plan, converges={}).fault([1], 2).write(2.5).widget(3, True).wait(0, 3).until(5)
    assert judge(history, [], [bug()]).verdict == verdict
    assert judge(history, [], [bug(race=True)]).verdict == "passed"


@pytest.mark.parametrize(("name", "verdict"), [("one", "known-bug"), ("another", "failed")])
def test_a_race_excuses_only_what_it_matches_under_its_own_plan(name, verdict):
    history = stuck().until(33)
    race = bug(race=True, plan=history.header.plan, match={"name": name})
    assert judge(history, [], [race]).verdict == verdict


def test_a_race_that_would_fit_anything_is_refused(tmp_path):
    entry = {"title": "b", "versions": "sound", "contracts": "converges", "race": True}
    entry |= {"workload": "create", "plan": "lost-reply"}
    with pytest.raises(BadInputError, match=r"known-bugs.yaml:\d+: bugs\[0\].*`match`"):
        support.case(support.widgets(tmp_path, bugs=[entry]))


@pytest.mark.parametrize(("since", "verdict"), [(1.2, "inconclusive"), (3.2, "failed")])
def test_a_bug_may_not_show_if_the_machine_stood_still_under_its_fault(since, verdict):
    story = Story("own", converges={}).fault([1], 2).write(2.5).widget(3, True).wait(0, 3)
    history = story.add(r.Starved(t=since + 1.5, since=since)).until(5)
    assert judge(history, [], [bug()]).verdict == verdict


@pytest.mark.parametrize(
    "history",
    [
        stuck().add(r.Trouble(t=3, message="etcd died")).until(33),
        stuck().fault([], None, "idle").until(33),
        History(stuck().until(33).records[:-1]),
    ],
    ids=["trouble", "a fault that never fired", "cut short"],
)
def test_doubt_is_never_a_known_bug(history):
    assert judge(history, [], [bug()]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("has_proof", "contracts", "verdict"),
    [
        (True, ["assertion", "converges"], "known-bug"),
        (True, ["assertion"], "inconclusive"),
        (False, ["assertion", "converges"], "inconclusive"),
    ],
)
def test_a_starved_deadline_is_moot_only_if_a_proved_bug_explains_it(has_proof, contracts, verdict):
    story = stuck().add(r.Starved(t=32, since=3))
    if has_proof:
        story.add(r.AssertionFailed(t=3, message="no"))
    known = bug(contracts=contracts, match=[{"name": "one"}, {"actual": "no"}])
    assert judge(story.write(30).until(33), [], [known]).verdict == verdict


def test_another_bug_does_not_excuse_a_fixed_version_under_a_bugs_own_plan():
    bugs = [bug(versions="0"), bug(title="other", plan="other")]
    verdicts = [judge(stuck(plan=plan).until(33), [], bugs).verdict for plan in ("own", "any")]
    assert verdicts == ["failed", "known-bug"]


def test_a_known_bug_does_not_excuse_a_break_without_its_symptom():
    history = stuck().add(r.AssertionFailed(t=3, message="no")).until(33)
    both = {"contracts": ["converges", "assertion"], "match": []}
    bugs = (bug(**both, symptom="Stuck"), bug(**both, symptom=["Stuck", "assertion: no"]))
    assert [judge(history, [], [bug]).verdict for bug in bugs] == ["failed", "known-bug"]


@pytest.mark.parametrize(
    ("version", "verdict"), [("1", "failed"), ("2", "passed"), ("candidate", "passed")]
)
def test_only_an_affected_release_has_to_show_its_bug(version, verdict):
    history = Story("own", never=NEVER_THERE).fault([1], 2).write(3).until(5)
    history.header.version = version
    judgement = judge(history, [], [bug(versions=["1", "candidate"])])
    assert (judgement.verdict, "did not show" in judgement.reason) == (verdict, verdict == "failed")


def test_a_known_bug_is_reported_with_its_break():
    judgement = judge(stuck(plan="own").until(33), [], [bug()])
    assert ([b.contract for b in judgement.violations], judgement.bugs) == (["converges"], (bug(),))


def recorded(**keys):
    usual = {"title": "b", "versions": "1", "workload": "w", "plan": "own"}
    return KnownBug(**usual | {"contracts": ["converges", "same-end-state"]} | keys)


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
    assert verdict(two_bugs(), recorded(**keys)) == expected


@pytest.mark.parametrize(("told", "expected"), [(False, "known-bug"), (True, "failed")])
def test_a_hang_is_not_taken_for_a_dead_watch(told, expected):
    run = Run().ask("watch", WIDGETS, status=429)
    run.story.add(
        *[r.Delivery(t=1, id=0, happened=1, event="ADDED", name="one", resource_version="2")] * told
    )
    assert verdict(stuck_run(run), recorded(match={"last_reply": "watch widgets 429"})) == expected


def test_a_match_that_would_fit_anything_is_refused(tmp_path):
    entry = recorded().model_dump(exclude_defaults=True) | {
        "contracts": "converges",
        "versions": "sound",
    }
    with pytest.raises(BadInputError, match=r"known-bugs.yaml:\d+: bugs\[0\].match.*any violation"):
        support.case(support.widgets(tmp_path, bugs=[entry | {"match": {}}]))


def test_a_known_race_spoils_a_baseline_only_if_its_work_was_not_done():
    race = bug(contracts=["stays-up", "converges"], match={"contract": "*s"})
    panicked = Run().set_up().ready()
    panicked.after.append(r.Panic(component="c", happened=1, message="panic"))
    assert flaw_of(panicked.end(), [bug(contracts="stays-up", match={"actual": "panic"})]) is None
    assert flaw_of(stuck_run(Run()).end(), [race]).contract == "converges"


def test_a_pattern_takes_the_start_of_a_reply_and_leaves_other_violations_unexplained():
    run = stuck_run(Run().fail().exit(1))
    run.story.records = [
        record for record in run.story.records if getattr(record, "verb", "") != "watch"
    ]
    next(
        record for record in run.story.records if isinstance(record, r.Reply)
    ).message = "etcd:\nno leader"
    known = bug(match={"last_reply": "create secrets/* 500"})
    judgement = judge(run.end(), BASELINES, [known])
    unexplained = {
        violation.contract: judgement.is_unexplained(violation)
        for violation in judgement.violations
    }
    assert unexplained == {"converges": False, "stays-up": True}


@pytest.mark.parametrize(
    ("also", "verdict", "said"),
    [
        ([], "failed", "did not show under the plan"),
        ([r.Starved(t=2, since=0.5)], "inconclusive", "but the machine was starved. Lower -n."),
        ([r.Trouble(t=34, message="etcd died")], "inconclusive", "etcd died"),
        ([r.AssertionFailed(t=3, message="no")], "failed", ""),
    ],
)
def test_a_bug_that_showed_is_reported_whatever_the_verdict(also, verdict, said):
    shown, absent = bug(), bug(title="other", contracts="never")
    judgement = judge(stuck(plan="own").add(*also).until(35), [], [shown, absent])
    assert (judgement.verdict, judgement.bugs) == (verdict, (shown,))
    assert (said in judgement.reason, judgement.contracts[0].name) == (True, "converges")
