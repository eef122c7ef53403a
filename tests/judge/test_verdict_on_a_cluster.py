"""Trouble in the harness is named, is never the target's fault, and spoils one trial only."""

import contextlib

import pytest
from urllib3.connection import HTTPSConnection

from reconverge.kube import connections
from reconverge.kube.client import Client

import support

NEEDS_A_NODE = pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs the embedded node")


def spoilt_by(runner, harm, folder=support.WIDGETS):
    def scenario(trial):
        harm(trial)
        trial.run()

    result = runner.run(support.case(folder), scenario)
    assert result.verdict == "inconclusive"
    assert runner.run(support.case(folder)).verdict == "passed"
    return result.message


def cluster_of(trial):
    return trial._running.cluster


@pytest.mark.parametrize(
    "victim", ["etcd", "kube-apiserver", "toxiproxy", pytest.param("kubelet", marks=NEEDS_A_NODE)]
)
def test_a_process_dies(runner, tmp_path, victim):
    target = support.widgets(tmp_path, cluster={"node": True}) if victim == "kubelet" else None
    said = spoilt_by(runner, lambda trial: support.kill(trial, victim), target or support.WIDGETS)
    assert f"{victim} was killed by signal 9" in said


def test_the_proxies_stop(runner):
    def harm(trial):
        loop = cluster_of(trial).sandbox.loop.asyncio
        loop.call_soon_threadsafe(loop.stop)

    assert "the thread that runs the proxies was stopped" in spoilt_by(runner, harm)


def test_the_observers_watch_expires_while_something_changes(runner):
    def harm(trial):
        cluster = cluster_of(trial)
        watch = cluster.client.watch

        def from_too_far_back(resource, _):
            unseen = {"apiVersion": "example.test/v1", "kind": "Widget", "spec": {"size": 1}}
            unseen["metadata"] = {"generateName": "unseen-"}
            cluster.client.call("POST", resource.path(trial.namespace), unseen)
            return watch(resource, "1")

        cluster.client.watch = from_too_far_back
        cluster.observer._followers["widgets.example.test"]._watch.stop()
        trial.wait("widgets/never", "create")

    assert "its watch expired, and changes were missed" in spoilt_by(runner, harm)


@pytest.mark.parametrize(("longest", "count"), [(3600, 1), (0, 2)])
def test_a_connection_is_not_reused_when_the_server_may_be_closing_it(
    runner, monkeypatch, longest, count
):
    connect, made = HTTPSConnection.connect, []

    def scenario(trial):
        cluster = cluster_of(trial)
        outside = Client(cluster.sandbox.folder / "outside.kubeconfig")
        with contextlib.closing(outside), monkeypatch.context() as patch:
            patch.setattr(connections, "_LONGEST_IDLE", longest)
            patch.setattr(HTTPSConnection, "connect", lambda self: made.append(connect(self)))
            assert [outside.healthy(), outside.healthy()] == [True, True]

    assert runner.run(support.case(), scenario).verdict == "passed"
    assert len(made) == count
