"""The shell steps of action.yml, as a runner would give them their variables."""

import os
import re
import subprocess

import pytest
import yaml

from reconverge.base import bundled

import support

pytestmark = pytest.mark.slow


def test_the_action_annotates_reports_and_gates(tmp_path):
    action = yaml.safe_load((bundled.ROOT / "action.yml").read_text())
    checkout = support.widgets(tmp_path / "my operator", defect="gives-up", timeout=3)
    inputs = {name: spec["default"] for name, spec in action["inputs"].items()}
    inputs |= {"target": checkout.name, "arguments": "--fault 'write-throttled' -n 0"}
    runner = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": str(bundled.ROOT),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": str(tmp_path / "output"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
    }
    done = []
    for step in (step for step in action["runs"]["steps"] if "run" in step):
        own = {k: inputs[re.search(r"inputs\.(\w+)", v)[1]] for k, v in step.get("env", {}).items()}
        argv = ["bash", "-eo", "pipefail", "-c", step["run"]]
        env = os.environ | runner | own
        done.append(
            subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
        )
    assert [process.returncode for process in done] == [0, 0, 0, 0, 1], [
        process.stderr for process in done
    ]
    assert re.search(r"^::error title=failed%3A widgets.*%0A", done[2].stdout, re.MULTILINE)
    assert "## reconverge: 1 failed" in (tmp_path / "summary").read_text()
    assert "reconverge-run/report" in (tmp_path / "output").read_text()
    assert "The gate refuses" in done[-1].stdout
