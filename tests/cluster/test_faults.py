"""Each fault, against a real API server and a sound reconciler."""

import sys

import pytest

from reconverge.history import records as r

import support

A_MOMENT = {"duration": "400ms"}
PING = """
import http.client, sys
link = http.client.HTTPConnection(sys.argv[1].partition("/")[0])
link.request("GET", "/v2/")
link.getresponse()
"""
FIRST_WRITE = {"request": {"verb": "write"}}


def recovered(runner, fault):
    result = runner.run(support.case(what=fault))
    assert result.verdict == "passed", result.message
    assert result.hits
    return support.saved(runner, result)


@pytest.mark.parametrize("status", [429, 500, 503, 504])
def test_an_error_never_reaches_the_server(runner, status):
    fault = {"inject": "error", "status": status, "match": {"verb": "write"}, "end": {"count": 2}}
    replies = support.hit_replies(recovered(runner, fault))
    assert [(reply.status, reply.stored) for reply in replies] == [(status, 0)] * 2


def test_a_conflict_is_the_servers_own(runner):
    replies = support.hit_replies(recovered(runner, "write-conflict"))
    assert [(reply.status, reply.stored) for reply in replies] == [(409, 409)] * 3
    assert all("the object has been modified" in reply.message for reply in replies)


def test_already_exists_is_the_servers_own(runner):
    (reply,) = support.hit_replies(recovered(runner, "already-exists"))
    assert (reply.stored, reply.message) == (409, 'configmaps "one" already exists')


def test_a_quota_conflict_stores_nothing(runner):
    (reply,) = support.hit_replies(
        recovered(runner, {"inject": "quota-conflict", "end": {"count": 1}})
    )
    assert (reply.status, reply.stored) == (409, 0)


def test_a_lost_reply_is_of_a_stored_write(runner):
    replies = support.hit_replies(recovered(runner, "lost-reply"))
    assert [(reply.status, reply.stored) for reply in replies] == [(0, 201), (0, 200)]


def test_a_held_watch_delivers_late_and_in_order(runner):
    history = recovered(
        runner, {"inject": "watch-hold", "match": {"resource": "widgets"}, "end": A_MOMENT}
    )
    held = [d for d in history.of(r.Delivery) if d.id == history.of(r.Hit)[0].id]
    assert held[0].happened < history.healed() <= held[0].t
    versions = [int(delivery.resource_version) for delivery in held]
    assert versions == sorted(versions)


def test_a_stalled_request_goes_on_when_the_fault_ends(runner):
    history = recovered(runner, {"inject": "stall", "match": {"verb": "create"}, "end": A_MOMENT})
    (reply,) = support.hit_replies(history)
    assert reply.status == 201
    assert reply.t >= history.healed()


def test_latency_comes_from_toxiproxy(runner):
    history = recovered(runner, {"inject": "latency", "delay": "250ms", "end": {"duration": "1s"}})
    delivered = next(d for d in history.of(r.Delivery) if d.name == "one")
    assert next(history.writes(after=0.0)).t - delivered.t >= 0.25


@pytest.mark.parametrize("kind", ["outage", "reset"])
def test_a_broken_link_makes_the_target_list_again(runner, kind):
    history = recovered(runner, {"inject": kind, "start": FIRST_WRITE, "end": A_MOMENT})
    assert any(
        ask.verb == "list" and ask.t > history.began("work") for ask in history.of(r.Request)
    )


def test_a_start_up_fault_comes_before_the_first_step(runner):
    history = recovered(runner, "startup-read-error")
    assert [hit.t < history.began("work") for hit in history.of(r.Hit)] == [True] * 3


def test_one_fault_can_follow_another(runner):
    first = {"name": "a", "inject": "error", "status": 500, "end": {"count": 1}}
    second = {"inject": "error", "status": 503, "start": {"after": "a"}, "end": {"count": 1}}
    history = recovered(runner, support.plan(first, second))
    assert [reply.status for reply in support.hit_replies(history)] == [500, 503]


def test_a_fault_can_start_on_an_event(runner):
    made = {"wait": "configmaps/one", "for": "create"}
    hold = {"name": "hold", "inject": "stall", "match": {"verb": "update"}, "end": A_MOMENT}
    late = {"inject": "error", "status": 500, "match": {"verb": "update"}, "start": {"event": made}}
    history = recovered(runner, support.plan(hold, late | {"end": {"count": 1}}))
    child = next(
        change
        for change in history.of(r.Change)
        if change.resource == "configmaps"
        and change.event == "ADDED"
        and change.object["metadata"]["name"] == "one"
    )
    assert next(s for s in history.of(r.Switch) if s.fault == "error").t >= child.t


def test_a_scenario_heals_its_own_fault(runner):
    def scenario(trial):
        refusing = trial.inject("error", status=500, match={"verb": "create"})
        trial.run(steps=1)
        trial.wait("widgets/one", "condition=Ready=False", during_fault=True)
        assert not trial.objects("configmaps/one")
        refusing.heal()

    result = runner.run(support.case(), scenario)
    assert (result.verdict, result.families) == ("passed", ["errors"]), result.message
    assert result.recovery_seconds is not None


def watches(history, resource="widgets"):
    return [ask for ask in history.of(r.Request) if (ask.verb, ask.resource) == ("watch", resource)]


def test_a_lagging_watch_delivers_each_event_late(runner):
    lag = {"inject": "watch-lag", "match": {"resource": "widgets"}, "delay": "200ms"}
    history = recovered(runner, lag | {"end": {"duration": "1s"}})
    late = [d.t - d.happened for d in history.of(r.Delivery) if d.id == watches(history)[0].id]
    assert len(late) > 1
    assert min(late[:2]) >= 0.19


@pytest.mark.parametrize("plan", ["watch-cut", "watch-expired"])
def test_a_watch_that_ends_withholds_its_event(runner, plan):
    history = recovered(runner, plan)
    first, second = watches(history)
    assert first.id not in {delivery.id for delivery in history.of(r.Delivery)}
    assert second.t > history.of(r.Hit)[0].t


def test_a_silent_watch_stays_open(runner, tmp_path):
    silence = {"inject": "watch-silent", "match": {"resource": "widgets"}, "end": {"count": 1}}
    result = runner.run(support.case(support.widgets(tmp_path, timeout="1s"), silence))
    assert result.broken == ["converges"]
    assert len(watches(support.saved(runner, result))) == 1


def test_a_crash_comes_after_the_write_is_stored(runner):
    history = recovered(runner, "crash-after-write")
    assert [(reply.status, reply.stored) for reply in support.hit_replies(history)] == [(0, 201)]
    events = [(event.event, event.code) for event in history.of(r.Lifecycle)]
    assert events[2:] == [("exited", -9), ("started", None)]


def test_a_deleted_child_is_replaced_and_is_no_duplicate(runner):
    assert len(recovered(runner, "child-deleted").created("configmaps")) == 2


def test_an_edited_child_is_put_right(runner):
    history = recovered(
        runner, {"inject": "edit", "of": "configmaps", "with": {"data": {"size": "9"}}}
    )
    sizes = [
        c.object["data"]["size"]
        for c in history.of(r.Change)
        if c.identity[::2] == ("configmaps", "one")
    ]
    assert sizes == ["1", "9", "1"]


def test_a_429_can_be_plain_text(runner):
    fault = {"inject": "error", "status": 429, "plain": True, "end": {"count": 1}}
    (reply,) = support.hit_replies(recovered(runner, fault))
    assert (reply.status, reply.message) == (429, "Too many requests, please try again later.")


def test_a_resource_may_be_named_as_kubectl_names_it(runner):
    error = {"inject": "error", "status": 500, "match": {"resource": "cm"}, "end": {"count": 1}}
    deletion = {"inject": "delete", "of": "ConfigMap/one", "start": "done"}
    assert len(recovered(runner, support.plan(error, deletion)).of(r.Hit)) == 2


def test_the_link_to_the_registry_can_be_slow(runner, tmp_path):
    ping = [sys.executable, "-c", PING, "{registry}"]
    support.widgets(tmp_path, workloads={"ask": [{"run": ping}]})
    slow = {"inject": "latency", "link": "registry", "delay": "300ms", "end": A_MOMENT}
    history = support.saved(runner, runner.run(support.case(tmp_path, slow)))
    assert history.of(r.StepEnd)[0].t - history.of(r.Hit)[0].t >= 0.3
