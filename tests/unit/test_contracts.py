"""`converges` and `quiesces` on good and bad histories, and the verdicts that follow."""

import pytest

from reconverge.base.errors import BadInputError
from reconverge.contracts import catalogue
from reconverge.contracts.converges import Converges, deadline, recovery
from reconverge.contracts.quiesces import Quiesces
from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.judge.known_bugs import KnownBug
from reconverge.judge.verdict import judge

import support
from stories import obj
from support import Story, violation

NEVER_THERE = {"of": Story.READY.resource, "namespace": "trial-0", "for": "create"}
CALM = [Story().until(5, rest=1)]


def stuck(**keys):
    return Story(converges={}, **keys).fault([1], 2).widget(1, False).wait(0, 33, "expired")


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


def test_converges_holds_when_the_wait_came_true_and_stayed():
    history = Story().fault([1], 2).widget(1, False).widget(5, True).wait(0, 5).until(7)
    assert violation(Converges(), history, []) is None
    assert recovery(history) == 3


def test_converges_breaks_when_the_wait_expired():
    broken = violation(Converges(), stuck().until(33), [])
    assert broken.sentence == "widgets/one was not Ready 30 s after the last fault healed."
    assert dict(broken.evidence)["last status"] == "Ready=False Stuck, unchanged since 1.0 s"


@pytest.mark.parametrize(("back", "holds"), [(None, False), (10, True), (31, False)])
def test_a_lapse_must_be_over_by_the_deadline(back, holds):
    story = Story().widget(1, True).wait(0, 1).widget(2, False)
    history = (story.widget(back, True) if back else story).until(35)
    assert (violation(Converges(), history, []) is None) == holds


def test_the_deadline_counts_from_healing_and_grows_by_what_faults_lasted():
    history = Story().fault([1], 5, "a").fault([3], 8, "b").wait(0, 9).until(9)
    assert deadline(history, history.of(r.Step)[0]) == 8 + 30 + 7


def test_there_is_no_deadline_while_a_fault_stands_unless_the_wait_is_about_that_time():
    history = Story().fault([1], None).wait(0, 9).wait(2, 9, during_fault=True).until(9)
    assert [deadline(history, step) for step in history.of(r.Step)] == [None, 32]


def test_quiesces_allows_a_burst_after_healing():
    story = Story()
    for t in (1.5, 2, 3, 4):
        story.write(t)
    assert violation(Quiesces(), story.until(6, rest=1), CALM) is None


@pytest.mark.parametrize(("baseline_writes", "holds"), [(False, False), (True, True)])
def test_quiesces_compares_with_the_baseline_at_rest(baseline_writes, holds):
    story = Story()
    for tick in range(50):
        story.write(1 + tick / 2)
    history = story.until(25.6, rest=1)
    assert (violation(Quiesces(), history, [history] if baseline_writes else CALM) is None) == holds


@pytest.mark.parametrize(
    ("exits", "holds"), [((3, 4), True), ((1, 3, 4), True), ((3, 4, 5), False)]
)
def test_three_exits_after_healing_are_a_crash_loop(exits, holds):
    story = Story().fault([0.5], 2)
    story.add(*(r.Lifecycle(t=t, component="c", event="exited", code=1) for t in exits))
    assert (violation(Quiesces(), story.until(6, rest=2), CALM) is None) == holds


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


def test_a_known_bug_does_not_hide_another_break():
    history = stuck().add(r.AssertionFailed(t=3, message="no")).until(33)
    assert judge(history, [], [bug()]).verdict == "failed"


@pytest.mark.parametrize(("plan", "verdict"), [("own", "failed"), ("other", "passed")])
def test_a_bug_has_to_show_under_its_own_plan(plan, verdict):
    history = Story(plan, converges={}).fault([1], 2).write(2.5).widget(3, True).wait(0, 3).until(5)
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


def test_another_bug_does_not_excuse_a_fixed_version_under_a_bugs_own_plan():
    bugs = [bug(versions="0"), bug(title="other", plan="other")]
    verdicts = [judge(stuck(plan=plan).until(33), [], bugs).verdict for plan in ("own", "any")]
    assert verdicts == ["failed", "known-bug"]


def test_a_waived_contract_is_not_judged():
    history = stuck().add(r.Waiver(t=1, contract="converges", reason="x")).until(33)
    judgement = judge(history, [], [])
    assert (judgement.verdict, judgement.violations) == ("inconclusive", [])
    assert "a wait ran out" in judgement.reason


def test_a_known_bug_does_not_excuse_a_break_without_its_symptom():
    history = stuck().add(r.AssertionFailed(t=3, message="no")).until(33)
    both = {"contracts": ["converges", "assertion"], "match": []}
    bugs = (bug(**both, symptom="Stuck"), bug(**both, symptom=["Stuck", "assertion: no"]))
    assert [judge(history, [], [each]).verdict for each in bugs] == ["failed", "known-bug"]


def test_a_target_that_stays_down_is_waited_for_and_breaks_quiesces():
    story = Story().add(r.Lifecycle(t=2, component="c", event="exited", code=1))
    until = Quiesces().record_until(story.until(3, rest=1), CALM)()
    assert "was not running" in violation(Quiesces(), story.until(until, rest=1), CALM).sentence


@pytest.mark.parametrize(
    ("since", "until", "verdict"),
    [(10, 30, "inconclusive"), (20, 30, "failed"), (-30, 10, "failed")],
)
def test_a_deadline_is_not_judged_if_the_machine_was_starved_for_most_of_it(since, until, verdict):
    history = stuck().add(r.Starved(t=until, since=since)).until(33)
    assert judge(history, [], []).verdict == verdict


@pytest.mark.parametrize(
    ("spells", "changed", "what", "verdict"),
    [
        (1, 31, "pods", "inconclusive"),
        (1, 20, "pods", "failed"),
        (0, 31, "pods", "failed"),
        (1, 31, "leases.coordination.k8s.io", "failed"),
        (1, 31, "events", "failed"),
        (1, 31, "nodes", "failed"),
    ],
)
def test_work_still_under_way_on_a_starved_machine_is_not_blamed(spells, changed, what, verdict):
    story = stuck().add(*[r.Starved(t=10, since=9.4)] * spells)
    story.change(changed, {"metadata": {"name": "p", "uid": "p"}}, "ADDED", what)
    assert judge(story.until(33), [], []).verdict == verdict


@pytest.mark.parametrize(
    ("spans", "faulted", "verdict"),
    [
        ([(3, None)], False, "inconclusive"),
        ([(3, 12), (12, 21)], False, "inconclusive"),
        ([(3, 13), (3, 13), (4, 5)], False, "failed"),
        ([(-30, 10)], False, "failed"),
        ([(3, None)], True, "failed"),
    ],
    ids=["unanswered", "in turn", "side by side", "before the deadline's start", "under a fault"],
)
def test_time_that_the_harness_took_to_get_an_image_is_not_blamed(spans, faulted, verdict):
    story = stuck()
    for number, (asked, answered) in enumerate(spans, 900):
        story.add(r.Pull(t=asked, id=number, endpoint="blob", repository="library/big"))
        story.add(*[r.Reply(t=answered, id=number, status=200)] * bool(answered))
        story.add(*[r.Hit(t=asked, id=number, fault="f")] * faulted)
    judgement = judge(story.until(33), [], [])
    assert judgement.verdict == verdict
    assert ("still getting the image library/big" in judgement.reason) == (verdict != "failed")


def test_a_last_write_that_a_fault_refused_is_named():
    story = stuck().write(1.5, "create")
    story.records[-1] = r.Reply(t=1.5, id=story.records[-1].id, status=500, stored=0)
    (broken,) = judge(story.until(33), [], []).violations
    assert "create widgets/one got 500, and was not tried again" in broken.text


def test_a_refused_write_to_what_is_awaited_is_named_though_others_follow():
    story = stuck().write(1.5, "patch", 422).write(1.6, name="other")
    assert "patch widgets/one got 422" in judge(story.until(33), [], []).violations[0].text


def test_starvation_excuses_only_what_has_a_deadline():
    story = stuck(never=NEVER_THERE)
    judgement = judge(story.add(r.Starved(t=33, since=0)).until(33), [], [])
    assert (judgement.verdict, [b.contract for b in judgement.violations]) == ("failed", ["never"])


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


def test_starvation_spoils_neither_a_pass_nor_a_break_long_after_it():
    starved = r.Starved(t=90, since=0)
    assert (
        judge(Story(never=NEVER_THERE).write(1).add(starved).until(91), [], []).verdict == "passed"
    )
    for late in (Story(converges={}).wait(90, 120, "expired"), stuck().fault([1], 90, "g")):
        assert judge(late.add(starved).until(120), [], []).verdict == "failed"
        assert (
            "for 16 of the last 30 s"
            in judge(late.add(r.Starved(t=116, since=100)).until(120), [], []).reason
        )


def test_a_target_file_tunes_and_adds_contracts_within_their_scope(tmp_path):
    clauses = [
        {"name": "quiesces", "drop": True, "plans": "other", "reason": "r"},
        {"name": "converges", "stays": 9, "workloads": "create", "reason": "r"},
    ]
    chosen = dict(support.case(support.widgets(tmp_path, contracts=clauses)).contracts.chosen)
    assert {name: keys for name, keys in chosen.items() if keys} == {
        "converges": {"stays": 9},
        "recreates": {"of": "configmaps"},
    }
    assert len(chosen) == 12


@pytest.mark.parametrize(
    ("clause", "said"),
    [
        ({"name": "converges", "stays": 1}, "say why converges is tuned"),
        ({"name": "never", "drop": True}, "say why never is dropped"),
        ({"name": "never"}, "'of' is missing"),
        ({"name": "never", "drop": True, "off": "x", "reason": "r"}, "Did you mean 'of'"),
        ({"name": "nevr"}, "unknown contract 'nevr'. Did you mean 'never'"),
        ("never", "as a mapping"),
    ],
)
def test_a_wrong_clause_is_refused(tmp_path, clause, said):
    with pytest.raises(BadInputError, match=said):
        support.case(support.widgets(tmp_path, contracts=[clause]))
