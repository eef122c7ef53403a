"""An injected error is the one that a real server sends, and client-go treats it so."""

import asyncio
import contextlib
import http.client
import itertools
import json
import ssl
from collections import Counter
from types import SimpleNamespace

import pytest

from reconverge.clusters.cluster import Needs
from reconverge.clusters.embedded import Embedded
from reconverge.faults.plan import read_fault
from reconverge.faults.registry import refusal
from reconverge.history import records as r
from reconverge.images import oci
from reconverge.kube import manifests
from reconverge.kube.resources import CRDS
from reconverge.proxies.api_wire import expired, parse_request
from reconverge.trial.environment.shared_objects import SharedObjects

import support

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("real-errors")]
HERE = "/api/v1/namespaces/default"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with contextlib.closing(Embedded(Needs())) as running:
        running.start(tmp_path_factory.mktemp("logs"))
        yield running


def send(cluster, method, path, body=None, **headers):
    config = json.loads((cluster.sandbox.folder / "outside.kubeconfig").read_text())
    link = http.client.HTTPSConnection(
        config["clusters"][0]["cluster"]["server"].removeprefix("https://"),
        timeout=60,
        context=ssl.create_default_context(cafile=cluster.sandbox.folder / "ca.crt"),
    )
    usual = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
    usual |= {"Content-Type": "application/json"}
    link.request(method, path, body and json.dumps(body), usual | headers)
    return link


def seen(status, headers, body):
    kind, wait = (dict(headers).get(name) for name in ("Content-Type", "Retry-After"))
    said = json.loads(body) if kind == "application/json" else body
    return {"status": status, "kind": kind, "has to wait": bool(wait), "said": said}


def real(cluster, *words, **headers):
    with contextlib.closing(send(cluster, *words, **headers)) as link:
        reply = link.getresponse()
        return seen(reply.status, reply.getheaders(), reply.read())


def injected(kind, **keys):
    call = SimpleNamespace(request=r.Request(id=1, verb="create", namespace="default"))
    claim = SimpleNamespace(hit=lambda: None)
    answer = asyncio.run(read_fault(kind, keys).intercept(call, claim))
    return seen(answer.status, answer.headers, answer.body)


def test_a_500_is_an_error_of_etcds(cluster):
    big = {"metadata": {"name": "big"}, "revision": 1, "data": {"text": "x" * 1_700_000}}
    theirs = real(cluster, "POST", "/apis/apps/v1/namespaces/default/controllerrevisions", big)
    ours = injected("error", status=500)
    assert [answer["said"].pop("message").split()[0] for answer in (ours, theirs)] == [
        "etcdserver:"
    ] * 2
    assert ours == theirs


def test_a_401_is_that_of_a_bad_token(cluster):
    assert injected("error", status=401) == real(cluster, "GET", HERE, Authorization="Bearer old")


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", f"{HERE}/configmaps"),
        ("PUT", "/apis/apps/v1/namespaces/default/deployments/a/status"),
        ("GET", "/api/v1/nodes"),
        ("GET", "/metrics"),
    ],
)
def test_a_403_is_that_of_rbac(cluster, method, path):
    call = SimpleNamespace(request=parse_request(1, method, path, {}), user="nobody")
    answer = asyncio.run(
        read_fault("error", {"status": 403}).intercept(call, SimpleNamespace(hit=int))
    )
    ours = seen(answer.status, answer.headers, answer.body)
    theirs = real(cluster, method, path, **{"Impersonate-User": "nobody"})
    theirs["said"] = {
        key: value for key, value in theirs["said"].items() if value or key == "metadata"
    }
    assert ours == theirs


def test_a_504_is_a_time_out(cluster):
    # Now and then the handler notices ahead of the filter, and says it in other words.
    answers = (real(cluster, "GET", f"{HERE}/configmaps?timeout=1ns") for _ in range(99))
    assert injected("error", status=504) in answers


def test_a_plain_429_is_that_of_priority_and_fairness(cluster):
    flow = "/apis/flowcontrol.apiserver.k8s.io/v1"
    none = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0}
    level = {"type": "Limited", "limited": none | {"limitResponse": {"type": "Reject"}}}
    rule = {
        "subjects": [{"kind": "User", "user": {"name": "greedy"}}],
        "resourceRules": [
            {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "clusterScope": True}
        ],
    }
    schema = {"priorityLevelConfiguration": {"name": "none"}, "rules": [rule]}
    for plural, spec in (("prioritylevelconfigurations", level), ("flowschemas", schema)):
        cluster.client.call(
            "POST", f"{flow}/{plural}", {"metadata": {"name": "none"}, "spec": spec}
        )
    key = "flowschemas.flowcontrol.apiserver.k8s.io"
    cluster.observer.wait(lambda: (cluster.observer.get(key, "none") or {}).get("status"), key)
    path, who = "/apis/authentication.k8s.io/v1/selfsubjectreviews", {"Impersonate-User": "greedy"}
    with contextlib.ExitStack() as held:

        def answers():
            # A request whose body never comes keeps its seat.
            for _ in range(99):
                held.callback(send(cluster, "POST", path, **who, **{"Content-Length": "9"}).close)
                yield real(cluster, "GET", "/api/v1/nodes", **who)

        theirs = next(answer for answer in answers() if answer["status"] == 429)
    assert injected("error", status=429, plain=True) == theirs


def test_a_quotas_conflict(cluster):
    ours = injected("quota-conflict")
    quota = {"metadata": {"name": ours["said"]["details"]["name"]}}
    cluster.client.call("POST", f"{HERE}/resourcequotas", quota)
    quota["metadata"]["resourceVersion"] = "1"
    assert ours == real(cluster, "PUT", f"{HERE}/resourcequotas/{quota['metadata']['name']}", quota)


def test_an_expired_watch(cluster):
    # A new resource's cache begins long after version 1.
    SharedObjects(cluster).put([(CRDS, *manifests.read(support.WIDGETS / "crd.yaml"))])
    path = "/apis/example.test/v1/widgets?watch=1&resourceVersion=1&timeoutSeconds=5"
    answers = (real(cluster, "GET", path) for _ in itertools.count())
    theirs = next(answer["said"] for answer in answers if answer["status"] != 429)
    missed = {"object": {"metadata": {"resourceVersion": "2"}}}
    ours = json.loads(expired(json.dumps(missed).encode()))
    for event in (ours, theirs):
        event["object"]["message"] = event["object"]["message"].partition("(")[0]
    assert ours == theirs


@pytest.mark.parametrize(
    ("endpoint", "path"),
    [
        ("token", "absent/tags/list"),
        ("manifest", "known/manifests/absent"),
        ("blob", f"known/blobs/{oci.digest(b'')}"),
    ],
)
def test_a_registrys_404(cluster, endpoint, path):
    cluster.registry.ensure("known:1", support.widgets_image)
    link = http.client.HTTPConnection("127.0.0.1", cluster.sandbox.forward(cluster.registry.port))
    with contextlib.closing(link):
        link.request("GET", f"/v2/{path}")
        reply = link.getresponse()
        theirs = seen(reply.status, reply.getheaders(), reply.read())
    theirs["said"]["errors"][0].pop("detail", None)
    ours = refusal(404, endpoint)
    assert seen(ours.status, ours.headers, ours.body) == theirs


def test_client_go_sends_a_write_again_only_if_it_is_told_when_to(runner, tmp_path):
    errors = {
        "throttled": {"status": 429},
        "plain": {"status": 429, "plain": True},
        "told": {"status": 503, "retry_after": 1},
        **{f"error-{status}": {"status": status} for status in (500, 503, 504)},
    }
    script = f"for n in {' '.join(errors)} last; do kubectl create cm $n; done; exec sleep 600"
    done = [{"wait": "configmaps/last", "for": "create"}]
    dropped = [{"name": "same-end-state", "drop": True, "reason": "Some writes are refused."}]
    run = {"command": ["sh", "-c", script], "ready": done}
    support.widgets(tmp_path, run=run, workloads={"look": done}, more_contracts=dropped)
    once = {"inject": "error", "start": "startup", "end": {"count": 1}}
    faults = (once | keys | {"match": {"name": name}} for name, keys in errors.items())
    result = runner.run(support.case(tmp_path, support.plan(*faults)))
    assert result.verdict == "passed", result.message
    sent = Counter(write.name for write in support.saved(runner, result).writes(after=0.0))
    assert {name for name, times in sent.items() if times == 2} == {"throttled", "plain", "told"}
    log = (runner.folder / result.folder / "widgets.log").read_text()
    assert "the server is currently unable to handle the request" in log
