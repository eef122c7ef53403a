"""A real run ends with the coverage of a real controller."""

import dataclasses
import json
import subprocess

import pytest

from reconverge.base import progress
from reconverge.programs import go, instrumentation
from reconverge.reports.coverage import files
from reconverge.reports.results import summary
from reconverge.targets import release as releases
from reconverge.targets import target as targets

import counted
import support

CRASH = {"inject": "crash", "match": {"changes": "Ready=True"}, "end": {"count": 1}}
REFUSAL = {"inject": "error", "status": 500, "match": {"verb": "create"}, "end": {"count": 5}}
SOURCES = {
    "shop/go.mod": "module example.test/shop\n\ngo 1.24\n",
    "shop/main.go": 'package main\nimport ("fmt"; _ "net/http"; "time")\n'
    'func main() { fmt.Println("done"); time.Sleep(time.Minute) }\n',
    "pins/go.mod": "module pins\n\ngo 1.24\n\nrequire example.test/shop v0.0.0\n\n"
    "replace example.test/shop => ../shop\n\ntool example.test/shop\n",
}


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


@pytest.fixture
def release(tmp_path):
    keys = {"versions": {"default": {"go": ["./pins"]}}, "run": {"command": ["shop"]}}
    folder = support.widgets(tmp_path / "target", **keys)
    for name, text in SOURCES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return releases.fetch(targets.load(folder), "default", tmp_path / "run/.builds")


def run_shop(release, tmp_path):
    in_a_trial = {instrumentation.API_HOST: "127.0.0.1:1"}
    said = counted.trial(release, [release.program("shop")], tmp_path / "trial", **in_a_trial)
    assert said == "done\n"


@pytest.mark.programs
def test_a_module_that_is_taken_from_another_folder_is_measured(release, tmp_path):
    run_shop(release, tmp_path)
    [totals] = files.finish(tmp_path / "run")
    assert totals.sentence.startswith("100% of its statements ran")


@pytest.mark.programs
def test_a_source_that_is_not_found_gives_no_figure(release, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "say", (said := []).append)
    lost = dataclasses.replace(release, own=dataclasses.replace(release.own, go_modules={}))
    run_shop(lost, tmp_path)
    assert files.finish(tmp_path / "run") == []
    assert said[-1].endswith("the source of its Go module was not found")
