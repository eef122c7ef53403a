import pytest

from reconverge.history import records as r

import support
from support import recovered


def test_a_crash_comes_after_the_write_is_stored(runner):
    history = recovered(runner, "crash-after-write")
    assert [(reply.status, reply.stored) for reply in support.hit_replies(history)] == [(0, 201)]
    events = [(event.event, event.code) for event in history.of(r.Lifecycle)]
    assert events[2:] == [("SIGKILL", None), ("exited", -9), ("started", None)]


@pytest.mark.parametrize(
    ("fault", "events"),
    [
        ({"inject": "kill", "start": {"step": 2}}, ["SIGKILL", "exited", "started"]),
        ("sigterm", ["SIGTERM", "exited", "started"]),
        ({"inject": "freeze", "end": support.A_MOMENT}, ["SIGSTOP", "SIGCONT"]),
    ],
)
def test_other_ways_to_stop(runner, fault, events):
    history = support.recovered(runner, fault)
    assert [event.event for event in history.of(r.Lifecycle)][2:] == events


@pytest.mark.parametrize("inject", ["freeze", "isolate"])
def test_it_gets_nothing_done_meanwhile(runner, inject):
    history = support.recovered(runner, {"inject": inject, "end": support.A_MOMENT})
    assert history.created()[0].t > history.of(r.Hit)[0].t + 0.4
