"""A team's week, in a local repository, by the manual's commands and the action's own steps."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

import support
from hosted_runner import GitHub

pytestmark = pytest.mark.slow

# Each is a line of the sound controller, and the same with the bug.
OLD_BUG = "retry.Reset(time.Second)", "retry.Stop()"
NEW_BUG = "name, nil)\n\t}\n\treturn err", "name, nil)\n\t}\n\treturn nil"
NO_BUG = '"reconciling", text(', '"working on", text('


class Team:
    def __init__(self, folder):
        self.folder = shutil.copytree(support.WIDGETS / "controller", folder)
        for name, place in (("crd", "deploy"), ("deployment", "deploy"), ("widget", "examples")):
            (folder / place).mkdir(exist_ok=True)
            text = (support.WIDGETS / f"{name}.yaml").read_text().replace("{registry}/", "")
            (folder / place / f"{name}.yaml").write_text(text)
        self.edit(*OLD_BUG)
        self.edit("Reset(100 * time.Millisecond)", "Reset(400 * time.Millisecond)")
        self.git("init", "--initial-branch=main")
        self.commit()

    def git(self, *words):
        name = ("-c", "user.name=test", "-c", "user.email=test@example.test")
        subprocess.run(["git", *name, *words], cwd=self.folder, check=True, capture_output=True)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message=A change")

    def edit(self, old, new):
        source = (self.folder / "main.go").read_text()
        assert source.count(old) == 1 or old == OLD_BUG[1]
        before, _, after = source.rpartition(old)
        (self.folder / "main.go").write_text(before + new + after)

    def branch(self, name, *edit):
        self.git("switch", "--create", name, "main")
        if edit:
            self.edit(*edit)
        self.commit()
        return name

    def reconverge(self, *words, expect=0):
        done = support.command(*words, cwd=self.folder)
        assert done.returncode == expect, done.stdout + done.stderr


def lines(job, label):
    return re.findall(rf"(?m)^  {label} +(.*)", job.printed)


def test_only_the_pull_request_that_adds_a_bug_is_blocked(tmp_path):
    team = Team(tmp_path / "repository")
    github = GitHub(tmp_path, team.folder)
    short = {"arguments": "--budget '45s'"}

    # They adopt it. The controller has no timers, so they shorten the waits, as the manual allows.
    team.reconverge("init", "--ci")
    tuned = yaml.safe_load(support.GOOD_TARGET)["contracts"]
    with (team.folder / "target.yaml").open("a") as file:
        yaml.safe_dump({"contracts": tuned}, file)
    team.branch("adopt")
    first = github.pull_request("adopt", arguments="--fault write-throttled")
    assert not first.is_green
    assert "::warning::There is no run of the base branch" in first.printed
    assert first.saved, "a red job keeps what it has built"
    team.git("switch", "main")
    team.git("merge", "adopt")
    main = github.push(arguments="--budget 150s")
    assert not main.is_green
    assert any("under write-throttled" in line for line in lines(main, "refused")), main.printed

    # What main has too blocks nobody.
    harmless = github.pull_request(team.branch("harmless", *NO_BUG), **short)
    assert harmless.is_green, harmless.printed
    assert lines(harmless, "not new")
    assert "::error" not in harmless.printed
    assert harmless.saved == [], "it has the caches of main"

    # They accept the old bug from the uploaded report, with no cluster.
    team.git("switch", "main")
    team.reconverge("accept", main.artifact, "--reason=It gives up after a 429.")
    accepting = github.pull_request(team.branch("accept"), **short)
    assert accepting.is_green, accepting.printed
    team.git("switch", "main")
    team.git("merge", "accept")
    main = github.push(arguments="--budget 150s")
    assert main.is_green, main.printed

    buggy = github.pull_request(team.branch("buggy", *NEW_BUG), **short)
    assert not buggy.is_green
    assert any("refuse-step1-create-configmaps" in line for line in lines(buggy, "refused")), (
        buggy.printed
    )
    assert re.search(r"(?m)^::error .*file=main.go,line=\d+::", buggy.printed)
    results = json.loads((buggy.artifact / "results.sarif").read_text())["runs"][0]["results"]
    assert {r["baselineState"] for r in results if r["level"] == "error"} == {"new"}
    again = support.command("report", buggy.artifact, "--rejudge", "--out=again", cwd=tmp_path)
    assert (again.returncode, ": was " in again.stdout) == (0, False), again.stdout + again.stderr

    mending = github.pull_request(team.branch("mend", *reversed(OLD_BUG)), **short)
    assert mending.is_green, mending.printed
    assert any("It gives up after a 429." in line for line in lines(mending, "mended"))
