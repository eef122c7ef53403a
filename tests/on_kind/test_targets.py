"""Targets on kind: the pod tests of the embedded node, and what only an engine can do."""

import itertools
import secrets

import ledgers_target
import pytest

from reconverge.base import settings
from reconverge.history import data
from reconverge.history import records as r
from reconverge.images import engine
from reconverge.kube import conditions

import support
from pod_cases import *  # noqa: F403
from pod_cases import passes

pytestmark = pytest.mark.kind


def pods_in(history):
    return {c.object["metadata"]["uid"] for c in history.of(r.Change) if c.resource == "pods"}


def test_a_go_program_runs_as_a_pod(runner):
    assert len(pods_in(support.saved(runner, passes(runner, support.WIDGETS)))) == 1


def test_any_other_command_runs_on_the_host(runner, tmp_path):
    target = support.widgets(tmp_path, run={"command": ["env", "widgets"]})
    assert not pods_in(support.saved(runner, passes(runner, target)))


def test_an_image_that_only_the_engine_has(runner, tmp_path):
    name = f"localhost/reconverge-test-{secrets.token_hex(4)}:1"
    layer = max(support.widgets_image().blobs.values(), key=len)
    engine.find().run("import", '--change=ENTRYPOINT ["/bin/widgets"]', "-", name, given=layer)
    try:
        assert passes(runner, support.widgets(tmp_path, run={"image": name})).hits
    finally:
        engine.find().run("rmi", name)


def test_a_store_fails_over_and_keeps_its_data(runner, tmp_path, monkeypatch):
    monkeypatch.setenv(settings.NO_INSTRUMENT, "1")
    cut = {"inject": "pod-partition", "from": ["peers", "operator"], "match": {"role": "primary"}}
    plan = cut | {"until_failover": True, "end": {"duration": 20}}
    result = passes(runner, ledgers_target.write(tmp_path), plan)
    assert data.primary(support.saved(runner, result)) == "shop-0"


def test_a_store_outlives_the_node_of_its_primary(runner, tmp_path, monkeypatch):
    monkeypatch.setenv(settings.NO_INSTRUMENT, "1")
    loss = {"inject": "pod-lose-node", "match": {"role": "primary"}, "end": {"duration": 40}}
    result = passes(runner, ledgers_target.write(tmp_path, cluster={"workers": 3}), loss)
    history = support.saved(runner, result)
    assert data.primary(history) != "shop-2"
    lives = [c.object for c in history.of(r.Change) if c.identity[::2] == ("pods", "shop-2")]
    # The control plane has found the node silent, and no write of ours told it so.
    readiness = map(conditions.parse("condition=Ready"), lives)
    assert [ready for ready, _ in itertools.groupby(readiness)] == [False, True, False, True]
