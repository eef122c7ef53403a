"""The README's commands, with a shorter search. `.ci/run` runs its `make test`."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from reconverge.base import bundled

import support

pytestmark = pytest.mark.slow

README = (bundled.ROOT / "README.md").read_text()
IN_A_CLONE, FOR_AN_OPERATOR = re.findall(r"^```sh\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


def shell(script, cwd, codes=(0,), **variables):
    options = {"env": os.environ | variables, "capture_output": True, "text": True}
    done = subprocess.run(["sh", "-ec", script], cwd=cwd, check=False, **options)
    assert done.returncode in codes, done.stdout + done.stderr
    return done.stdout


def test_the_demo_shows_a_bug_and_its_fix(tmp_path):
    subprocess.run(["git", "clone", "--quiet", bundled.ROOT, tmp_path], check=True)
    assert "1 known-bug, 1 passed" in shell(IN_A_CLONE.splitlines()[0], tmp_path)


def test_an_operator_goes_from_the_install_to_a_search(tmp_path):
    operator = shutil.copytree(support.WIDGETS / "controller", tmp_path / "my-operator")
    for name in ("crd.yaml", "widget.yaml", "deployment.yaml"):
        text = (support.WIDGETS / name).read_text()
        (operator / name).write_text(text.replace("{registry}", "example.test"))
    tools = tmp_path / "tools"
    subprocess.run([sys.executable, "-m", "venv", tools], check=True)
    subprocess.run([tools / "bin/pip", "install", "--quiet", "pipx"], check=True)

    # `--watch` goes on until Ctrl-C, and has tests of its own.
    script = re.sub(r".* --watch .*\n", "", FOR_AN_OPERATOR)
    printed = shell(
        script.replace("path/to/this/checkout", f"'{bundled.ROOT}'").replace("10m", "20s"),
        tmp_path,
        codes=(0, 3),  # So short a search may decide too few plans.
        PATH=os.pathsep.join([str(tools / "bin"), os.environ["PATH"]]),
        PIPX_HOME=str(tools / "pipx"),
        PIPX_BIN_DIR=str(tools / "bin"),
        PIPX_MAN_DIR=str(tools / "man"),
    )
    assert re.search(r"^\d+ passed", printed, re.MULTILINE), printed
    assert "0 findings" in printed
