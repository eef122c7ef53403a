"""A download that stalls is ended, and says where."""

import socket
import sys

import pytest

from reconverge.base import command, downloads
from reconverge.base.downloads import StalledError
from reconverge.programs import go, kubernetes

pytestmark = pytest.mark.programs


@pytest.fixture
def silent(tmp_path, monkeypatch):
    """The address of a socket that takes connections and never answers."""
    monkeypatch.setenv("RECONVERGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(downloads, "PATIENCE", 1.5)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


def test_a_silent_proxy_is_named_without_its_password(silent, monkeypatch):
    for name in ("HTTPS_PROXY", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:FAKE-password@{silent}")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(StalledError, match=f"Kubernetes.*through the proxy {silent}") as raised:
        kubernetes.install(kubernetes.LAST_PACKAGED)
    assert "FAKE" not in str(raised.value)


def test_a_silent_host_is_named_and_is_waited_for_only_once(silent, monkeypatch):
    monkeypatch.setenv("GOPROXY", f"http://{silent}")
    with pytest.raises(StalledError, match=f"from {silent}"):
        go.build("absent", ["example.test/absent@v1.0.0"])
    monkeypatch.setattr(go, "run", lambda *_, **__: pytest.fail("it was asked again"))
    with pytest.raises(StalledError, match=f"from {silent}"):
        go.build("absent", ["example.test/absent@v1.0.0"])


@pytest.mark.parametrize(
    "work",
    [
        "c = socket.create_connection(sys.argv[1].split(':'))\n"
        "for _ in range(30): open('/dev/null', 'wb', 0).write(bytes(50000)); time.sleep(0.1)",
        "time.sleep(2.5)",
    ],
    ids=["a slow download", "a wait with no connection"],
)
@pytest.mark.skipif(sys.platform != "linux", reason="counts the bytes that a process writes")
def test_what_is_only_slow_goes_on(silent, work):
    argv = [sys.executable, "-c", f"import socket, sys, time\n{work}\nprint('done')", silent]
    assert command.output(argv, RuntimeError, downloads_from=lambda: silent) == b"done\n"
