"""Both kinds of install work for a user who is not root, and leave other pytest runs alone."""

import os
import subprocess
import sys

import pytest

from reconverge.base import bundled

import support

pytestmark = pytest.mark.slow

# It has no capability, and keeps its access to the cache and to Docker's socket.
NOT_ROOT = ["unshare", "--user", "--map-user=1000", "--map-group=1000"] * support.CAN_RUN_A_NODE
WITH_DOCKER = [sys.executable, bundled.ROOT / "tests/kind_lab/lab.py"]
# Nothing listens there, so whatever is sent to it fails.
BEHIND_A_PROXY = ["env", "HTTP_PROXY=http://127.0.0.1:9", "HTTPS_PROXY=http://127.0.0.1:9"]
ONE_TRIAL = ("--workload=recreate", "--fault=watch-cut")


def run(*argv, cwd, env=None):
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(what, folder):
    run(*NOT_ROOT, sys.executable, "-m", "venv", "env", cwd=folder)
    run(*NOT_ROOT, folder / "env/bin/pip", "install", what, cwd=folder)
    (folder / "empty").mkdir()
    return [*NOT_ROOT, folder / "env/bin/reconverge"]


def test_a_wheel_runs_the_main_job_on_kind_and_docker(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", bundled.ROOT, cwd=tmp_path)
    reconverge, empty = install(*tmp_path.glob("*.whl"), tmp_path), tmp_path / "empty"
    run(support.RECONVERGE, "suite", "-msmoke", "--fetch-only", cwd=empty)
    env = os.environ | {"KIND_LAB": "docker" if support.CAN_RUN_A_NODE else "0"}
    printed = run(
        *WITH_DOCKER, *BEHIND_A_PROXY, *reconverge, "suite", "-msmoke", "-nauto", cwd=empty, env=env
    )
    assert ("4 known-bug, 8 passed" in printed, ", on kind" in printed) == (True, True), printed


def test_a_git_url_runs_check_and_report(tmp_path):
    reconverge, empty = install(f"git+{bundled.ROOT.as_uri()}", tmp_path), tmp_path / "empty"
    assert "1 passed" in run(*reconverge, "check", "rabbitmq", *ONE_TRIAL, cwd=empty)
    run(*reconverge, "report", "reports/latest", cwd=empty)

    unrelated = "import sys\ndef test(): assert not any('reconverge' in m for m in sys.modules)"
    (tmp_path / "test_unrelated.py").write_text(unrelated)
    run(tmp_path / "env/bin/pytest", "test_unrelated.py", cwd=tmp_path)


def test_uvx_runs_it_from_a_git_url(tmp_path):
    run(sys.executable, "-m", "venv", "tools", cwd=tmp_path)
    run(tmp_path / "tools/bin/pip", "install", "uv", cwd=tmp_path)
    uvx = [tmp_path / "tools/bin/uvx", "--from", f"git+{bundled.ROOT.as_uri()}", "reconverge"]
    env = os.environ | {"UV_CACHE_DIR": str(tmp_path / "uv"), "UV_PYTHON": sys.executable}
    printed = run(
        *NOT_ROOT, *uvx, "check", "lightkube", "--fault=lost-reply", cwd=tmp_path, env=env
    )
    assert "1 passed" in printed
