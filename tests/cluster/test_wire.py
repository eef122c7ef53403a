"""What the proxy records, with real clients that speak protobuf and JSON."""

from reconverge.history import records as r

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


def test_a_protobuf_body_reads_as_the_json_that_the_server_stores(runner, tmp_path):
    manager = [
        "kube-controller-manager",
        "--kubeconfig={kubeconfig}",
        "--controllers=deployment",
        "--leader-elect=false",
        "--secure-port=0",
    ]
    target = support.widgets(
        tmp_path,
        cluster={"without": ["deployment"]},
        run={"command": manager},
        workloads={"roll": [{"apply": DEPLOYMENT}, {"wait": "replicasets", "for": "create"}]},
    )
    result = runner.run(support.case(target, "write-conflict"))
    assert result.verdict == "passed", result.message
    history = support.saved(runner, result)
    sent = next(w.body for w in history.writes(after=0.0) if w.resource == "replicasets")
    stored = next(c.object for c in history.of(r.Change) if c.resource == "replicasets.apps")
    assert sent["spec"] == stored["spec"]
    assert sent["metadata"]["ownerReferences"] == stored["metadata"]["ownerReferences"]
    assert any(delivery.name == "web" for delivery in history.of(r.Delivery))
