"""A pod's image that the harness is slow to get."""

import socket

import pytest

import support

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs a node")
def test_the_target_is_not_blamed_while_the_harness_waits_for_an_image(runner, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        image = f"127.0.0.1:{silent.getsockname()[1]}/team/big:1"
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "p"},
            "spec": {"containers": [{"name": "c", "image": image}]},
        }
        steps = [{"apply": pod}, {"wait": "pods/p", "for": "condition=Ready", "timeout": 15}]
        target = support.widgets(tmp_path, cluster={"node": True}, workloads={"pull": steps})
        result = runner.run(support.case(target))
    assert result.verdict == "inconclusive", result.message
    assert "the harness was still getting the image team/big" in result.message
