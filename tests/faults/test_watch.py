import pytest

from reconverge.history import records as r

import support
from support import recovered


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


def test_a_hold_gives_way_to_one_of_another_turn_that_stands_at_its_first_event(runner):
    def hold(resource, turn):
        keys = {"match": {"resource": resource}, "end": support.A_MOMENT, "turn": turn}
        return {"inject": "watch-hold", **keys}

    # The child is made only once the first hold is over.
    plan = support.plan(hold("widgets", "a"), hold("widgets", "b"), hold("configmaps", "c"))
    history = support.saved(runner, runner.run(support.case(what=plan)))
    first, second, third = history.firings()
    assert (second.hits, second.off is None) == ([], False)
    assert first.off <= third.hits[0]
