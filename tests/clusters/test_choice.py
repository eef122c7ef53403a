import os
import socket

import pytest

from reconverge.base import machine
from reconverge.clusters import embedded, kind
from reconverge.clusters import node as real_node
from reconverge.clusters.choice import ClusterChoice
from reconverge.clusters.cluster import Needs
from reconverge.images import engine
from reconverge.kube import kubeconfig

import support


def refused(tmp_path, *words, **options):
    done = support.command("suite", "--target", support.WIDGETS, *words, cwd=tmp_path, **options)
    assert done.returncode == 2, done.stdout
    assert not (tmp_path / "reports").exists()
    (line,) = done.stderr.strip().splitlines()
    return line


@pytest.fixture
def closed_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_no_engine(tmp_path):
    said = refused(tmp_path, "--cluster=kind", env=os.environ | {"PATH": str(tmp_path)})
    assert "neither Docker nor Podman is installed. Install one." in said


def test_a_stopped_engine(tmp_path):
    (tmp_path / "docker").write_text(
        "#!/bin/sh\necho Cannot connect to the Docker daemon >&2\nexit 1\n"
    )
    (tmp_path / "docker").chmod(0o755)
    said = refused(tmp_path, "--cluster=kind", env=os.environ | {"PATH": str(tmp_path)})
    assert "docker does not answer (Cannot connect to the Docker daemon). Start Docker" in said


def test_a_missing_kubeconfig(tmp_path):
    assert "gone: there is no such kubeconfig" in refused(tmp_path, "--cluster=kubeconfig:gone")


@pytest.mark.programs
def test_an_unreachable_cluster(tmp_path, closed_port):
    config = kubeconfig.single(
        {"server": f"https://127.0.0.1:{closed_port}"}, {"token": "t"}, "default"
    )
    kubeconfig.save(config, tmp_path / "config")
    assert "is unreachable" in refused(tmp_path, "--cluster=kubeconfig:config")


@pytest.mark.programs
def test_a_cluster_behind_a_proxy(tmp_path, closed_port):
    here = f"127.0.0.1:{closed_port}"
    cluster = {"server": f"https://{here}", "proxy-url": f"http://{here}"}
    kubeconfig.save(kubeconfig.single(cluster, {"token": "t"}, "default"), tmp_path / "config")
    assert "proxy-url" in refused(tmp_path, "--cluster=kubeconfig:config")


@pytest.mark.slow
def test_a_web_proxy_in_the_environment_is_not_used_for_our_own_servers(tmp_path, closed_port):
    support.command("suite", "--target", support.WIDGETS, "--fetch-only", cwd=tmp_path)
    env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    env |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{closed_port}")
    done = support.command("check", support.WIDGETS, "--fault=api-latency", cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.programs
def test_a_cluster_that_refuses_the_user(tmp_path):
    cluster = embedded.Embedded(Needs())
    cluster.start(tmp_path / "logs")
    try:
        config = kubeconfig.flattened(cluster.sandbox.folder / "outside.kubeconfig")
        config["users"][0]["user"] = {"token": "expired"}
        kubeconfig.save(config, tmp_path / "config")
        assert "refused its credentials (401" in refused(tmp_path, "--cluster=kubeconfig:config")
    finally:
        cluster.close()


@pytest.mark.cluster
@pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs a node")
@pytest.mark.parametrize(
    ("run", "code", "said"),
    [
        ({"manifests": "crd.yaml"}, 2, "the manifests of widgets hold 0 workloads"),
        ({"image": "none.invalid/gone:1"}, 2, "/gone:1 cannot be pulled"),
        ({"image": "127.0.0.1:PORT/gone:1"}, 3, "/gone:1 did not deliver"),
        ({"image": "registry.test/far:1"}, 3, "--no-pull forbids pulling it"),
    ],
)
def test_a_target_that_cannot_be_deployed(tmp_path, closed_port, run, code, said):
    run = {key: value.replace("PORT", str(closed_port)) for key, value in run.items()}
    target = support.widgets(tmp_path / "t", run=run)
    done = support.command("suite", "--target", target, "--out=run", cwd=tmp_path)
    assert (done.returncode, done.stdout.count(said)) == (code, 1), done.stdout
    assert not (tmp_path / "run/clusters").exists()


@pytest.mark.parametrize(
    ("node", "root", "has_engine", "picked"),
    [
        (False, False, True, "embedded"),
        (True, True, True, "embedded"),
        (True, False, True, "kind"),
        (True, False, False, None),
    ],
)
def test_auto_picks_kind_only_where_embedded_cannot_serve(
    monkeypatch, node, root, has_engine, picked
):
    monkeypatch.setattr(real_node, "why_no_node", lambda: None if root else "it needs root")
    monkeypatch.setattr(engine, "why_none", lambda: None if has_engine else "no engine.")
    choice, needs = ClusterChoice(), Needs(node=node)
    if picked:
        assert (choice.pick(needs).name, choice.why_not(needs)) == (picked, None)
    else:
        assert (
            choice.why_not(needs)
            == "the target runs pods, and it needs root. As for kind: no engine"
        )


@pytest.fixture
def large_engine(monkeypatch):
    monkeypatch.setattr(
        engine, "_search", lambda: engine.ContainerEngine("docker", "amd64", 2**37, 16)
    )
    monkeypatch.setattr(machine, "cores", lambda: 16)
    monkeypatch.delenv("DOCKER_HOST", raising=False)


@support.NEEDS_NAMESPACES
@pytest.mark.usefixtures("large_engine")
def test_where_auto_may_take_kind_few_inotify_instances_mean_few_workers(monkeypatch):
    monkeypatch.setattr(real_node, "why_no_node", lambda: "it needs root")
    monkeypatch.setattr(kind, "inotify_instances", lambda: 128)
    assert ClusterChoice().capacity() == 3


@pytest.mark.usefixtures("large_engine")
@pytest.mark.parametrize(
    ("release", "picked"), [("1.33", "kind"), ("1.33.4", "kind"), ("1.32.2", "embedded")]
)
def test_kind_takes_only_the_releases_that_it_has_an_image_of(release, picked):
    assert ClusterChoice("kind,embedded").pick(Needs(release)).name == picked


@pytest.mark.usefixtures("large_engine")
def test_an_engine_on_another_machine_is_refused(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "tcp://docker.invalid:2375")
    assert "would listen on its loopback" in ClusterChoice("kind").why_not(Needs())
