"""What a user who is not root can run."""

import os
import subprocess

import pytest

import support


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
        assert any("1 plans tried" in line for line in search.stdout)
        search.terminate()
    for words in (["check", "pods", "--fault=lost-reply"], ["explore", "pods"]):
        with run(*words) as refused:
            assert "the embedded node needs root" in refused.communicate()[0]
        assert refused.returncode == 3
