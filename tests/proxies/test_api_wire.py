"""What the proxy records, with real clients that speak protobuf and JSON."""

from reconverge.history import records as r
from reconverge.proxies import api_wire

import support

DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "web"},
    "spec": {
        "selector": {"matchLabels": {"app": "web"}},
        "template": {
            "metadata": {"labels": {"app": "web"}},
            "spec": {
                "containers": [
                    {
                        "name": "web",
                        "image": "web:1",
                        "resources": {"limits": {"memory": "64Mi"}},
                        "readinessProbe": {"httpGet": {"port": "http"}},
                        "livenessProbe": {"tcpSocket": {"port": 80}},
                    }
                ],
                "volumes": [{"name": "v", "emptyDir": {}}],
            },
        },
    },
}


def deployment_controller(folder):
    manager = [
        "kube-controller-manager",
        "--kubeconfig={kubeconfig}",
        "--controllers=deployment",
        "--leader-elect=false",
        "--secure-port=0",
        "--feature-gates=WatchListClient=false",
    ]
    return support.widgets(
        folder,
        recreates=[],
        contracts=[],
        cluster={"without": ["deployment"]},
        run={"command": manager},
        workloads={"roll": [{"apply": DEPLOYMENT}, {"wait": "replicasets", "for": "create"}]},
    )


def test_a_protobuf_body_reads_as_the_json_that_the_server_stores(runner, tmp_path):
    result = runner.run(support.case(deployment_controller(tmp_path), "write-conflict"))
    assert result.verdict == "passed", result.message
    history = support.saved(runner, result)
    sent = next(w.body for w in history.writes(after=0.0) if w.resource == "replicasets")
    stored = next(c.object for c in history.of(r.Change) if c.resource == "replicasets.apps")
    assert sent["spec"] == stored["spec"]
    assert sent["metadata"]["ownerReferences"] == stored["metadata"]["ownerReferences"]
    assert any(delivery.name == "web" for delivery in history.of(r.Delivery))


def test_client_go_takes_an_expired_protobuf_watch_for_a_real_one(runner, tmp_path):
    result = runner.run(support.case(deployment_controller(tmp_path), "watch-expired"))
    assert result.verdict == "passed", result.message
    history = support.saved(runner, result)
    expired = history.of(r.Hit)[0].t
    assert any(ask.verb == "list" and ask.t > expired for ask in history.of(r.Request))
    assert "unable to decode" not in (runner.folder / result.folder / "widgets.log").read_text()


def test_only_the_targets_own_lines_are_kept_of_a_stack():
    libraries = [
        "vendor/k8s.io/client-go/rest/request.go:9",
        ".venv/lib/python3.12/site-packages/kubernetes/client/rest.py:9",
        "pkg/client/clientset/versioned/typed/batch/v1alpha1/job.go:9",
        "nonsense",
    ]
    header = " ".join([*libraries, "pkg%2Ftyped%2Fmy%20caf%C3%A9.go:12", "main.go:3"])
    assert api_wire.sites_in(header) == ("pkg/typed/my café.go:12", "main.go:3")
