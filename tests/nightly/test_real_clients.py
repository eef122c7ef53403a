"""What each fault does to client-go, fabric8 and kube-rs, under the bundled Notice operators.

Each operator logs the text of the Notice that it has been handed. That is what its client knows.
"""

import dataclasses

import pytest

from reconverge.explore.plans.singles import THROTTLE_END
from reconverge.history import logs
from reconverge.history import records as r

import support

pytestmark = pytest.mark.slow

GO, JAVA, RUST = CLIENTS = "controller-runtime", "java-operator-sdk", "kube-rs"
each_client = pytest.mark.parametrize("client", CLIENTS)
NOTICES = {"resource": "notices"}
AT_THE_EDIT = {"match": NOTICES, "start": {"step": 5}}
"""The workload's fifth step changes the text of a Notice to `second`."""
ONCE = {"count": 1}


class Seen:
    """One trial, and what its history and its operator's log say."""

    def __init__(self, runner, client, fault, version="sound"):
        case = dataclasses.replace(support.case(client, fault), version=version)
        self.result = runner.run(case)
        self.history = support.saved(runner, self.result)
        self.log = list(logs.lines(self.history.header, runner.folder / self.result.folder))
        self.hits = self.history.of(r.Hit)

    def has_verdict(self, verdict):
        assert self.result.verdict == verdict, self.result.message
        return self

    @property
    def healed(self):
        return self.history.firings()[0].off

    @property
    def learnt(self):
        """When the reconciler was first handed the edit."""
        told = (t for t, _, text in self.log if "putting up" in text and "second" in text)
        return next(told, None)

    def reads(self):
        """Its lists and watches of Notices since the first hit."""
        reads = (ask for ask in self.history.of(r.Request) if ask.verb in ("list", "watch"))
        return [ask for ask in reads if ask.resource == "notices" and ask.t > self.hits[0].t]

    def edit_as_an_event(self):
        """Each delivery of the edit as a change."""
        versions = (change for change in self.history.of(r.Change) if change.plural == "notices")
        edit = next(change for change in versions if change.object["spec"]["text"] == "second")
        changes = (event for event in self.history.of(r.Delivery) if event.is_a_change)
        return [event for event in changes if event.resource_version == edit.version]


def asks_for_a_first_state(request):
    return request.streams or request.verb == "list"


def before(earlier, later):
    """A log's times are those of its file, which the kernel keeps to the nearest tick."""
    return earlier < later + 0.02


@each_client
def test_it_reads_as_the_other_tests_take_it_to(runner, client):
    seen = Seen(runner, client, "none").has_verdict("passed")
    watches = [ask for ask in seen.history.of(r.Request) if ask.verb == "watch"]
    assert [watch.streams for watch in watches] == [client != JAVA] * 2
    [event] = seen.edit_as_an_event()
    assert before(event.t, seen.learnt)
    assert "\x1b" not in (runner.folder / seen.result.folder / f"{client}.log").read_text()


@each_client
def test_a_hold_keeps_a_change_from_it_until_the_end(runner, client):
    hold = {"inject": "watch-hold", "end": {"duration": 3}} | AT_THE_EDIT
    seen = Seen(runner, client, hold).has_verdict("passed")
    assert before(seen.hits[0].t + 3, seen.learnt)
    assert [event.id for event in seen.edit_as_an_event()] == [seen.hits[0].id]
    assert seen.reads() == []


@each_client
def test_a_hold_from_the_start_lets_it_sync(runner, client):
    hold = {"inject": "watch-hold", "start": "startup", "end": {"duration": 3}}
    seen = Seen(runner, client, hold).has_verdict("passed")
    first = next(t for t, _, text in seen.log if "putting up" in text)
    assert seen.history.work_began < seen.hits[0].t
    assert before(seen.healed, first)


@each_client
def test_a_lag_tells_it_late(runner, client):
    lag = {"inject": "watch-lag", "delay": 2, "end": {"duration": 4}} | AT_THE_EDIT
    seen = Seen(runner, client, lag).has_verdict("passed")
    [event] = seen.edit_as_an_event()
    assert before(event.happened + 2, seen.learnt)


@each_client
def test_after_a_cut_it_resumes_and_learns_from_the_new_watch(runner, client):
    cut = {"inject": "watch-cut", "end": ONCE} | AT_THE_EDIT
    seen = Seen(runner, client, cut).has_verdict("passed")
    [resumed] = seen.reads()
    assert not asks_for_a_first_state(resumed)
    assert [event.id for event in seen.edit_as_an_event()] == [resumed.id]
    assert before(resumed.t, seen.learnt)


@each_client
@pytest.mark.parametrize(
    ("inject", "end"), [("watch-expire", ONCE), ("watch-gap", {"duration": 3})]
)
def test_after_a_410_it_learns_only_from_a_new_first_state(runner, client, inject, end):
    seen = Seen(runner, client, {"inject": inject, "end": end} | AT_THE_EDIT).has_verdict("passed")
    again = seen.reads()[0]
    assert asks_for_a_first_state(again)
    assert again.t >= seen.hits[0].t + end.get("duration", 0)
    assert seen.edit_as_an_event() == []
    assert before(again.t, seen.learnt)


@each_client
def test_a_lasting_expiry_makes_no_hot_loop(runner, client):
    expiry = {"inject": "watch-expire", "match": NOTICES, "start": "startup"}
    seen = Seen(runner, client, expiry | {"end": {"duration": 10}}).has_verdict("passed")
    fresh = list(filter(asks_for_a_first_state, seen.reads()))
    assert len(seen.hits) > 1
    assert len(fresh) == len(seen.hits) <= 10


SILENCE = {"inject": "watch-silent"} | AT_THE_EDIT


@pytest.mark.parametrize(
    ("client", "version", "earliest", "latest"),
    [(GO, "sound", 45, 50), (JAVA, "sound-on-okhttp", 30, 65)],
)
def test_a_client_that_pings_leaves_a_silent_watch(runner, client, version, earliest, latest):
    seen = Seen(runner, client, SILENCE | {"end": {"duration": 30}}, version).has_verdict("passed")
    assert earliest <= seen.reads()[0].t - seen.hits[0].t <= latest
    assert before(seen.reads()[0].t, seen.learnt)


@pytest.mark.parametrize(
    ("client", "version"), [(JAVA, "sound"), (JAVA, "sound-on-vertx"), (RUST, "sound")]
)
def test_the_others_stay_on_a_silent_watch_for_longer_than_a_trial(runner, client, version):
    """Their own timers take about five minutes or more."""
    seen = Seen(runner, client, SILENCE | {"end": ONCE}, version).has_verdict("failed")
    assert "converges" in seen.result.broken
    assert seen.history.end > seen.hits[0].t + 60
    assert (seen.reads(), seen.learnt) == ([], None)


@pytest.mark.parametrize("client", [GO, JAVA])
def test_after_a_stale_restart_it_is_handed_a_notice_that_is_long_gone(runner, client):
    seen = Seen(runner, client, "stale-restart").has_verdict("passed")
    [hit] = seen.hits
    assert [t for t, _, text in seen.log if "taking down" in text and t > hit.t]


def test_a_stale_restart_is_no_hit_on_a_client_that_only_streams(runner):
    seen = Seen(runner, RUST, "stale-restart").has_verdict("inconclusive")
    assert seen.hits == []


def test_a_conflict_reaches_the_json_patch_with_which_fabric8_removes_a_finalizer(runner):
    conflict = {"inject": "conflict", "match": NOTICES, "start": {"step": 7}, "end": ONCE}
    seen = Seen(runner, JAVA, conflict).has_verdict("passed")
    [hit] = [exchange for exchange in seen.history.exchanges if exchange.was_hit]
    assert "/metadata/finalizers" in [operation["path"] for operation in hit.request.body]
    assert hit.status == 409


STATUS = {"verb": "write", "resource": "notices", "subresource": "status"}


def throttled(runner, client, end):
    fault = {"inject": "error", "status": 429, "match": STATUS, "start": {"step": 5}, "end": end}
    seen = Seen(runner, client, fault, "planted-drops-errors")
    return seen, any("could not reconcile" in text and "oo many" in text for *_, text in seen.log)


@each_client
def test_three_429s_never_reach_the_reconciler(runner, client):
    seen, has_heard = throttled(runner, client, {"count": 3})
    assert (seen.result.verdict, len(seen.hits), has_heard) == ("passed", 3, False)


@pytest.mark.parametrize(("client", "reaches"), [(GO, True), (JAVA, True), (RUST, False)])
def test_the_throttle_of_explore_outlasts_ten_retries(runner, client, reaches):
    """kube-rs makes fifteen, over several minutes."""
    _, has_heard = throttled(runner, client, THROTTLE_END)
    assert has_heard == reaches


REFUSAL = {"inject": "refuse", "match": STATUS, "start": {"step": 5}}
TAMPERING = {"inject": "tamper", "object": "configmaps/one"}


@pytest.mark.parametrize(
    ("client", "bug", "fault", "contract"),
    [
        *((client, "drops-errors", REFUSAL, "same-end-state") for client in CLIENTS),
        (GO, "deletes-by-name", "stale-restart", "no-duplicates"),
        (JAVA, "deletes-by-name", "stale-restart", "no-duplicates"),
        (RUST, "ignores-children", TAMPERING, "restores"),
    ],
)
def test_a_planted_bug_fails_where_its_sound_twin_passes(runner, client, bug, fault, contract):
    Seen(runner, client, fault).has_verdict("passed")
    planted = Seen(runner, client, fault, f"planted-{bug}").has_verdict("failed")
    assert contract in planted.result.broken
