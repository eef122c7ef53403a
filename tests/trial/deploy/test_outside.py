"""Outside services over each protocol, and from each source. Verdicts are in tests/verdicts."""

import http.server
import sys
import threading

import pytest

from reconverge.history import records as r
from reconverge.kube.certificates import Authority
from reconverge.trial.deploy.service_state import items_of

import support

SERVER = """
import http.server, ssl, sys
address = "127.0.0.1", int(sys.argv[1])
server = http.server.HTTPServer(address, http.server.SimpleHTTPRequestHandler)
if sys.argv[2] == "https":
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.crt", "own.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.serve_forever()
"""
# It fetches a file until that works, and only then becomes the controller.
CLIENT = """
import os, sys, urllib.request
token = "hunter2" * 2
login = {"Authorization": "Bearer " + token}
asked = urllib.request.Request(f"{sys.argv[1]}/crd.yaml?token={token}", headers=login)
while True:
    try:
        urllib.request.urlopen(asked, timeout=1).read()
        break
    except OSError as error:
        print("with", token, error, flush=True)
os.execvp("widgets", ["widgets"])
"""


def calling(folder, protocol, **service):
    scheme = "https" if protocol == "https" else "http"
    service = service or {"command": [sys.executable, "server.py", "{port}", scheme]}
    run = {"command": [sys.executable, "client.py", f"{scheme}://{{service:files}}"]}
    support.widgets(folder, services={"files": service | {"protocol": protocol}}, run=run)
    (folder / "server.py").write_text(SERVER)
    (folder / "client.py").write_text(CLIENT)
    Authority().issue(folder / "own", "elsewhere.test")
    return folder


def passed(runner, folder, fault):
    result = runner.run(support.case(folder, fault | {"start": "startup"}))
    assert (result.verdict, bool(result.hits)) == ("passed", True), result.message
    return result, (runner.folder / result.folder / "widgets.log").read_text()


@pytest.mark.parametrize("protocol", ["http", "https"])
def test_an_exact_fault_and_no_credential_is_saved(runner, tmp_path, protocol):
    fault = {
        "inject": "service-error",
        "status": 503,
        "match": {"path": "/crd.*"},
        "end": {"count": 2},
    }
    result, log = passed(runner, calling(tmp_path, protocol), fault)
    assert log.count("HTTP Error 503") == 2
    calls = support.saved(runner, result).of(r.ServiceCall)
    assert [call.describe() for call in calls] == ["GET files/crd.yaml"] * 3
    saved = (
        path
        for path in (runner.folder / result.folder).iterdir()
        if path.name != "service-files.log"
    )
    assert not [path.name for path in saved if "hunter2" in path.read_text()]


@pytest.fixture(scope="module")
def over_tcp(tmp_path_factory):
    return calling(tmp_path_factory.mktemp("tcp"), "tcp")


@pytest.mark.parametrize("inject", ["outage", "reset", "timeout"])
def test_faults_on_the_link(runner, over_tcp, inject):
    _, log = passed(
        runner, over_tcp, {"inject": inject, "service": "files", "end": support.A_MOMENT}
    )
    assert "with redacted:" in log


def test_one_that_runs_already(runner, tmp_path):
    calling(tmp_path, "http")
    handler = lambda *given: http.server.SimpleHTTPRequestHandler(*given, directory=tmp_path)  # noqa: E731
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        calling(tmp_path, "http", address=f"127.0.0.1:{server.server_port}")
        _, log = passed(runner, tmp_path, {"inject": "service-lost-reply", "end": {"count": 1}})
        server.shutdown()
    assert log.count("with redacted:") == 1


def test_a_state_command_that_fails_is_never_a_pass(runner, tmp_path):
    service = {
        "command": [sys.executable, "server.py", "{port}", "http"],
        "state": ["sh", "-c", "echo oops >&2; exit 4"],
    }
    result = runner.run(support.case(calling(tmp_path, "http", **service)))
    assert (result.verdict, "oops" in result.message) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ('{"a": 1}', [("a", 1)]),
        ('[{"id": 7}, "b", {"x": 1}]', [("7", {"id": 7}), ("b", "b"), ('{"x": 1}', {"x": 1})]),
        ("a\r\n\r\n b \n", [("a", None), ("b", None)]),
        ("12\n", [("12", None)]),
        ("null", []),
        ("", []),
    ],
)
def test_what_is_printed(text, items):
    assert list(items_of(text)) == items
