"""Where a release comes from. A server on loopback stands in for Kubernetes' own."""

import functools
import hashlib
import http.server
import io
import os
import sys
import tarfile
import threading

import pytest

from reconverge.base import machine, settings
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.programs import conda, kubernetes, official
from reconverge.programs.kubernetes import LAST_PACKAGED, NEWEST

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the binaries are for Linux")

PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler"]
PROGRAMS += ["kubectl", "kubelet"]


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder that the mirror serves. The cache is empty, and a build is only noted."""
    folder = tmp_path / "site"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    # The tests set these too, so each is put back afterwards.
    for name in (kubernetes._DEFAULT, settings.KUBERNETES, settings.OFFLINE):
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    monkeypatch.setenv("RECONVERGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(kubernetes, "build", lambda release, commands, why: (release, why))
    monkeypatch.setattr(conda, "is_locked", lambda _: True)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv(settings.MIRROR, f"http://127.0.0.1:{server.server_port}/")
        yield folder
        server.shutdown()


def publish(site, release, programs=PROGRAMS):
    """With its digest beside it, which is returned."""
    path = site / f"v{release}/kubernetes-server-linux-{machine.architecture()}.tar.gz"
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        for name in (*programs, "kube-apiserver.tar", "../../../../escaped"):
            member = tarfile.TarInfo(f"kubernetes/server/bin/{name}")
            member.size = len(name)
            archive.addfile(member, io.BytesIO(name.encode()))
    digest = hashlib.sha512(path.read_bytes()).hexdigest()
    path.with_name(f"{path.name}.sha512").write_text(digest + "\n")
    return digest


def pin(monkeypatch, digest):
    monkeypatch.setitem(official.DIGESTS, (NEWEST, machine.architecture()), digest)


def test_the_newest_release_is_downloaded_and_is_the_default(site, monkeypatch):
    pin(monkeypatch, publish(site, NEWEST))
    assert (kubernetes.default(), kubernetes.notice_of_default()) == (NEWEST, None)
    folder = kubernetes.install(NEWEST.rpartition(".")[0])
    assert sorted(path.name for path in folder.iterdir()) == PROGRAMS
    assert kubernetes.kubelet(NEWEST).read_text() == "kubelet"
    assert os.access(kubernetes.kube_proxy(NEWEST), os.X_OK)
    assert not list(site.parent.rglob("escaped"))

    os.environ[settings.OFFLINE] = "1"
    del os.environ[kubernetes._DEFAULT]
    assert kubernetes.install(kubernetes.default()) == folder


def test_an_archive_that_differs_from_its_pin_is_refused_whatever_the_mirror_says(site):
    publish(site, NEWEST)
    with pytest.raises(HarnessError, match="another digest"):
        kubernetes.install(NEWEST)
    assert not list(site.parent.glob("cache/programs/*/*"))


def test_a_release_with_no_pin_is_checked_against_its_published_digest(site):
    publish(site, "1.37.1")
    assert (kubernetes.install("1.37.1") / "kubectl").exists()
    publish(site, "1.36.1")
    archive = next(site.glob("v1.36.1/*.gz"))
    archive.write_bytes(archive.read_bytes()[:-9])
    with pytest.raises(HarnessError, match="another digest"):
        kubernetes.install("1.36.1")


def test_an_archive_that_lacks_a_program_is_refused(site, monkeypatch):
    pin(monkeypatch, publish(site, NEWEST, PROGRAMS[:-1]))
    with pytest.raises(HarnessError, match="lacks kubernetes/server/bin/kubelet"):
        kubernetes.install(NEWEST)


def test_without_the_binaries_only_a_release_that_is_asked_for_is_built(site):
    assert kubernetes.default() == LAST_PACKAGED
    assert "past its end of life" in kubernetes.notice_of_default()
    release, why = kubernetes.install("1.36")
    assert (release, "answers 404" in why) == ("1.36.7", True)
    os.environ[settings.KUBERNETES] = "v1.36"
    assert (kubernetes.default(), kubernetes.notice_of_default()) == ("1.36", None)


def test_the_default_stays_for_the_whole_run(site, monkeypatch):
    first = kubernetes.default()
    pin(monkeypatch, publish(site, NEWEST))
    kubernetes.install(NEWEST)
    assert kubernetes.default() == first == LAST_PACKAGED


def test_a_machine_that_must_build_anyway_builds_the_newest(site, monkeypatch):
    monkeypatch.setattr(conda, "is_locked", lambda _: False)
    assert kubernetes.default() == NEWEST


def test_no_pull_asks_no_other_machine(site, monkeypatch):
    del os.environ[settings.MIRROR]
    monkeypatch.setattr("urllib.request.urlopen", lambda *_, **__: pytest.fail("it asked"))
    assert official.why_not(NEWEST).startswith("--no-pull forbids")


@pytest.mark.parametrize("url", ["mirror.test", "https://me:FAKE@mirror.test"])
def test_a_bad_mirror_is_named_and_not_shown(site, url):
    os.environ[settings.MIRROR] = url
    with pytest.raises(BadInputError, match=settings.MIRROR) as raised:
        kubernetes.default()
    assert "FAKE" not in str(raised.value)


def test_each_supported_release_has_pins():
    wanted = {kubernetes.whole(minor) for minor in ("1.35", "1.36", "1.37")}
    assert set(official.DIGESTS) == {(r, a) for r in wanted for a in ("amd64", "arm64")}
