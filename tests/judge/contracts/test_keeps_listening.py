"""A look ahead could heal a deaf target before the probe, so such a target gets none."""

from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.judge.contracts.keeps_listening import may_be_deaf


def watching(*more):
    records = []
    for number, component in enumerate("ab"):
        records.append(r.Request(id=number, component=component, verb="watch", resource="secrets"))
        records.append(r.Reply(id=number, status=200, stays_open=True))
    return History([*records, *more])


def test_a_target_with_every_watch_of_the_baseline_is_not_deaf():
    assert not may_be_deaf(watching(), watching())


def test_one_component_may_be_deaf_while_another_watches_the_same_resource():
    assert may_be_deaf(watching(r.WatchEnd(id=1)), watching())


def test_a_silent_watch_counts_though_it_is_open():
    silence = r.Armed(fault="f", family="watch", text="silent", effect="silences")
    assert may_be_deaf(watching(silence, r.Hit(fault="f", id=1)), watching())
