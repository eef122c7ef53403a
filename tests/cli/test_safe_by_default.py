"""What the user has stays out of a target's reach, and out of what a run saves."""

import json
import os
import subprocess
import sys

import pytest

from reconverge.programs import cache

import support

LOOK = (
    "env; cat /proc/1/environ; ls -A ~; cat ~/.kube/config "
    "HOMEDIR/.kube/config HOMEDIR/.aws/credentials HOMEDIR/ci.yaml HOMEDIR/.netrc"
)


@pytest.mark.cluster
@support.NEEDS_NAMESPACES
def test_nothing_of_the_users_is_seen_or_saved(tmp_path):
    home = tmp_path / "home"
    for name in (".kube/config", ".aws/credentials", "ci.yaml", ".netrc"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("CONTENT" if name == ".netrc" else "FAKE file")
    look = LOOK.replace("HOMEDIR", str(home))
    widget = {"apiVersion": "example.test/v1", "kind": "Widget", "metadata": {"name": "one"}}
    steps = [
        {"apply": widget | {"spec": {"size": 1, "password": "FAKE-field"}}},
        {"wait": "widgets/one", "for": "condition=Ready"},
        {"run": ["sh", "-c", f'{look}; test "$LICENCE" && echo "$0"', "--password=FAKE-flag"]},
    ]
    folder = support.widgets(
        tmp_path / "t",
        run={"command": ["sh", "-c", f"{look}; exec widgets"], "env": {"DB_PASSWORD": "FAKE-env"}},
        workloads={"create": steps},
        pass_env=["LICENCE", "NETRC", "UNSET"],
    )
    crd = (folder / "crd.yaml").read_text()
    size = "size: {type: integer}"
    (folder / "crd.yaml").write_text(
        crd.replace(size, f"{size}\n{' ' * 16}password: {{type: string}}")
    )
    theirs = {
        "HOME": str(home),
        "RECONVERGE_CACHE": str(cache.root()),
        "KUBECONFIG": str(home / "ci.yaml"),
        "NETRC": str(home / ".netrc"),
        "LICENCE": "FAKE-passed",
        "UNPASSED": "FAKE-unpassed",
    }
    words = ("check", folder, "--fault=none", "--out=run")
    done = support.command(*words, cwd=tmp_path, env=os.environ | theirs)
    assert done.returncode == 0, done.stdout
    saved = [path for path in (tmp_path / "run").rglob("*") if path.is_file()]
    assert [path for path in saved if b"FAKE" in path.read_bytes()] == []
    for name in ("widgets.log", "steps.log"):
        log = next(tmp_path.glob(f"run/trials/*/{name}")).read_text()
        assert "LICENCE=redacted:" in log
        assert "CONTENT" in log
        assert "UNPASSED" not in log


def test_check_runs_what_it_was_asked_for_whatever_pytest_is_told(tmp_path):
    folder = support.widgets(tmp_path / "t")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = -m registry")
    words = ("suite", "--target", folder, "--fault=none", "--fault=write-error", "--co", "-q")
    env = os.environ | {"PYTEST_ADDOPTS": "-k 'not error'"}
    assert "create-write-error]" in support.command(*words, cwd=tmp_path, env=env).stdout


@pytest.fixture
def own_suite(tmp_path):
    support.widgets(tmp_path / "t", build=["false"])
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = -k 'not throttled'")
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["reconverge.plugin"]')
    (tmp_path / "test_it.py").write_text(
        "import pytest\n"
        '@pytest.mark.trial("t", plan=["write-error", "write-throttled"])\n'
        "def test_it(trial): trial.run()"
    )

    def run(*words):
        argv = [sys.executable, "-m", "pytest", "--out=run", *words]
        return subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_what_a_projects_settings_deselect_is_reported(own_suite, tmp_path):
    own_suite()
    (left,) = json.loads((tmp_path / "run/summary.json").read_text())["left_out"]
    assert (left["fault"], "addopts" in left["reason"]) == ("write-throttled", True)


def test_it_is_refused_if_it_was_asked_for(own_suite):
    done = own_suite("--fault=write-error", "--fault=write-throttled")
    assert done.returncode
    assert "deselects every trial of write-throttled" in done.stdout


@support.NEEDS_NAMESPACES
def test_a_read_only_project_is_told_of_out(tmp_path):
    folder = support.widgets(tmp_path / "t")
    script = (
        f"mount --bind -o ro {folder} {folder}; cd {folder}; exec {support.RECONVERGE} check . -n0"
    )
    argv = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec", script]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "Name another folder with --out" in done.stderr


@pytest.mark.cluster
@pytest.mark.slow
@support.NEEDS_NAMESPACES
def test_trials_that_share_the_machines_ports_take_turns(tmp_path):
    # The lock stands for a port, which no test can be sure is free.
    command = ["flock", "--nonblock", str(tmp_path / "port"), "widgets"]
    folder = support.widgets(tmp_path / "t", run={"command": command, "network": "host"})
    done = support.command("check", folder, "--fault=none", "--repeat=2", "-n2", cwd=tmp_path)
    assert done.returncode == 0, done.stdout


@pytest.mark.cluster
@pytest.mark.slow
def test_each_command_has_baselines_of_the_code_as_it_is_now(tmp_path):
    (tmp_path / "elsewhere").write_text("exec widgets")
    folder = support.widgets(tmp_path / "t", run={"command": ["sh", "../elsewhere"]})
    words = ("check", folder, "--fault=lost-reply", "-n0")
    support.command(*words, cwd=tmp_path)
    (tmp_path / "elsewhere").write_text("echo edited; exec widgets")
    support.command(*words, cwd=tmp_path)
    logs = list(tmp_path.glob("reports/latest/baselines/**/widgets.log"))
    assert logs
    assert all("edited" in log.read_text() for log in logs)
