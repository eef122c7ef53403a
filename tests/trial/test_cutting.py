"""A wait is cut short only where real time would give the same verdict."""

import pytest

from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.trial import cluster_timers

import support
from stories import obj

REFUSAL = {"inject": "error", "status": 500, "match": {"verb": "create"}, "end": {"count": 1}}


def tried(runner, folder, defect, timeout):
    target = support.widgets(folder, defect=defect, timeout=timeout)
    result = runner.run(support.case(target, REFUSAL))
    return result, support.saved(runner, result)


@pytest.mark.parametrize("defect", ["gives-up", "naps"])
def test_a_deadline_that_the_target_sleeps_through_is_missed_at_once(runner, tmp_path, defect):
    result, history = tried(runner, tmp_path, defect, "1m")
    assert (result.verdict, result.broken) == ("failed", ["converges"])
    assert [skip.slept_through for skip in history.of(r.Skip)] == [True]
    assert history.on_its_clock(history.healed(), history.end) >= 60


def test_a_retry_within_the_deadline_passes_and_is_timed_by_the_targets_clock(runner, tmp_path):
    result, _ = tried(runner, tmp_path, "naps", "10m")
    assert result.verdict == "passed"
    assert 300 <= result.recovery_seconds <= 460


def test_a_target_that_waits_for_the_wall_clock_gets_real_time(runner, tmp_path):
    result, history = tried(runner, tmp_path, "by-the-wall-clock", "30s")
    assert result.verdict == "passed"
    assert not any(skip.slept_through for skip in history.of(r.Skip))


def test_only_seconds_that_were_slept_through_bring_a_deadline_closer():
    def due(**keys):
        return History([r.Skip(t=13, since=12, seconds=20, **keys)]).after(10, 30)

    assert (due(slept=20), due(slept=15), due()) == (20, 40, 40)
    assert History([r.Skip(t=3, since=2, seconds=20, slept=20)]).after(10, 30) == 40


def test_a_shorter_deadline_has_passed_if_the_target_woke_only_after_it():
    history = History([r.Skip(t=13, since=12, seconds=20, slept=15)])
    assert (history.after(10, 10), history.after(10, 20)) == (12, 30)


@pytest.mark.slow
def test_a_target_that_polls_gets_real_time_and_no_more(runner, tmp_path):
    result, history = tried(runner, tmp_path, "polls", "9s")
    assert (result.verdict, history.of(r.Skip)) == ("failed", [])


GOING = {"deletionTimestamp": "2030-01-01T00:00:00Z"}
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


@pytest.mark.parametrize(
    ("resource", "thing", "may_be_running"),
    [
        ("pods", obj("a", spec={}, status=READY), False),
        ("pods", obj("a", spec={}, status={"phase": "Pending"}), True),
        ("pods", obj("a", meta=GOING, spec={}, status=READY), True),
        ("jobs.batch", obj("a", spec={}, status={"failed": 1}), True),
        ("deployments.apps", obj("a", spec={"replicas": 2}, status={"availableReplicas": 1}), True),
        ("configmaps", obj("a", owner="gone"), True),
        ("configmaps", obj("a", meta=GOING | {"finalizers": ["example.test/own"]}), False),
        ("configmaps", obj("a", meta=GOING | {"finalizers": ["foregroundDeletion"]}), True),
    ],
)
def test_kubernetes_own_timers_are_waited_for(resource, thing, may_be_running):
    gone = r.Change(event="DELETED", resource="widgets.example.test", object=obj("gone"))
    history = History([gone, r.Change(event="ADDED", resource=resource, object=thing)])
    assert cluster_timers.may_be_running(history, History()) == may_be_running


def test_a_pod_that_is_pending_in_the_baseline_too_is_not_but_one_more_is():
    def pending(*names):
        pods = (obj(name, spec={}, status={"phase": "Pending"}) for name in names)
        return History([r.Change(event="ADDED", resource="pods", object=pod) for pod in pods])

    assert not cluster_timers.may_be_running(pending("a"), pending("b"))
    assert cluster_timers.may_be_running(pending("a", "b"), pending("b"))


def test_so_is_the_end_of_a_watch():
    watch = r.Request(t=1, id=1, verb="watch", resource="pods", timeout=20)
    history = History([watch, r.Reply(t=1, id=1, status=200, stays_open=True)])
    assert [cluster_timers.may_end_a_watch(history, by=due) for due in (15, 30)] == [False, True]
    silence = r.Armed(fault="f", family="watch", text="silent", effect="silences")
    assert cluster_timers.may_end_a_watch(History([silence, r.Hit(fault="f", id=1)]), by=15)
