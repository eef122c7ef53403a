"""Targets as pods. These tests run on the embedded node and on kind, with either's `runner`."""

import json
import sys

import pytest

from reconverge.history import records as r

import support

IMAGES = {"widgets:1": {"programs": ["widgets"]}}
MANIFESTS = (support.WIDGETS / "deployment.yaml").read_text()


def as_pod(folder, run, **keys):
    return support.widgets(folder, **{"images": IMAGES, "run": run} | keys)


def passes(runner, target, plan="write-conflict"):
    result = runner.run(support.case(target, plan))
    assert result.verdict == "passed", result.message
    return result


@pytest.fixture(scope="module")
def from_manifests(tmp_path_factory):
    return as_pod(tmp_path_factory.mktemp("pod"), {"manifests": "deployment.yaml"})


@pytest.mark.parametrize(
    "plan", ["api-outage", "write-conflict", "lost-reply", "stale-watch", "child-deleted"]
)
def test_faults_reach_a_pod(runner, from_manifests, plan):
    history = support.saved(runner, passes(runner, from_manifests, plan))
    assert {request.component for request in history.of(r.Request)} == {"widgets"}


def test_a_killed_pod_is_restarted_and_both_its_logs_are_kept(runner, from_manifests):
    result = passes(runner, from_manifests, "crash-after-write")
    exits = [e.code for e in support.saved(runner, result).of(r.Lifecycle) if e.event == "exited"]
    (log,) = (runner.folder / result.folder).glob("pod-widgets-*.log")
    assert exits == [137]
    assert "==> controller, before its restart" in log.read_text()


def test_a_role_that_lacks_a_verb_gets_a_real_403(runner, tmp_path):
    steps = [{"apply": "widget.yaml"}, {"wait": "widgets/one", "for": "condition=Ready=False"}]
    contracts = [{"name": "quiesces", "drop": True, "reason": "It is refused for ever."}]
    target = as_pod(
        tmp_path, {"manifests": "deployment.yaml"}, workloads={"w": steps}, contracts=contracts
    )
    (target / "deployment.yaml").write_text(MANIFESTS.replace(" create,", ""))
    result = passes(runner, target, "none")
    history = support.saved(runner, result)
    refused = next(reply for ask, reply in support.exchanges(history) if ask.verb == "create")
    assert (refused.status, refused.stored) == (403, 403)
    assert (
        f'"system:serviceaccount:{history.header.namespace}:widgets" cannot create'
        in refused.message
    )
    (log,) = (runner.folder / result.folder).glob("pod-widgets-*.log")
    assert "failed: 403" in log.read_text()


def test_a_kustomization(runner, tmp_path):
    (tmp_path / "deploy").mkdir()
    (tmp_path / "deploy/all.yaml").write_text(MANIFESTS)
    (tmp_path / "deploy/kustomization.yaml").write_text("resources: [all.yaml]\nnamePrefix: k-\n")
    history = support.saved(runner, passes(runner, as_pod(tmp_path, {"manifests": "deploy"})))
    assert any(c.object["metadata"]["name"].startswith("k-widgets-") for c in history.of(r.Change))


def test_a_helm_chart(runner, tmp_path):
    (tmp_path / "chart/templates").mkdir(parents=True)
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: widgets, version: 1.0.0}")
    template = MANIFESTS.replace("{registry}/widgets:1", "{{ .Values.image }}")
    (tmp_path / "chart/templates/all.yaml").write_text(template)
    helm = {"chart": "chart", "values": {"image": "{registry}/widgets:1"}}
    assert passes(runner, as_pod(tmp_path, {"helm": helm})).hits


def test_a_pod_that_exits_at_once_shows_its_log(runner, tmp_path):
    run = {"image": "{registry}/widgets:1", "env": {"DEFECT": "exits"}}
    result = runner.run(support.case(as_pod(tmp_path, run)))
    assert result.verdict == "inconclusive"
    assert "cannot start: the planted defect" in result.message


@pytest.fixture
def private_image(tmp_path, monkeypatch):
    """The widgets image, in a registry on loopback that wants the user's password."""
    with support.private_registry(support.widgets_image()) as (address, login):
        (tmp_path / "config.json").write_text(json.dumps({"auths": {address: {"auth": login}}}))
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        yield f"{address}/team/widgets:1"


def test_an_image_is_pulled_with_the_users_credentials(runner, tmp_path, private_image):
    assert passes(runner, support.widgets(tmp_path / "t", run={"image": private_image})).hits


def test_the_nodes_own_pulls_pass_through_the_proxy(runner, tmp_path, private_image):
    container = {"name": "c", "image": private_image, "imagePullPolicy": "Always"}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "p"},
        "spec": {"containers": [container]},
    }
    started = "jsonpath={.status.containerStatuses[0].containerID}"
    steps = [{"apply": "widget.yaml"}, {"apply": pod}, {"wait": "pods/p", "for": started}]
    target = support.widgets(tmp_path / "t", cluster={"node": True}, workloads={"pull": steps})
    slow = {"inject": "registry-slow", "end": {"duration": "500ms"}}
    history = support.saved(runner, passes(runner, target, slow))
    hit = next(pull for pull in history.of(r.Pull) if pull.id == history.of(r.Hit)[0].id)
    assert (hit.repository, hit.agent.partition("/")[0]) == ("team/widgets", "containerd")


@pytest.mark.parametrize(
    ("fault", "events"),
    [
        ("sigterm", {"SIGTERM", "exited"}),
        ({"inject": "freeze", "end": support.A_MOMENT}, {"SIGSTOP", "SIGCONT"}),
    ],
)
def test_signals_reach_a_pod(runner, from_manifests, fault, events):
    history = support.saved(runner, passes(runner, from_manifests, fault))
    assert events <= {event.event for event in history.of(r.Lifecycle)}


def test_the_replicas_of_a_pod_are_told_apart(runner, tmp_path):
    target = as_pod(tmp_path, {"manifests": "deployment.yaml", "replicas": 2})
    history = support.saved(runner, passes(runner, target, "api-latency"))
    assert {request.instance for request in history.of(r.Request)} == {0, 1}


def test_a_pod_is_upgraded(runner, tmp_path):
    versions = {"old": {"go": ["./controller"], "args": {"widgets": "-defect=old"}}}
    versions["new"] = {"go": ["./controller"], "upgrades_from": "old"}
    target = as_pod(tmp_path, {"manifests": "deployment.yaml"}, versions=versions)
    history = support.saved(runner, passes(runner, target, "upgrade"))
    pods = (c for c in history.of(r.Change) if (c.resource, c.event) == ("pods", "ADDED"))
    assert [pod.object["spec"]["containers"][0].get("args") for pod in pods] == [
        ["-defect=old"],
        None,
    ]


def test_a_service_from_an_image_is_reached_through_the_faults(runner, tmp_path):
    versions = {"sound": {"go": ["./controller", "./echo"]}}
    dial = (
        "import socket, sys; link = socket.create_connection(sys.argv[1].split(':'));"
        "link.send(b'ping'); assert link.recv(4) == b'ping'"
    )
    target = support.widgets(
        tmp_path,
        versions=versions,
        images={"echo:1": {"programs": ["echo"]}},
        services={"echo": {"image": "{registry}/echo:1", "port": 7}},
        run={
            "command": [
                "sh",
                "-c",
                f'{sys.executable} -c "$0" {{service:echo}} && exec widgets',
                dial,
            ]
        },
    )
    calls = support.saved(runner, passes(runner, target)).of(r.ServiceCall)
    assert [call.describe() for call in calls] == ["data to echo"]
