"""Linux on Arm and macOS: Go finds each package of each program for them. Nothing is run."""

import pytest

from reconverge.programs import go, kubernetes, pinned
from reconverge.programs.job import Job

pytestmark = pytest.mark.slow

EVERYWHERE = ["etcd", "toxiproxy", "registry", "crane", "kwok", "kind"]
ON_LINUX = ["containerd", "pause", "tunnel"]


@pytest.mark.parametrize("system", [("linux", "arm64"), ("darwin", "arm64"), ("darwin", "amd64")])
def test_each_program_resolves(tmp_path, monkeypatch, system):
    monkeypatch.setattr(go.Settings, "system", system)
    job = Job(tmp_path, tmp_path / "log")
    sources = {tmp_path: ["-mod=mod", *kubernetes.write_module(job, kubernetes.NEWEST)]}
    for name in EVERYWHERE + ON_LINUX * (system[0] == "linux"):
        sources[pinned.PINS / name] = go.programs_in(job, pinned.PINS / name)
    for folder, packages in sources.items():
        listed = go.run(job, folder, "list", "-deps", *packages, how=go.Settings())
        assert "runtime" in listed.split()


@pytest.mark.parametrize(("system", "begins"), [("darwin", b"\xcf\xfa"), ("linux", b"\x7fELF")])
def test_what_every_trial_needs_of_ours_compiles(monkeypatch, system, begins):
    monkeypatch.setattr(go.Settings, "system", (system, "arm64"))
    for program in (pinned.etcd(), pinned.toxiproxy()):
        assert program.read_bytes().startswith(begins)
