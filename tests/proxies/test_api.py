"""Without a fault, a client cannot tell the proxy from the API server."""

import json
import shutil
import sys

import pytest

from reconverge.history import records as r

import support

# The target is this script. It asks the same things through the proxy and past it.
PROBE = support.WIDGETS.with_name("probe.py")


def answers(runner, folder, **keys):
    shutil.copy(PROBE, folder)
    command = [sys.executable, "probe.py", *keys.pop("words")]
    run = {"command": command, "ready": [{"wait": "configmaps/probed", "for": "create"}]}
    # With this it shares the steps' network, where their kubeconfig finds the API server.
    run["env"] = {"PORT": "{port}"}
    work = {"look": [{"wait": "configmaps/probed", "for": "create"}]}
    setup = [{"run": ["cp", "{kubeconfig}", "direct.kubeconfig"]}, *keys.pop("setup", ())]
    support.widgets(folder, run=run, workloads=work, setup=setup, recreates=[], **keys)
    result = runner.run(support.case(folder))
    assert result.verdict == "passed", result.message
    found = json.loads((folder / "answers.json").read_text())
    return found["proxied"], found["direct"], support.saved(runner, result)


def test_every_kind_of_request_gets_the_same_reply(runner, tmp_path):
    proxied, direct, history = answers(runner, tmp_path, words=["requests"])
    assert proxied == direct
    statuses = {name: answer["status"] for name, answer in proxied.items()}
    assert {name for name, status in statuses.items() if status >= 400} == {"conflict", "missing"}
    assert proxied["gzip"]["headers"]["content-encoding"] == "gzip"
    assert "BOOKMARK" in proxied["streaming list"]["body"]
    assert {request.verb for request in history.of(r.Request)} == {*r.WRITES, *r.READS}


def test_kubectl_and_the_python_client_get_the_same(runner, tmp_path):
    proxied, direct, _ = answers(runner, tmp_path, words=["clients"])
    assert proxied == direct
    assert proxied["events"] == [["MODIFIED", "a"], ["DELETED", "a"], ["DELETED", "b"]]
    assert "NotFound" in proxied["get configmap none"][1]


@pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs the embedded node")
def test_logs_exec_and_port_forward(runner, tmp_path):
    pod = {"containers": [{"name": "echo", "image": "{registry}/echo:1"}]}
    proxied, direct, history = answers(
        runner,
        tmp_path,
        words=["streams"],
        versions={"sound": {"go": ["./echo"]}},
        cluster={"node": True},
        images={"echo:1": {"programs": ["echo"]}},
        setup=[
            {
                "apply": {
                    "apiVersion": "v1",
                    "kind": "Pod",
                    "metadata": {"name": "echo"},
                    "spec": pod,
                }
            },
            {"wait": "pods/echo", "for": "condition=Ready"},
        ],
    )
    assert proxied == direct
    assert proxied["logs"] == "listening\n"
    assert {
        proxied[f"{what} {how}"] for what in ("exec", "forward") for how in ("true", "false")
    } == {"intact"}
    upgraded = {ask.subresource for ask, reply in support.exchanges(history) if reply.status == 101}
    assert upgraded == {"exec", "portforward"}
