"""The machines that users have, as near as root on Linux can come to them."""

import os
import re
import resource
import subprocess
import sys

import pytest

from reconverge.base import bundled
from reconverge.programs import conda

import support

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs root to give up")
def test_without_root_only_a_target_that_needs_a_node_is_refused(tmp_path):
    def run(*words):
        # It keeps its access to the cache, and has no capability.
        argv = ["unshare", "--user", "--map-user=1000", "--map-group=1000", support.RECONVERGE]
        env = os.environ | {"KIND_EXPERIMENTAL_PROVIDER": "docker", "DOCKER_HOST": "unix:///none"}
        return subprocess.Popen(
            [*argv, *words], cwd=tmp_path, env=env, stdout=-1, stderr=subprocess.STDOUT, text=True
        )

    support.widgets(tmp_path / "plain")
    support.widgets(tmp_path / "pods", cluster={"node": True})
    with run("check", "plain", "--fault=lost-reply") as check:
        assert "1 passed" in check.communicate()[0]
    with run("explore", "plain", "-n1") as search:
        assert any(re.search(r": [1-9]\d* of \d+ plans run", line) for line in search.stdout)
        search.terminate()
    for words in (["check", "pods", "--fault=lost-reply"], ["explore", "pods"]):
        with run(*words) as refused:
            assert "the embedded node needs root" in refused.communicate()[0]
        assert refused.returncode == 3


@pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs root to give up")
def test_without_namespaces_a_kubebuilder_manager_reaches_verdicts(tmp_path):
    """LeaderWorkerSet has leader election and webhooks, and reads its pod's files."""
    adopt = [sys.executable, bundled.ROOT / "benchmarks/adoption.py", "lws", "--fault=none"]
    subprocess.run(adopt, cwd=tmp_path, check=True)
    fetch = "from reconverge.programs import system; system.PROOT.install()"
    subprocess.run([sys.executable, "-c", fetch], check=True)
    words = [support.RECONVERGE, "check", ".", "--fault=webhook-down", "--fault=write-conflict"]
    folder = tmp_path / "reports/adoption/lws"
    done = subprocess.run(
        [*support.NO_NAMESPACES, *words], cwd=folder, capture_output=True, text=True, check=False
    )
    assert "this user may not make namespaces" in done.stderr
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout


def test_a_low_limit_on_open_files_is_raised(tmp_path):
    def lower():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 1024))

    done = support.command(
        "check", support.WIDGETS, "--fault=watch-cut", cwd=tmp_path, preexec_fn=lower
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("python", "installer"),
    [("3.11", "pipx"), ("3.12", "uv"), ("3.13", "pipx"), ("3.14", "uv")],
)
def test_a_python_that_refuses_pip_takes_a_tool_install(tmp_path, python, installer):
    programs = conda.install(
        f"Python {python} and installers", [f"python ={python}", "pip", "pipx", "uv"]
    )
    (programs.parent / f"lib/python{python}/EXTERNALLY-MANAGED").touch()
    refused = subprocess.run(
        [programs / "pip", "install", bundled.ROOT], capture_output=True, check=False
    )
    assert b"externally-managed-environment" in refused.stderr
    homes = {
        "PIPX_HOME": "home",
        "PIPX_BIN_DIR": "bin",
        "PIPX_MAN_DIR": "man",
        "UV_TOOL_DIR": "home",
    }
    env = os.environ | {name: str(tmp_path / folder) for name, folder in homes.items()}
    env |= {"UV_TOOL_BIN_DIR": str(tmp_path / "bin"), "UV_SYSTEM_CERTS": "1", "UV_NATIVE_TLS": "1"}
    words = [
        programs / installer,
        *(["tool"] if installer == "uv" else []),
        "install",
        bundled.ROOT,
    ]
    subprocess.run([*words, f"--python={programs / 'python'}"], env=env, check=True)
    demo = [
        "suite",
        "--target=kopf",
        "--fault=watch-restart-throttled",
        "-k",
        "not conformance",
        "-n2",
    ]
    done = subprocess.run(
        [tmp_path / "bin/reconverge", *demo],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "1 known-bug, 1 passed" in done.stdout, done.stdout + done.stderr
