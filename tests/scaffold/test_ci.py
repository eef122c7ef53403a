import subprocess

import yaml

from reconverge import cli
from reconverge.base import bundled
from reconverge.scaffold import ci


def test_the_manual_shows_the_workflow_that_init_writes():
    assert ci.workflow("main") in (bundled.ROOT / "docs/ci.md").read_text()


def test_the_workflow_goes_to_the_top_and_nothing_is_overwritten(tmp_path, capsys):
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    remote = ["git", "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk"]
    subprocess.run(remote, cwd=tmp_path, check=True)
    (folder := tmp_path / "my operator").mkdir()
    (folder / "target.yaml").write_text("ours")
    (folder / "Makefile").write_text("all:\n\ttrue")
    for _ in range(2):
        assert cli.main(["init", "--ci", str(folder)]) == 0
    assert capsys.readouterr().out.count("already") == 2
    workflow = yaml.safe_load((tmp_path / ci.WORKFLOW).read_text())
    assert workflow[True]["push"] == {"branches": ["trunk"]}
    assert workflow["jobs"]["check"]["steps"][-1]["with"] == {"target": "my operator"}
    assert (folder / "target.yaml").read_text() == "ours"
    dry_run = ["make", "--dry-run", "--no-print-directory", "all", "reconverge", "ARGS=-n2"]
    planned = subprocess.check_output(dry_run, cwd=folder)
    assert planned == b"true\nreconverge check . -n2\n"
