"""We use and remove only what is ours. The other cluster here stands for the user's own."""

import base64
import json
import os
import secrets
import signal
import subprocess
from pathlib import Path

import pytest

from reconverge.images import engine
from reconverge.kube import kubeconfig
from reconverge.programs import pinned

import support

pytestmark = pytest.mark.kind

HANGS = """
import signal
import pytest

@pytest.mark.trial("target")
def test_hangs(trial):
    print("sandbox", trial._running.cluster.sandbox.folder, flush=True)
    signal.pause()
"""
# These come and go by themselves.
RESTLESS = ("events", "events.events.k8s.io", "componentstatuses")


def output(*argv):
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


def containers():
    return set(engine.find().run("ps", "--all", "--format={{.Names}}").split())


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    """The kubeconfig of a cluster that kind itself was asked for."""
    name, path = f"theirs-{secrets.token_hex(4)}", tmp_path_factory.mktemp("theirs") / "config"
    kind = [pinned.kind(), f"--name={name}", f"--kubeconfig={path}"]
    image = os.environ.get("RECONVERGE_KIND_IMAGE")
    # From 1.35 on, a kubelet refuses cgroup v1 unless it is told otherwise.
    kubelet = json.dumps({"kind": "KubeletConfiguration", "failCgroupV1": False})
    config = {"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4"}
    path.with_name("kind.json").write_text(json.dumps(config | {"kubeadmConfigPatches": [kubelet]}))
    output(
        kind[0],
        "create",
        "cluster",
        "--wait=2m",
        f"--config={path.with_name('kind.json')}",
        *kind[1:],
        *([f"--image={image}"] if image else []),
    )
    # Its own controllers still make objects after the node is Ready. Among the last is this one.
    kubectl(path, "wait", "--for=create", "serviceaccount/default", "--timeout=2m")
    yield path
    output(kind[0], "delete", "cluster", *kind[1:])


def kubectl(config, *words):
    return output(pinned.kubectl(), f"--kubeconfig={config}", *words)


def listing(config):
    kinds = set(kubectl(config, "api-resources", "--verbs=list", "-oname").split()) - set(RESTLESS)
    items = json.loads(kubectl(config, "get", ",".join(kinds), "-A", "-ojson"))["items"]
    return {
        (o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"], o["metadata"]["uid"])
        for o in items
    }


def check(folder, config, *words, target=support.WIDGETS):
    on = [f"--cluster=kubeconfig:{config}", "--target", target, "--fault=write-conflict"]
    return support.command("suite", *on, *words, cwd=folder)


def test_a_users_cluster_is_the_same_afterwards(theirs, tmp_path):
    before = listing(theirs)
    done = check(tmp_path, theirs, "--fault=lost-reply", "-n2")
    assert done.returncode == 0, done.stdout
    assert "using context kind-theirs-" in done.stderr
    assert [r["cluster"] for r in support.summary(tmp_path / "reports/latest")["results"]] == [
        "kubeconfig"
    ] * 2
    assert listing(theirs) == before


def test_credentials_may_come_from_a_plugin(theirs, tmp_path):
    config = kubeconfig.flattened(theirs)
    user = {
        key: base64.b64decode(value).decode() for key, value in config["users"][0]["user"].items()
    }
    status = {
        "clientCertificateData": user["client-certificate-data"],
        "clientKeyData": user["client-key-data"],
    }
    version = "client.authentication.k8s.io/v1"
    (tmp_path / "answer").write_text(
        json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    )
    plugin = {
        "apiVersion": version,
        "command": "cat",
        "args": [str(tmp_path / "answer")],
        "interactiveMode": "Never",
    }
    config["users"][0]["user"] = {"exec": plugin}
    done = check(tmp_path, kubeconfig.save(config, tmp_path / "config"))
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_pod_in_a_users_cluster_reaches_the_host_address(theirs, tmp_path):
    name = kubeconfig.flattened(theirs)["current-context"].removeprefix("kind-")
    image = f"localhost/reconverge-test-{secrets.token_hex(4)}:1"
    layer = max(support.widgets_image().blobs.values(), key=len)
    engine.find().run("import", '--change=ENTRYPOINT ["/bin/widgets"]', "-", image, given=layer)
    engine.find().run("save", "--output", tmp_path / "image.tar", image)
    engine.find().run("rmi", image)
    output(pinned.kind(), "load", "image-archive", tmp_path / "image.tar", f"--name={name}")
    gateway = (
        engine.find()
        .run("exec", f"{name}-control-plane", "ip", "-4", "route", "show", "default")
        .split()[2]
    )
    before = listing(theirs)
    target = support.widgets(tmp_path / "t", run={"image": image})
    done = check(tmp_path, theirs, f"--host-address={gateway}", target=target)
    assert done.returncode == 0, done.stdout
    assert listing(theirs) == before


def test_a_crd_that_was_there_is_not_replaced(theirs, tmp_path):
    kubectl(theirs, "create", "-f", support.WIDGETS / "crd.yaml")
    before = listing(theirs)
    done = check(tmp_path, theirs)
    after = listing(theirs)
    kubectl(theirs, "delete", "-f", support.WIDGETS / "crd.yaml")
    assert done.returncode == 2
    assert "already has customresourcedefinitions/widgets.example.test" in done.stdout
    assert after == before


def killed_in_mid_run(folder, cluster):
    support.widgets(folder / "target")
    (folder / "test_it.py").write_text(HANGS)
    argv = [support.RECONVERGE, "suite", "test_it.py", "-s", f"--cluster={cluster}"]
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, text=True) as running:
        sandbox = Path(next(line for line in running.stdout if "sandbox " in line).split()[-1])
        running.send_signal(signal.SIGKILL)
    return sandbox


@pytest.mark.usefixtures("theirs")
def test_clean_removes_a_killed_runs_cluster_and_no_other(tmp_path):
    before, mounts = containers(), Path("/proc/mounts")
    mounted = mounts.exists() and mounts.read_text()
    sandbox = killed_in_mid_run(tmp_path, "kind")
    (node,) = containers() - before
    assert support.command("doctor", cwd=tmp_path).stdout.count("from killed runs") == 1
    assert support.command("clean", cwd=tmp_path).returncode == 0
    assert containers() == before
    assert not support.processes_under(sandbox) + support.processes_under(node)
    assert not sandbox.exists()
    assert not mounted or mounts.read_text() == mounted


def test_clean_removes_what_a_killed_run_left_in_a_users_cluster(theirs, tmp_path):
    before = listing(theirs)
    killed_in_mid_run(tmp_path, f"kubeconfig:{theirs}")
    assert listing(theirs) > before
    support.command("clean", f"--cluster=kubeconfig:{theirs}", cwd=tmp_path)
    kubectl(theirs, "wait", "--for=delete", "namespaces,crds", "--selector=reconverge/made")
    assert listing(theirs) == before


def test_a_kept_cluster_is_reused(tmp_path):
    before = containers()
    words = ["suite", "--cluster=kind", "--target", support.WIDGETS, "--fault=write-conflict"]
    first = support.command(*words, "--keep-cluster", cwd=tmp_path)
    kept = containers() - before
    second = support.command(*words, cwd=tmp_path)
    assert (first.returncode, second.returncode, len(kept)) == (0, 0, 1), (
        first.stdout + second.stdout
    )
    assert "reusing the kind cluster" in second.stderr
    assert containers() - before == kept
    support.command("clean", "--kept", cwd=tmp_path)
    assert containers() == before
