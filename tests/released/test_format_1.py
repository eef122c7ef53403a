"""The first release's input files still load, and the exit codes are as they were.

The files in format-1/ were saved by commit e4dd7c9, or read by it. Do not change them.
test_every_format.py has the checks that apply to each release.
"""

from pathlib import Path

import pytest

from reconverge.faults import plan as plans
from reconverge.targets import target as targets

import support

PINNED = Path(__file__).with_name("format-1")


def test_target_files_plans_and_known_bugs_load():
    assert len(targets.load(PINNED / "every-key.yaml").spec.contracts) == 12
    assert len(plans.load(PINNED / "every-fault.yaml").faults) == 21
    assert [bug.symptom for bug in targets.load(PINNED / "widgets").bugs] == [
        ("got 500, and was not tried again",)
    ]


def test_a_report_gives_the_next_one_its_trends(tmp_path):
    later = PINNED / "runs" / "known-bug"
    assert not support.command(
        "report", PINNED / "report", later, "--out=o", cwd=tmp_path
    ).returncode
    assert "trends over 3 runs" in (tmp_path / "o" / "index.html").read_text()


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["gate", "runs/passed"], 0),
        (["gate", "runs/known-bug"], 0),
        (["gate", "runs/failed"], 1),
        (["gate", "runs/inconclusive"], 1),
        (["gate", "report", "--baseline", "runs/passed"], 1),
        (["gate", "report", "--policy", "gate.yaml"], 0),
        (["gate", "runs/none"], 2),
        (["check", "widgets", "--version", "none"], 2),
    ],
)
def test_exit_codes_without_a_cluster(words, code):
    assert support.command(*words, cwd=PINNED).returncode == code


@pytest.mark.cluster
@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "plan", "code"),
    [
        ("sound", "one-error", 0),
        ("recorded", "one-error", 0),
        ("remembers", "one-error", 1),
        ("sound", "nobody", 3),
    ],
)
def test_exit_codes_of_check(tmp_path, version, plan, code):
    words = ["check", "widgets", "--version", version, "--fault", plan, "--out", tmp_path]
    done = support.command(*words, cwd=PINNED)
    assert done.returncode == code, done.stdout
