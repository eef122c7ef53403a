import fcntl
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from reconverge.sandbox import leftovers
from reconverge.sandbox.sandbox import Sandbox

import support

# `clean` sweeps up after every run of this user, so no two tests may call it at once.
calls_clean = pytest.mark.xdist_group("clean")


@calls_clean
def test_clean_removes_a_sandbox_whose_keeper_was_killed_and_no_live_one(tmp_path):
    dead, live = (Sandbox(print, node=support.CAN_RUN_A_NODE, logs=tmp_path) for _ in range(2))
    try:
        process = dead.spawn("idle", [sys.executable, "-c", "import signal; signal.pause()"])
        dead._keeper.kill()
        dead._requests.close()
        process.ended.wait()
        # A dying process closes its pipes and gives up its locks in no set order.
        handle = os.open(dead.folder, os.O_RDONLY)
        fcntl.flock(handle, fcntl.LOCK_SH)
        os.close(handle)
        assert dead.folder in set(leftovers.find())
        assert support.command("clean", cwd=tmp_path).returncode == 0
        assert (dead.folder.exists(), live.folder.exists()) == (False, True)
        assert not list(Path("/sys/fs/cgroup").glob(f"**/{dead.folder.name}"))
    finally:
        dead.close()
        live.close()


def test_several_who_clean_at_once_do_not_trip_each_other(tmp_path):
    folder = tmp_path / "sandbox"
    folder.mkdir()
    (folder / "sandbox.json").write_text("{}")
    for number in range(500):
        (folder / str(number)).touch()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(leftovers.remove, [folder] * 8))
    assert not folder.exists()


@calls_clean
@pytest.mark.parametrize("shared", [False, True])
def test_clean_removes_the_cache_only_if_it_is_idle_and_all_ours(tmp_path, monkeypatch, shared):
    monkeypatch.setenv("RECONVERGE_CACHE", str(tmp_path / "cache"))
    if shared:
        (tmp_path / "cache/go/src").mkdir(parents=True)
    use = "from reconverge.programs import cache; cache.entry('thing', [], print); input()"
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-uc", use], stdin=pipe, stdout=pipe) as run:
        run.stdout.readline()
        refused = support.command("clean", "--cache", cwd=tmp_path)
        run.communicate(b"\n")
    assert ("held other things" if shared else "a run is using the cache") in refused.stderr
    assert support.command("clean", "--cache", cwd=tmp_path).returncode == 2 * shared
    assert [(tmp_path / path).exists() for path in ("cache", "cache/go/src")] == [shared] * 2
