"""Both kinds of install work from an empty folder, and leave other pytest runs alone."""

import subprocess
import sys

import pytest

from reconverge.base import bundled


def run(*argv, cwd):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_install_runs_check_and_the_smoke_suite(tmp_path, kind):
    what, programs, empty = f"git+{bundled.ROOT.as_uri()}", tmp_path / "env/bin", tmp_path / "empty"
    empty.mkdir()
    if kind == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", bundled.ROOT, cwd=tmp_path)
        (what,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    run(programs / "pip", "install", what, cwd=tmp_path)

    checked = run(programs / "reconverge", "check", "cert-manager", "--fault=lost-reply", cwd=empty)
    assert "1 passed" in checked
    assert "4 known-bug" in run(programs / "reconverge", "suite", "-msmoke", "-nauto", cwd=empty)
    run(programs / "reconverge", "report", "reports/latest", cwd=empty)

    unrelated = "import sys\ndef test(): assert not any('reconverge' in m for m in sys.modules)"
    (tmp_path / "test_unrelated.py").write_text(unrelated)
    run(programs / "pytest", "test_unrelated.py", cwd=tmp_path)
