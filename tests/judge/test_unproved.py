import pytest

from reconverge.history import migrations
from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.judge import unproved
from reconverge.judge.verdict import judge

from stories import (
    NEVER_THERE,
    WIDGETS,
    Run,
    obj,
    outcomes,
    sound_run,
    stuck,
    stuck_run,
    verdict,
)
from support import Story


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
    ("more", "verdict"),
    [
        ([], "failed"),
        ([r.Request(t=20, id=900, verb="update", resource="leases")], "failed"),
        ([r.Request(t=20, id=900, verb="get", resource="pods")], "inconclusive"),
        ([r.Request(t=3, id=900, verb="get", resource="pods")], "inconclusive"),
        ([r.Starved(t=31, since=23)], "inconclusive"),
        (
            [
                r.Change(
                    t=3,
                    event="ADDED",
                    resource="pods",
                    object=obj("p", status={"phase": "Pending"}),
                )
            ],
            "inconclusive",
        ),
    ],
    ids=["asleep", "renewing", "at work", "awaiting a reply", "no turn", "awaiting a pod"],
)
def test_a_target_that_sleeps_is_not_excused_by_a_starved_machine(more, verdict):
    spells = (r.Starved(t=second + 1, since=second) for second in range(33))
    assert judge(stuck().add(*spells, *more).until(33), [], []).verdict == verdict


def test_a_deletion_just_before_the_deadline_is_work_under_way():
    story = stuck().add(r.Starved(t=10, since=9.4))
    for t, event in ((5, "ADDED"), (6, "MODIFIED"), (31, "DELETED")):
        story.change(t, {"metadata": {"name": "p", "uid": "p"}}, event, "pods")
    assert judge(story.until(33), [], []).verdict == "inconclusive"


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
        story.add(*([r.Reply(t=answered, id=number, status=200)] if answered else []))
        story.add(*[r.Hit(t=asked, id=number, fault="f")] * faulted)
    judgement = judge(story.until(33), [], [])
    assert judgement.verdict == verdict
    assert ("still getting the image library/big" in judgement.reason) == (verdict != "failed")


@pytest.mark.parametrize(
    ("keys", "later", "verdict"),
    [
        ({}, [], "inconclusive"),
        ({}, [r.Reply(t=32.9, id=900, status=504)], "inconclusive"),
        ({}, [r.Reply(t=4, id=900, status=201)], "failed"),
        ({}, [r.Reply(t=32.9, id=900, status=500, webhook=True)], "failed"),
        ({}, [r.Hit(t=3, id=900, fault="f")], "failed"),
        ({"t": 25}, [], "failed"),
        ({"subresource": "exec"}, [], "failed"),
        ({"verb": "get"}, [], "failed"),
    ],
)
def test_a_write_that_the_api_server_leaves_unanswered_is_not_blamed(keys, later, verdict):
    write = r.Request(**{"t": 3, "id": 900, "verb": "create", "resource": "services"} | keys)
    judgement = judge(stuck().add(write, *later).until(33), [], [])
    assert judgement.verdict == verdict
    assert ("left `create services` unanswered" in judgement.reason) == (verdict != "failed")


@pytest.mark.parametrize(
    ("starts", "changes_at", "verdict"),
    [
        ((3, 9, 15, 21), 31, "inconclusive"),
        ((3, 9, 15, 21), 6, "failed"),
        ((3, 3, 3, 4), 31, "failed"),
    ],
    ids=["still at work", "it has given up", "side by side"],
)
def test_a_slow_api_server_excuses_only_a_target_that_is_at_work(starts, changes_at, verdict):
    story = stuck()
    for number, t in enumerate(starts, 900):
        story.add(r.Request(t=t, id=number, verb="update", resource="leases"))
        story.add(r.Reply(t=t + 5, id=number, status=200))
    story.change(changes_at, {"metadata": {"name": "p", "uid": "p"}}, "ADDED", "pods")
    judgement = judge(story.until(33), [], [])
    assert judgement.verdict == verdict
    assert ("the API server was slow" in judgement.reason) == (verdict != "failed")


@pytest.mark.parametrize(("answered", "verdict"), [(16, "inconclusive"), (None, "failed")])
def test_a_write_in_flight_counts_once_the_server_has_answered_one_late(answered, verdict):
    story = stuck()
    for number, t in ((900, 3), (901, 19)):
        story.add(r.Request(t=t, id=number, verb="update", resource="leases"))
    story.add(*([r.Reply(t=answered, id=900, status=200)] if answered else []))
    story.change(31, {"metadata": {"name": "p", "uid": "p"}}, "ADDED", "pods")
    assert judge(story.until(33), [], []).verdict == verdict


def test_starvation_excuses_only_what_has_a_deadline():
    story = stuck(never=NEVER_THERE)
    judgement = judge(story.add(r.Starved(t=33, since=0)).until(33), [], [])
    assert (judgement.verdict, [b.contract for b in judgement.violations]) == ("failed", ["never"])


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


@pytest.mark.parametrize(("since", "verdict"), [(13, "inconclusive"), (18, "failed")])
def test_starvation_excuses_a_deadline_from_half_of_its_time_on(since, verdict):
    story = Story(converges={}).wait(0, 30, "expired").add(r.Starved(t=30, since=since))
    assert judge(story.until(30), [], []).verdict == verdict


def test_what_follows_trouble_proves_nothing():
    assert verdict(stuck_run(Run().fail().add(r.Trouble(message="etcd died")))) == "inconclusive"


def test_the_first_release_recorded_an_unhealthy_server_after_the_wait():
    trouble = r.Trouble(message="the API server was not healthy when a wait ran out.")
    records = stuck_run().add(trouble).end().records
    assert judge(History(records), [], []).verdict == "failed"
    assert judge(History(migrations.migrated_history(records, 1)), [], []).verdict == "inconclusive"


def test_starvation_excuses_only_a_deadline_that_it_overlaps():
    orphan = sound_run().store(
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
        lambda n: obj("beat", data={"at": f"{1767225600.25 + n}"}),
    ],
    ids=["a leader lock", "a heartbeat", "a heartbeat in Unix time"],
)
def test_what_changes_by_itself_is_no_work_under_way(beat):
    story = Story(converges={}).widget(1, False).wait(0, 30, "expired")
    for second in range(30):
        story.change(second, beat(second), "MODIFIED", "configmaps")
    assert judge(story.add(r.Starved(t=10, since=9)).until(30), [], []).verdict == "failed"


@pytest.mark.parametrize(("changed", "verdict"), [(1.5, "failed"), (3.5, "inconclusive")])
def test_under_a_short_deadline_only_its_second_half_counts_as_the_end(changed, verdict):
    story = Story(converges={}).wait(0, 4, "expired", timeout=4).add(r.Starved(t=1, since=0.4))
    story.write(0.5).change(changed, {"metadata": {"name": "p", "uid": "p"}}, "ADDED", "pods")
    assert judge(story.until(4), [], []).verdict == verdict


@pytest.mark.parametrize(("changed", "verdict"), [(101.5, "failed"), (102.2, "inconclusive")])
def test_the_second_half_of_a_deadline_is_counted_from_its_start(changed, verdict):
    story = Story(converges={}).wait(100, 104, "expired", timeout=4)
    story.add(r.Starved(t=101, since=100.4)).change(changed, obj("p"), "ADDED", "pods")
    assert judge(story.until(104), [], []).verdict == verdict


@pytest.mark.parametrize(
    ("event", "address"), [("DELETED", "10.0.0.1"), ("MODIFIED", "10.0.0.2"), ("MODIFIED", "1.0.2")]
)
def test_a_deletion_or_a_new_address_or_version_is_work_under_way(event, address):
    story = stuck().add(r.Starved(t=10, since=9.4))
    story.change(1, obj("p", at="10.0.0.1" if address.startswith("10") else "1.0.1"), "ADDED", "a")
    story.change(31, obj("p", at=address), event, "a")
    assert judge(story.until(33), [], []).verdict == "inconclusive"


@pytest.mark.parametrize(("since", "stood_still"), [(9.5, False), (8.5, True)])
def test_a_hiccup_does_not_make_a_fault_miss_its_moment(since, stood_still):
    history = Story().fault([1], 20).add(r.Starved(t=10, since=since)).until(30)
    assert unproved.stood_still_under_a_fault(history) == stood_still


def test_starvation_that_is_recorded_after_the_end_counts():
    history = History([*stuck().until(33).records, r.Starved(t=34, since=3)])
    assert judge(history, [], []).verdict == "inconclusive"


def test_each_excuse_says_what_was_seen():
    story = stuck().add(r.Starved(t=10, since=9.4)).change(31, obj("p"), "ADDED", "pods")
    assert "objects were still changing at the end" in judge(story.until(33), [], []).reason
    story = stuck().add(r.Pull(t=3, id=900, endpoint="blob", repository="big"))
    assert "for 30 of the last 31 s the harness" in judge(story.until(33), [], []).reason
