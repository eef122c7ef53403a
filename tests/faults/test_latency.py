import sys

import pytest

from reconverge.history import records as r

import support
from support import A_MOMENT, recovered

PING = """
import http.client, sys
link = http.client.HTTPConnection(sys.argv[1].partition("/")[0])
link.request("GET", "/v2/")
link.getresponse()
"""


FIRST_WRITE = {"request": {"verb": "write"}}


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


def test_the_link_to_the_registry_can_be_slow(runner, tmp_path):
    ping = [sys.executable, "-c", PING, "{registry}"]
    work = [{"apply": "widget.yaml"}, {"wait": "widgets/one", "for": "condition=Ready"}]
    support.widgets(tmp_path, workloads={"ask": [{"run": ping}, *work]})
    slow = {"inject": "latency", "link": "registry", "delay": "300ms", "end": A_MOMENT}
    history = support.saved(runner, runner.run(support.case(tmp_path, slow)))
    assert history.of(r.StepEnd)[0].t - history.of(r.Hit)[0].t >= 0.3
