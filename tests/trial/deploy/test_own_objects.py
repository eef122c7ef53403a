"""A process has all that its pod would: a Pod object, names, fields, probes and certificates."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml

from reconverge.history import records as r

import support

pytestmark = support.NEEDS_NAMESPACES

# It starts the controller only if it finds what operators look for.
LOOKS_AROUND = r"""
set -ex
get() { kubectl get --namespace home "$1" -o "jsonpath=$2"; }
test "$(get "pod/$(hostname)" '{.metadata.name} {.metadata.uid} {.status.podIP}')" = "$NAME $U $IP"
owner='{.metadata.ownerReferences[0].name}'
test "$(get "replicaset/$(get "pod/$NAME" "$owner")" "$owner")" = widgets
test "${ABSENT-unset}:${NULL-unset}:$PRESENT" = ::widgets
grep -x 'app="widgets"' /about/labels
"$0" -c "$ASKS"
kubectl get --namespace elsewhere configmap/settings
exec widgets
"""
# As the Python client does in a pod, it writes `bearer` in lower case.
ASKS = """
import ssl, urllib.request as u
account = "/var/run/secrets/kubernetes.io/serviceaccount"
headers = {"Authorization": "bearer " + open(account + "/token").read()}
request = u.Request("https://kubernetes.default.svc/apis/example.test/v1", None, headers)
u.urlopen(request, context=ssl.create_default_context(cafile=account + "/ca.crt"))
"""
# Its health ends with the file that a step makes, in its first life only.
FALLS_ILL = """
import os, socket, subprocess, sys, time
subprocess.Popen(["widgets"])
with socket.create_server(("", 8081)):
    while not os.path.exists("ill"):
        time.sleep(0.05)
os.remove("ill")
time.sleep(600)
"""
AT_HOME = [
    {"apply": "widget.yaml", "namespace": "home"},
    {"wait": "widgets/one", "namespace": "home", "for": "condition=Ready"},
]
FIELDS = {
    "NAME": "metadata.name",
    "U": "metadata.uid",
    "IP": "status.podIP",
    "ABSENT": "metadata.annotations['olm.targetNamespaces']",
    "PRESENT": "metadata.labels['app']",
}


def installed(folder, command, container, *, volumes=(), more=(), then=(), **keys):
    """Widgets under an install that names its namespace only in one binding's subject."""
    account, _, _, deployment = yaml.safe_load_all(
        (support.WIDGETS / "deployment.yaml").read_text()
    )
    pod = deployment["spec"]["template"]["spec"]
    pod["containers"][0] |= container
    pod["volumes"] = list(volumes)
    binding = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding"}
    binding["metadata"] = {"name": "widgets"}
    binding["roleRef"] = {"kind": "ClusterRole", "name": "cluster-admin"}
    binding["subjects"] = [{"kind": "ServiceAccount", "name": "widgets", "namespace": "home"}]
    run = {"command": command, "manifests": "install.yaml"} | keys
    support.widgets(folder, run=run, workloads={"create": [*AT_HOME, *then]})
    (folder / "install.yaml").write_text(yaml.safe_dump_all([account, binding, deployment, *more]))
    return folder


def test_a_process_finds_its_pod_its_fields_and_the_api_servers_name(runner, tmp_path):
    env = [{"name": n, "valueFrom": {"fieldRef": {"fieldPath": p}}} for n, p in FIELDS.items()]
    env.append({"name": "NULL", "value": None})
    labels = {"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}}
    settings = {"apiVersion": "v1", "kind": "ConfigMap"}
    settings["metadata"] = {"name": "settings", "namespace": "elsewhere"}
    folder = installed(
        tmp_path,
        ["sh", "-c", LOOKS_AROUND, sys.executable],
        {"env": env, "volumeMounts": [{"name": "about", "mountPath": "/about"}]},
        volumes=[{"name": "about", "downwardAPI": {"items": [labels]}}],
        more=[settings],
        env={"ASKS": ASKS},
        then=[{"wait": "pods", "namespace": "home", "for": "delete"}],
    )
    result = runner.run(support.case(folder))
    assert result.verdict == "passed", result.message
    asked = [(ask.component, ask.path) for ask in support.saved(runner, result).of(r.Request)]
    assert ("widgets", "/apis/example.test/v1") in asked


@pytest.mark.parametrize(
    ("port", "restarts"),
    [(8081, 1), pytest.param(8082, 0, marks=pytest.mark.slow)],
    ids=["ill", "never on"],
)
def test_a_process_that_fails_its_liveness_probe_is_restarted(runner, tmp_path, port, restarts):
    probe = {"tcpSocket": {"port": port}, "periodSeconds": 1, "failureThreshold": 1}
    steps = [{"pause": "1.2s"}, {"run": ["touch", "ill"]}, {"pause": "2s"}]
    command = [sys.executable, "-c", FALLS_ILL]
    probes = {"livenessProbe": probe, "startupProbe": probe | {"failureThreshold": 30}}
    folder = installed(tmp_path, command, probes, then=steps)
    with runner.trial(support.case(folder)) as (output, _):
        pass
    exits = [event for event in output.history.of(r.Lifecycle) if event.event == "exited"]
    assert [event.was_unhealthy for event in exits] == [True] * restarts


def test_a_certificate_is_where_olm_mounts_it_and_a_sidecars_port_is_no_mistake(runner, tmp_path):
    files = (
        "/tmp/k8s-webhook-server/serving-certs/tls /apiserver.local.config/certificates/apiserver"
    )
    script = f'set -e; for f in {files}; do grep -q BEGIN "$f.crt" "$f.key"; done; exec widgets'
    of_a_sidecar = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "metrics"}}
    of_a_sidecar["spec"] = {
        "selector": {"app": "widgets"},
        "ports": [{"port": 1, "targetPort": "a"}],
    }
    folder = installed(
        tmp_path, ["sh", "-c", script], {}, more=[of_a_sidecar], certificate="serving"
    )
    result = runner.run(support.case(folder))
    assert result.verdict == "passed", result.message


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("keytool"), reason="needs Java")
@pytest.mark.parametrize(("name", "kind"), [("keystore.p12", "pkcs12"), ("keystore.jks", "jks")])
def test_a_certificate_is_a_keystore_where_the_pod_wants_one(runner, tmp_path, name, kind):
    reference = {"secretKeyRef": {"name": "lock", "key": "password"}}
    lock = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "lock"}}
    lock["stringData"] = {"password": "a-made-up-password"}
    listing = f'keytool -list -storetype {kind} -keystore "$FILE" -storepass "$KEYSTORE_PASSWORD"'
    env = [
        {"name": "FILE", "value": f"/certs/{name}"},
        {"name": "KEYSTORE_PASSWORD", "valueFrom": reference},
    ]
    folder = installed(
        tmp_path,
        ["sh", "-c", f"{listing} | grep PrivateKeyEntry && exec widgets"],
        {"env": env, "volumeMounts": [{"name": "certs", "mountPath": "/certs"}]},
        volumes=[{"name": "certs", "secret": {"secretName": "serving"}}],
        more=[lock],
        certificate="serving",
    )
    result = runner.run(support.case(folder))
    assert result.verdict == "passed", result.message


def test_what_a_process_makes_in_tmp_is_its_own(runner, tmp_path):
    made = Path("/tmp", f"certificates-of-{tmp_path.parent.name}")
    # The second baseline could not make the folder again, if the first had left it.
    folder = installed(tmp_path, ["sh", "-ec", f"mkdir {made}; exec widgets"], {})
    result = runner.run(support.case(folder))
    assert (result.verdict, made.exists()) == ("passed", False), result.message
