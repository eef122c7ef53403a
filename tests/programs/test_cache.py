"""The cache: shared between processes, and sound after a failure."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from reconverge import cli
from reconverge.base.errors import HarnessError
from reconverge.programs import cache, cache_size, go, seal

pytestmark = pytest.mark.programs


@pytest.fixture
def _empty(tmp_path, monkeypatch):
    monkeypatch.setenv("RECONVERGE_CACHE", str(tmp_path / "cache"))


@pytest.mark.usefixtures("_empty")
def test_many_askers_share_one_making():
    made = []

    def make(job):
        made.append(job.run([sys.executable, "-c", "print('made')"]))

    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: cache.entry("thing", ["1"], make), range(4)))
    assert (len(folders), made) == (1, ["made\n"])


@pytest.mark.usefixtures("_empty")
def test_an_interrupted_entry_is_made_again():
    def interrupted(job):
        (job.folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.entry("thing", [], interrupted)
    folder = cache.entry("thing", [], lambda job: (job.folder / "whole").touch())
    assert [path.name for path in folder.glob("[a-z]*")] == ["whole"]


def test_a_failed_build_shows_the_compilers_words(tmp_path):
    (tmp_path / "go.mod").write_text("module broken\n\ngo 1.26\n")
    (tmp_path / "main.go").write_text("package main\n\nfunc main() { absent() }\n")
    with pytest.raises(HarnessError, match=r"(?s)could not get broken: .*undefined: absent"):
        go.build("broken", module=tmp_path)


def test_a_failed_download_shows_gos_words(monkeypatch):
    monkeypatch.setenv("GOPROXY", "off")
    with pytest.raises(HarnessError, match=r"(?s)could not get absent: .*GOPROXY=off"):
        go.build("absent", ["example.test/absent@v1.0.0"])


@pytest.mark.usefixtures("_empty")
def test_a_disk_that_is_too_small_is_named_before_the_work_begins():
    with pytest.raises(HarnessError, match=r"could not get huge: it takes about 1048576.0 GB"):
        cache.entry("huge", [], lambda _: pytest.fail("it began"), room=2**50)


@pytest.mark.usefixtures("_empty")
def test_shrinking_keeps_the_programs_and_the_newest_compiled_packages():
    program = cache.entry("thing", [], lambda job: (job.folder / "thing").write_bytes(b"1" * 10**5))
    (compiled := cache.root() / "go/build").mkdir(parents=True)
    for age, name in enumerate(("old", "new")):
        (compiled / name).write_bytes(b"1" * 10**5)
        os.utime(compiled / name, (age, age))
    assert cache_size.shrink(to=270_000) >= 10**5
    assert [path.name for path in compiled.iterdir()] == ["new"]
    cache_size.shrink()
    assert ([*compiled.iterdir()], (program / "thing").exists()) == ([], True)


@pytest.mark.usefixtures("_empty")
def test_shrinking_removes_large_sources_that_hold_no_manifest():
    cache.entry("thing", [], lambda _: None)
    modules = cache.root() / "go/modules/example.test"
    for name, size, text in (
        ("sdk", 3e7, "ci: {}"),
        ("operator", 3e7, "apiVersion: v1"),
        ("small", 9, ""),
    ):
        (folder := modules / f"{name}@v1.0.0").mkdir(parents=True)
        (folder / "main.go").write_bytes(b"1" * int(size))
        (folder / "some.yaml").write_text(text)
    assert cache_size.shrink() >= 3e7
    assert sorted(path.name for path in modules.iterdir()) == ["operator@v1.0.0", "small@v1.0.0"]


def a_program(job):
    (job.folder / "bin").mkdir()
    (job.folder / "bin/thing").write_text("whole")
    (job.folder / "bin/thing").chmod(0o755)


def overwritten(path):
    path.write_text("WHOLE")
    os.utime(path, (1, 1))


DAMAGE = {
    "cut short": lambda path: path.write_text("wh"),
    "removed": lambda path: path.unlink(),
    "overwritten": overwritten,
    "not executable": lambda path: path.chmod(0o644),
    "its list is garbled": lambda path: (path.parents[1] / ".complete").write_text("[1"),
}


@pytest.mark.usefixtures("_empty")
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_named_and_made_again(damage, monkeypatch, capsys):
    folder = cache.entry("thing", [], a_program)
    DAMAGE[damage](folder / "bin/thing")
    cli.main(["doctor"])
    assert f"{folder} is damaged" in capsys.readouterr().out
    with monkeypatch.context() as offline:
        offline.setenv("RECONVERGE_OFFLINE", "1")
        with pytest.raises(HarnessError, match=f"{folder} is damaged.*without --offline"):
            cache.entry("thing", [], a_program)
    assert (cache.entry("thing", [], a_program) / "bin/thing").read_text() == "whole"
    assert list(cache.damaged()) == []


@pytest.mark.usefixtures("_empty")
def test_an_entry_whose_times_were_lost_in_a_copy_is_kept():
    os.utime(cache.entry("thing", [], a_program) / "bin/thing", (1, 1))
    assert cache.entry("thing", [], lambda _: pytest.fail("it was made again")).exists()


def test_a_pipe_or_a_device_in_an_entry_is_not_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    seal.write(tmp_path)
    assert seal.damage_in(tmp_path, thoroughly=True) == ""
    assert "pipe" not in (tmp_path / seal.FILE).read_text()
