"""A target that talks to its pods: on the simulated node, and on a real one under faults."""

import pytest
import yaml

from reconverge.history import records as r

import support

pytestmark = support.NEEDS_NAMESPACES
NEEDS_A_NODE = pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs a real node")

# It asks its pod until that answers, and then says so.
OPERATOR = """
kubectl get pods --watch >/dev/null &
until kubectl get service db && {ask}; do sleep 0.5; done
until kubectl create configmap answered; do sleep 0.5; done
wait
"""
BY_EXEC = "kubectl exec db -- sh -c 'echo $(id -un) $(id -u) $PWD >note; cat note' | grep 26./work"
BY_NAME = "timeout 1 bash -c 'exec 3<>/dev/tcp/db/6379; echo ping >&3; read -u 3'"
STEPS = yaml.safe_load("""
    - apply:
        apiVersion: v1
        kind: Pod
        metadata: {name: db, labels: {app: db}}
        spec: {containers: [{name: db, image: "redis:7", args: [--protected-mode, "no"]}]}
    - {wait: pods/db, for: condition=Ready, timeout: 60s}
    - apply: {apiVersion: v1, kind: Service, metadata: {name: db},
              spec: {selector: {app: db}, ports: [{port: 6379}]}}
    - {wait: configmaps/answered, for: create, timeout: 10s}
""")
REDIS = {"conda": "redis-server", "command": ["redis-server"], "user": 26, "workdir": "/work"}
STAND_IN = {"images": {"docker.io/library/redis": REDIS}}
QUICK = [{"name": "no-duplicates", "watch_for": "300ms", "reason": "It has no timers."}]


def target(folder, ask, *, node="simulated", contracts=(), **keys):
    spec = {
        "name": "asker",
        "cluster": {"node": node},
        "run": {"command": ["bash", "-c", OPERATOR.format(ask=ask)]},
        "workloads": {"main": STEPS},
        "contracts": [*QUICK, *contracts],
    }
    (folder / "target.yaml").write_text(yaml.safe_dump(spec | keys))
    return folder


def shrugging(ask):
    """It goes on without an answer, so that nothing but `pods-answer` can keep it from a pass."""
    return f"sleep 0.5 && {{ {ask} || true; }}"


@pytest.mark.parametrize(
    ("ask", "said"),
    [
        (BY_NAME, "it dials pods/db:6379"),
        pytest.param(BY_EXEC, "it uses `exec` on pods/db", marks=pytest.mark.slow),
    ],
    ids=["dial", "exec"],
)
def test_a_pass_on_pods_that_cannot_answer_is_withheld(runner, tmp_path, ask, said):
    result = runner.run(support.case(target(tmp_path, shrugging(ask))))
    assert (result.verdict, said in result.message) == ("inconclusive", True), result.message


@pytest.mark.slow
def test_the_user_may_accept_that(runner, tmp_path):
    drop = {"name": "pods-answer", "drop": True, "reason": "It only logs the answer."}
    folder = target(tmp_path, shrugging(BY_NAME), contracts=[drop], **STAND_IN)
    result = runner.run(support.case(folder))
    assert (result.verdict, result.cluster) == ("passed", r.SIMULATED), result.message


@NEEDS_A_NODE
@pytest.mark.slow
def test_with_its_images_it_moves_to_a_real_node(runner, tmp_path):
    result = runner.run(support.case(target(tmp_path, BY_NAME, **STAND_IN)))
    assert (result.verdict, result.cluster) == ("passed", "embedded"), result.message
    calls = support.saved(runner, result).of(r.ServiceCall)
    assert {call.describe() for call in calls} == {"data to pods/db:6379"}


@pytest.fixture(scope="module")
def by_exec(tmp_path_factory):
    return target(tmp_path_factory.mktemp("exec"), BY_EXEC, node=True, **STAND_IN)


@NEEDS_A_NODE
@pytest.mark.slow
@pytest.mark.parametrize(
    ("plan", "first"), [("service-error", 503), ("service-lost-reply", 0), ("service-outage", 500)]
)
def test_an_exec_takes_the_faults_of_a_service(runner, by_exec, plan, first):
    result = runner.run(support.case(by_exec, plan))
    assert result.verdict == "passed", result.message
    history = support.saved(runner, result)
    statuses = {reply.id: reply.status for reply in history.of(r.Reply)}
    calls = [(call.describe(), statuses[call.id]) for call in history.of(r.ServiceCall)]
    assert (calls[0], calls[-1]) == (("EXEC pods/db", first), ("EXEC pods/db", 200))
