"""What a run leaves, and what it keeps its hands off."""

import signal
import subprocess

import pytest
import yaml

import support

WIDGETS = yaml.safe_load((support.WIDGETS / "target.yaml").read_text())


@pytest.mark.cluster
def test_a_second_run_in_one_folder_is_refused_and_the_first_goes_on(tmp_path):
    words = ["check", support.WIDGETS, "--fault=none", "--out=same"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [support.RECONVERGE, *words], cwd=tmp_path, stdout=pipe, stderr=pipe
    ) as first:
        assert b"cluster:" in first.stderr.readline()
        first.send_signal(signal.SIGSTOP)
        second = support.command(*words, cwd=tmp_path)
        first.send_signal(signal.SIGCONT)
        first.communicate()
    assert (second.returncode, "another run is using same" in second.stderr) == (2, True)
    assert first.returncode == 0


@pytest.mark.cluster
@pytest.mark.slow
def test_a_cut_baseline_is_named_when_its_run_is_judged_again(tmp_path):
    support.widgets(tmp_path, defect="remembers")
    assert (
        support.command("check", ".", "--fault=write-error", "--out=run", cwd=tmp_path).returncode
        == 1
    )
    for path in tmp_path.glob("run/baselines/*/history.jsonl"):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:5]))
    said = support.command("report", "run", "--rejudge", cwd=tmp_path).stdout
    assert "was failed, is inconclusive: the history of baselines/widgets-" in said
    assert "was cut short, after 5 records" in said


def test_no_detached_child_outlives_its_trial(runner, tmp_path):
    def detached(name):
        return f"setsid env -i sh -c 'sleep 600; : {tmp_path}/{name}' &"

    def scenario(trial):
        trial.run()
        alive.extend(
            process for process in support.processes_under(tmp_path) if "sleep 600;" in process
        )

    alive = []
    steps = [{"run": ["sh", "-c", f'setsid -w sh -c "{detached("of-a-step")}"']}]
    target = support.widgets(
        tmp_path,
        run={"command": ["sh", "-c", f"{detached('of-the-target')} exec widgets"]},
        workloads={"create": [*steps, *WIDGETS["workloads"]["create"]]},
    )
    assert runner.run(support.case(target), scenario).verdict == "passed"
    assert len(alive) == 2
    assert support.processes_under(tmp_path) == []


def test_a_kubernetes_release_that_cannot_be_had_is_refused_with_those_that_can(tmp_path):
    support.widgets(tmp_path, versions={"old": {"go": ["./controller"], "kubernetes": "1.22"}})
    done = support.command("check", ".", cwd=tmp_path)
    assert (done.returncode, "versions.old.kubernetes" in done.stderr) == (2, True)
    assert "1.26.15, 1.27.16" in done.stderr
    assert not (tmp_path / "reports").exists()
