"""The tutorials' files and commands, as their pages give them."""

import re
import runpy
import shlex
import subprocess

import pytest

from reconverge.base import bundled
from reconverge.faults.plan import catalogue

import support

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def follow(page, folder):
    """Return the summary of each `check`."""
    printed, runs = "", []
    for name, language, text in BLOCK.findall((bundled.ROOT / "docs" / page).read_text()):
        if name:
            (folder / name).write_text(text)
        elif language != "sh":
            assert text.strip() in printed + (folder / "target.yaml").read_text()
        if language == "sh":
            for line in text.splitlines():
                program, *words = shlex.split(line, comments=True)
                if program == "reconverge":
                    done = support.command(*words, cwd=folder)
                    printed = done.stdout + done.stderr
                    assert done.returncode == ("exits with 1" in line), printed
                    runs += [support.summary(folder / "reports/latest")] if "check" in words else []
                elif program != "git":
                    subprocess.run([program, *words], cwd=folder, check=True)
    return runs


def follow_to_the_fix(page, folder):
    """The catalogue's plans that fail at first are those that pass after the fix."""
    runs = follow(page, folder)
    before, after = ({r["fault"]: r["verdict"] for r in run["results"]} for run in runs)
    failed = {plan for plan, verdict in before.items() if verdict != "passed"}
    assert failed & {plan.name for plan in catalogue()} == set(after)
    assert set(after.values()) == {"passed"}


def clone(operator, folder):
    """Its Go module holds what the clone would, and is checked against its hash."""
    adoption = runpy.run_path(str(bundled.ROOT / "benchmarks/adoption.py"))
    adoption["copy_module"](adoption["OPERATORS"][operator]["module"], folder / operator)
    return folder / operator


def test_a_real_operator_goes_from_its_clone_to_a_finding_and_to_its_fix(tmp_path):
    follow_to_the_fix("tutorial.md", clone("katib", tmp_path))


@pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs a real node")
def test_a_database_keeps_its_writes_only_while_it_waits_for_a_replica(tmp_path):
    runs = follow("tutorial-data.md", clone("cloudnative-pg", tmp_path))
    (kept,), (lost,) = (run["results"] for run in runs)
    assert (kept["verdict"], lost["verdict"]) == ("passed", "failed")
    assert lost["message"].startswith("keeps-writes: ")


def test_an_operator_in_python_goes_from_nothing_to_a_finding_and_to_its_fix(tmp_path):
    follow_to_the_fix("tutorial-python.md", tmp_path)
