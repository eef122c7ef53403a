"""`check` reaches verdicts on each sort of Kubernetes release that it accepts."""

import pytest

import support

pytestmark = pytest.mark.slow

# Legacy discovery; built from source; aggregated discovery in beta; lists without `items`;
# and the supported ones.
RELEASES = ["1.23", "1.26", "1.29", "1.30", "1.35", "1.36", "1.37"]
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "p"},
    "spec": {"containers": [{"name": "c", "image": "{registry}/echo:1"}]},
}


@pytest.mark.parametrize("release", RELEASES)
def test_a_sound_and_a_buggy_target_get_their_verdicts(tmp_path, release):
    version = {"go": ["./controller", "./echo"], "kubernetes": release}
    versions = {"sound": version, "buggy": version | {"args": {"widgets": "-defect=gives-up"}}}
    steps = [
        {"run": ["sh", "-c", f"kubectl get --raw /version | grep '\"v{release}\\.'"]},
        {"apply": "widget.yaml"},
        {"wait": "widgets/one", "for": "condition=Ready", "timeout": "3s"},
    ]
    keys = {}
    if support.CAN_RUN_A_NODE:
        keys = {"cluster": {"node": True}, "images": {"echo:1": {"programs": ["echo"]}}}
        steps += [{"apply": POD}, {"wait": "pods/p", "for": "condition=Ready"}]
    support.widgets(tmp_path, versions=versions, workloads={"create": steps}, **keys)
    words = ["--version=sound", "--version=buggy", "--fault=write-throttled", "-n0", "--out=run"]
    done = support.command("check", ".", *words, cwd=tmp_path)
    verdicts = {r["version"]: r["verdict"] for r in support.summary(tmp_path / "run")["results"]}
    assert verdicts == {"sound": "passed", "buggy": "failed"}, done.stdout


@pytest.mark.parametrize("release", RELEASES[-3:])
def test_the_simulated_node_serves_each_supported_release(tmp_path, release):
    steps = [{"apply": "widget.yaml"}, {"apply": POD}, {"wait": "pods/p", "for": "condition=Ready"}]
    steps.append({"wait": "widgets/one", "for": "condition=Ready"})
    support.widgets(tmp_path, cluster={"node": "simulated"}, workloads={"create": steps})
    words = [f"--kubernetes={release}", "--fault=write-throttled", "-n0", "--out=run"]
    done = support.command("check", ".", *words, cwd=tmp_path)
    [result] = support.summary(tmp_path / "run")["results"]
    assert result["verdict"] == "passed", done.stdout
    assert result["kubernetes"].startswith(f"{release}.")
    assert f"--kubernetes={release}" in result["again"]
