"""The gate would have stopped knative/serving#15466, and does not stop a sound release."""

import itertools

import pytest

import support

pytestmark = pytest.mark.slow

PLAN = "registry-401-lost-status"


def run(folder, version, name, repeat=1):
    words = [f"--version={version}", "--workload=create", f"--fault={PLAN}", f"--repeat={repeat}"]
    done = support.command("check", "knative-serving", *words, "-n3", f"--out={name}", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return name


def gate(folder, baseline, candidate):
    return support.command("gate", candidate, f"--baseline={baseline}", cwd=folder)


def test_the_affected_release_is_refused_and_its_fix_is_let_through(tmp_path):
    affected, fixed = run(tmp_path, "v0.42.2", "affected"), run(tmp_path, "v0.44.0", "fixed")
    refused = gate(tmp_path, fixed, affected)
    assert refused.returncode == 1
    assert f"knative-serving v0.42.2, create under {PLAN}" in refused.stdout
    assert gate(tmp_path, affected, fixed).returncode == 0


def test_two_runs_of_one_version_pass_ten_times_out_of_ten(tmp_path):
    runs = [run(tmp_path, "v0.44.0", f"run-{number}", repeat=3) for number in range(11)]
    answers = [gate(tmp_path, *pair) for pair in itertools.pairwise(runs)]
    assert [answer.stdout for answer in answers if answer.returncode] == []
    assert all("compared for 1 trials" in answer.stdout for answer in answers)
