"""A real run ends with the coverage of a real controller."""

import json
import subprocess

import pytest

from reconverge.programs import go
from reconverge.reports.results import summary

import support

CRASH = {"inject": "crash", "match": {"changes": "Ready=True"}, "end": {"count": 1}}
REFUSAL = {"inject": "error", "status": 500, "match": {"verb": "create"}, "end": {"count": 5}}


@pytest.mark.slow
def test_an_error_branch_is_marked_with_the_plan_that_ran_it_though_the_process_is_killed(tmp_path):
    folder = support.widgets(tmp_path / "my (café)")
    (folder / "plans").mkdir()
    (folder / "plans/refused.yaml").write_text(json.dumps({"faults": [CRASH, REFUSAL]}))
    done = support.command("check", ".", "--fault=refused", "--out=run", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "coverage of widgets sound: " in done.stdout
    [totals] = summary.read(folder / "run").coverage
    marks = {(branch.file, branch.condition): branch.state for branch in totals.branches}
    assert marks["main.go", "is(err, 409)"] == "never ran"
    # Now and then a baseline meets a real conflict, which runs the same branches.
    baselines = (path.read_text() for path in folder.glob("run/baselines/*/history.jsonl"))
    plan = "none" if any('"status":409' in text for text in baselines) else "refused"
    assert {branch.plan for branch in totals.branches if branch.state == "ran"} == {plan}
    argv = [go.for_users(), "tool", "cover", "-func", folder / "run/coverage/widgets-sound.out"]
    functions = subprocess.check_output(argv, cwd=folder / "controller", text=True)
    assert "\t0.0%" in next(line for line in functions.splitlines() if "finalize" in line)

    assert support.command("report", "run", "--out=report", cwd=folder).returncode == 0
    assert f"ran under {plan}" in (folder / "report/coverage/widgets-sound.html").read_text()
    assert support.command("check", ".", "--fault=none", "--out=run", cwd=folder).returncode == 0
