"""Targets on kind: the pod tests of the embedded node, and what only an engine can do."""

import secrets

import ledgers_target
import pytest

from reconverge.base import settings
from reconverge.history import data
from reconverge.history import records as r
from reconverge.images import engine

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
