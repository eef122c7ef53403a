"""What real operators need: webhooks, their pod's files, a build, a lease, the outside."""

import http.server
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import yaml

from reconverge.base import progress
from reconverge.history import records as r
from reconverge.programs import system

import support

READY = {"wait": "widgets/one", "for": "condition=Ready"}
TAKES_A_LEASE = """
if kubectl create -f lease.yaml; then
  kubectl wait --for=create widgets/one --timeout=60s
  exit 1
fi
kubectl get leases/leader -o jsonpath={.spec.holderIdentity} | grep first && exit 1
exec widgets
"""


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("a process gets its pod's files only on Linux")
    return support.hooked(tmp_path_factory.mktemp("hooked"))


def test_a_process_serves_webhooks_with_its_pods_files_and_settings(runner, hooked):
    result = runner.run(support.case(hooked))
    assert result.verdict == "passed", result.message
    changes = support.saved(runner, result).of(r.Change)
    widget = next(change.object for change in changes if change.identity[2] == "one")
    assert widget["apiVersion"] == "example.test/v1"
    assert widget["metadata"]["labels"] == {"home": "hooks", "colour": "green", "motto": "onward"}
    assert not Path("/etc/webhook").exists()


@pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs root to give up")
def test_it_does_so_for_a_user_who_may_not_make_namespaces(runner, hooked, tmp_path):
    runner.fetch(support.case(hooked))
    system.PROOT.install()
    before = set(Path("/tmp").glob("proot*"))
    argv = [*support.NO_NAMESPACES, support.RECONVERGE, "check", hooked, "--fault=none"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "this user may not make namespaces" in done.stderr
    assert done.returncode == 0, done.stdout
    assert (Path("/etc/webhook").exists(), set(Path("/tmp").glob("proot*"))) == (False, before)


@pytest.mark.slow
def test_a_slow_webhook_delays_the_targets_writes(runner, hooked):
    slow = {"inject": "webhook-slow", "delay": "400ms", "end": {"duration": "1s"}}
    result = runner.run(support.case(hooked, slow))
    assert result.verdict == "passed", result.message
    exchanges = support.exchanges(support.saved(runner, result))
    assert max(reply.t - ask.t for ask, reply in exchanges if reply.webhook) >= 0.4


def test_a_webhook_that_only_the_cluster_calls_is_cut_off_and_comes_back(runner, hooked, tmp_path):
    """The call is for a pod that a ReplicaSet makes, so no step and no request of the target's."""
    shutil.copytree(hooked, tmp_path, dirs_exist_ok=True)
    manifests, spec = (
        tmp_path / "manifests.yaml",
        yaml.safe_load((hooked / "target.yaml").read_text()),
    )
    rule = '{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}'
    manifests.write_text(manifests.read_text().replace("rules:\n", f"rules:\n          - {rule}\n"))
    pod = {
        "metadata": {"labels": {"home": "hooks"}},
        "spec": {"containers": [{"name": "c", "image": "a.invalid/a"}]},
    }
    replicas = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "a"}}
    replicas["spec"] = {"selector": {"matchLabels": {"home": "hooks"}}, "template": pod}
    spec["workloads"]["create"] += [{"apply": replicas}, {"wait": "pods", "for": "create"}]
    (tmp_path / "target.yaml").write_text(yaml.safe_dump(spec))
    down = {"inject": "webhook-down", "start": {"step": 3}, "end": {"duration": "300ms"}}
    result = runner.run(support.case(tmp_path, down))
    assert (result.verdict, bool(result.hits)) == ("passed", True), result.message


@pytest.mark.slow
def test_an_extension_api_server_is_called_by_the_front_proxy(runner, hooked, tmp_path):
    shutil.copytree(hooked, tmp_path, dirs_exist_ok=True)
    service = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
    service["metadata"] = {"name": "v1.callers.test"}
    service["spec"] = {"group": "callers.test", "version": "v1", "versionPriority": 1}
    service["spec"] |= {
        "groupPriorityMinimum": 1,
        "service": {"namespace": "hooks", "name": "webhook"},
    }
    spec = yaml.safe_load((hooked / "target.yaml").read_text())
    spec["workloads"]["create"] += [
        {"apply": service},
        {"wait": "apiservices/v1.callers.test", "for": "condition=Available"},
        {"run": ["sh", "-c", "kubectl get --raw /apis/callers.test/v1 | grep admin"]},
    ]
    (tmp_path / "target.yaml").write_text(yaml.safe_dump(spec))
    result = runner.run(support.case(tmp_path))
    assert result.verdict == "passed", result.message


def test_a_restart_does_not_wait_out_the_dead_leaders_lease(runner, tmp_path):
    folder = support.widgets(tmp_path, run={"command": ["sh", "-c", TAKES_A_LEASE]})
    (folder / "lease.yaml").write_text(
        "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader},"
        " spec: {holderIdentity: first, leaseDurationSeconds: 3600}}"
    )
    target = (folder / "target.yaml").read_text()
    ready = "run:\n  ready: [{wait: leases/leader, for: create}]\n"
    (folder / "target.yaml").write_text(target.replace("run:\n", ready))
    result = runner.run(support.case(folder))
    assert result.verdict == "passed", result.message
    assert [e.event for e in support.saved(runner, result).of(r.Lifecycle)].count("exited") == 1


def test_a_build_runs_once_and_its_programs_are_on_the_path(runner, tmp_path):
    script = 'echo built >> builds.txt; cp "$(command -v widgets)" "{build}/fresh"'
    folder = support.widgets(tmp_path, build=["sh", "-c", script], run={"command": ["fresh"]})
    verdicts = [runner.run(support.case(folder, plan)).verdict for plan in ("none", "lost-reply")]
    assert verdicts == ["passed", "passed"]
    assert (folder / "builds.txt").read_text() == "built\n"


def test_a_failed_build_is_bad_input_with_the_compilers_words(runner, tmp_path):
    folder = support.widgets(tmp_path, build=["sh", "-c", "echo main.go:3: oops >&2; exit 2"])
    result = runner.run(support.case(folder))
    assert result.bad_input
    assert "main.go:3: oops" in result.message


@support.NEEDS_NAMESPACES
@pytest.mark.parametrize(("network", "verdict"), [("host", "passed"), ("private", "inconclusive")])
def test_only_network_host_reaches_the_machine(runner, tmp_path, network, verdict):
    handler = http.server.SimpleHTTPRequestHandler
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        dial = f"import socket; socket.create_connection(('127.0.0.1', {server.server_port}))"
        command = ["sh", "-c", f'{sys.executable} -c "{dial}" && exec widgets']
        folder = support.widgets(tmp_path, run={"command": command, "network": network})
        result = runner.run(support.case(folder, "api-latency"))
        server.shutdown()
    assert result.verdict == verdict, result.message
    assert ("ConnectionRefusedError" in result.message) == (network == "private")


def test_a_process_has_its_namespace_and_a_deployment_with_no_pods(runner, hooked, tmp_path):
    shutil.copytree(hooked, tmp_path, dirs_exist_ok=True)
    manifests = tmp_path / "manifests.yaml"
    lines = manifests.read_text().replace("namespace: hooks", "namespace: new").splitlines()
    manifests.write_text("\n".join(line for line in lines if "kind: Namespace" not in line))
    spec = yaml.safe_load((tmp_path / "target.yaml").read_text())
    look = "kubectl get deployments -n new -o jsonpath={..spec.replicas} | grep -x 0"
    spec["workloads"]["create"].insert(0, {"run": ["sh", "-c", look]})
    (tmp_path / "target.yaml").write_text(yaml.safe_dump(spec))
    result = runner.run(support.case(tmp_path))
    assert result.verdict == "passed", result.message


@pytest.mark.parametrize(
    "line", ['{"level":"error","error":"no \\"disk\\""}', 'E1229 "sync" err="no \\"disk\\""']
)
def test_an_error_that_the_baseline_logs_again_and_again_is_told(
    runner, tmp_path, monkeypatch, line
):
    monkeypatch.setattr(progress, "say", (said := []).append)
    script = """(kubectl wait --for=create widgets/one --timeout=60s
        for _ in $(seq 12); do echo "$0"; done) & exec widgets"""
    target = support.widgets(tmp_path, run={"command": ["sh", "-c", script, line]})
    runner.run(support.case(target, {"inject": "lost-reply", "end": {"count": 1}}))
    assert 'with no fault: its log says 12 times: no \\"disk\\"' in "".join(said)
