"""Faults on clients that stream their first state, or patch by operations."""

import shutil
import sys
from pathlib import Path

import pytest

from reconverge.history import records as r

import support

CLIENT = Path(__file__).with_name("client.py")
ONCE = {"end": {"count": 1}}
ASK = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ask"}, "data": {"n": "1"}}
ANSWERED = {"wait": "configmaps/ask", "for": "jsonpath={.data.answer}=yes"}


def tried(runner, folder, mode, fault, steps=({"apply": ASK}, ANSWERED), **keys):
    shutil.copy(CLIENT, folder)
    run = {"command": [sys.executable, "client.py", *mode.split()]}
    old = {"apply": ASK | {"metadata": {"name": "old"}}}
    setup = [{"apply": "crd.yaml"}, old]
    keys |= {"run": run, "setup": setup, "workloads": {"ask": list(steps)}, "recreates": []}
    support.widgets(folder, **keys)
    result = runner.run(support.case(folder, fault))
    return result, support.saved(runner, result)


def test_a_watch_fault_spares_the_first_state_and_hits_the_first_change(runner, tmp_path):
    expiry = {"inject": "watch-expire", "start": "startup"} | ONCE
    result, history = tried(runner, tmp_path, "tests", expiry)
    assert result.verdict == "passed", result.message
    [hit] = history.of(r.Hit)
    assert hit.t > history.work_began
    before = [event for event in history.of(r.Delivery) if event.id == hit.id]
    assert ("old", True) in [(event.name, event.is_first_state) for event in before]


@pytest.mark.parametrize(("mode", "status"), [("tests", 422), ("replaces", 409)])
def test_a_conflict_reaches_a_json_patch_that_names_its_version(runner, tmp_path, mode, status):
    result, history = tried(runner, tmp_path, mode, {"inject": "conflict"} | ONCE)
    assert result.verdict == "passed", result.message
    assert [reply.stored for reply in support.hit_replies(history)] == [status]


def test_a_client_that_only_ever_streams_is_not_said_to_have_seen_an_old_state(runner, tmp_path):
    steps = [{"apply": ASK}, ANSWERED, {"delete": "configmaps/ask"}, {"settle": "300ms"}]
    stale = {"inject": "stale-restart", "end": {"duration": "1s"}}
    result, history = tried(runner, tmp_path, "tests", stale, steps)
    assert (result.verdict, history.of(r.Hit)) == ("inconclusive", [])
    assert [reply.status for reply in history.of(r.Reply)].count(500) == 3


@pytest.mark.slow
def test_a_target_sets_feature_gates_and_is_told_if_it_then_talks_cbor(runner, tmp_path):
    gates = {"CBORServingAndStorage": True, "CoordinatedLeaderElection": True}
    cluster = {"feature_gates": gates, "apis": "coordination.k8s.io/v1beta1"}
    result, _ = tried(runner, tmp_path, "cbor", "none", cluster=cluster)
    assert result.verdict == "inconclusive"
    assert "talk CBOR" in result.message
    served = runner.cluster_for(support.case(tmp_path)).cluster.client.call("GET", "/apis")
    assert "coordination.k8s.io/v1beta1" in str(served)


@pytest.mark.slow
def test_the_servers_own_error_passes_a_watch_fault(runner, tmp_path):
    expiry = {"inject": "watch-expire", "start": "startup"} | ONCE
    result, _ = tried(runner, tmp_path, "tests too-old", expiry)
    assert (result.verdict, result.hits) == ("passed", 1), result.message
    assert (
        "too old resource version: 1 "
        in (runner.folder / result.folder / "widgets.log").read_text()
    )


@pytest.mark.slow
def test_a_crash_frees_no_lease_that_is_a_part_of_the_work(runner, tmp_path):
    crash = {"inject": "crash", "match": {"verb": "patch"}} | ONCE
    result, history = tried(runner, tmp_path, "tests locks", crash)
    assert result.verdict == "passed", result.message
    leases = [change.object for change in history.of(r.Change) if change.plural == "leases"]
    holders = {lease["spec"].get("holderIdentity") for lease in leases if "node-1" in str(lease)}
    assert holders == {"repairs"}
