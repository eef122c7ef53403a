"""The code that is tested is the code on disk, and its digest says which that is."""

import io
import itertools
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest
import yaml

from reconverge.base.errors import BadInputError
from reconverge.clusters.choice import ClusterChoice
from reconverge.targets import candidate, code, release
from reconverge.targets import target as targets
from reconverge.trial.runner import Runner

import support

RUNS = itertools.count()
MAIN = 'package main\n\nimport "{}"\n\nfunc main() {{ print(lib.Mode()) }}\n'
LIB = 'package lib\n\nfunc Mode() string {{ return "{}" }}\n'


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def target_in(folder, program=("op",), **keys):
    steps = [{"apply": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}}]
    spec = {"name": "op", "run": {"command": list(program)}, "workloads": {"w": steps}} | keys
    write(folder, {"target.yaml": yaml.safe_dump(spec)})
    return folder


def in_a_new_run(folder, tmp_path):
    """What its program prints, and its digest."""
    target = targets.load(folder)
    made = release.fetch(target, target.default_version, tmp_path / f".run{next(RUNS)}")
    printed = subprocess.check_output([made.program("op")], stderr=subprocess.STDOUT, text=True)
    return printed.strip(), made.identified([]).code


@pytest.mark.programs
@pytest.mark.parametrize("way", ["symlink", "relative replace", "absolute replace"])
def test_go_code_outside_the_module_is_built_again(tmp_path, way):
    folder, lib = target_in(tmp_path / "t", versions={"dev": {"go": ["./op"]}}), tmp_path / "lib"
    module = "module op\n\ngo 1.26\n"
    if way == "symlink":
        write(folder, {"op/go.mod": module, "op/main.go": MAIN.format("op/lib")})
        (folder / "op/lib").symlink_to(lib)
    else:
        place = lib if way == "absolute replace" else "../../lib"
        module += f"require a.test/lib v0.0.0\nreplace a.test/lib => {place}\n"
        write(folder, {"op/go.mod": module, "op/main.go": MAIN.format("a.test/lib")})
        write(lib, {"go.mod": "module a.test/lib\n\ngo 1.26\n"})
    seen = []
    for mode in ("sound", "buggy", "sound"):
        write(lib, {"lib.go": LIB.format(mode)})
        seen.append(in_a_new_run(folder, tmp_path))
    assert [printed for printed, _ in seen] == ["sound", "buggy", "sound"]
    assert seen[0][1] == seen[2][1] != seen[1][1]


@pytest.mark.programs
def test_a_rebuilt_wheel_is_installed_again(tmp_path):
    name = "op-0.1-py3-none-any.whl"
    folder = target_in(tmp_path / "t", versions={"dev": {"pypi": [f"../{name}"]}})
    about = {
        "METADATA": "Metadata-Version: 2.1\nName: op\nVersion: 0.1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nop = op:main\n",
        "RECORD": "",
    }
    for mode in ("sound", "buggy"):
        with zipfile.ZipFile(tmp_path / name, "w") as wheel:
            wheel.writestr(zipfile.ZipInfo("op.py"), f"def main(): print('{mode}')")
            for file, text in about.items():
                wheel.writestr(zipfile.ZipInfo(f"op-0.1.dist-info/{file}"), text)
        assert in_a_new_run(folder, tmp_path)[0] == mode


BACKEND = """
import zipfile
def build_wheel(folder, *_, **__):
    name, about = "op-0.1-py3-none-any.whl", "op-0.1.dist-info"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.write("op.py")
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\\nName: op\\nVersion: 0.1")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(f"{about}/entry_points.txt", "[console_scripts]\\nop = op:main")
        wheel.writestr(f"{about}/RECORD", "")
    return name
"""
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'


@pytest.mark.programs
@pytest.mark.slow
def test_so_is_a_source_archive_though_pip_has_its_old_wheel(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_CACHE_DIR", str(tmp_path / ".pip"))
    archive = tmp_path / "op-0.1.tar.gz"
    folder = target_in(tmp_path / "t", versions={"dev": {"pypi": [f"op @ file://{archive}"]}})
    for mode in ("sound", "buggy"):
        program = f"def main(): print('{mode}')"
        files = {"op.py": program, "backend.py": BACKEND, "pyproject.toml": PROJECT}
        with tarfile.open(archive, "w:gz") as packed:
            for name, text in files.items():
                about = tarfile.TarInfo(f"op-0.1/{name}")
                about.size, about.mtime = len(text), 10**9
                packed.addfile(about, io.BytesIO(text.encode()))
        assert in_a_new_run(folder, tmp_path)[0] == mode


def digest(folder):
    return code.digest(targets.load(folder), "default", [], folder / f".run{next(RUNS)}")


@pytest.fixture(params=["a plain folder", "a checkout"])
def project(request, tmp_path):
    root = tmp_path / "project"
    target_in(root / "e2e", ["python3", "../src/op.py"])
    write(root, {"src/op.py": "import base", "src/base.py": "1", "e2e/crd.yaml": "a: 1"})
    if request.param == "a checkout":
        subprocess.run("git init -q && git add .", shell=True, cwd=root, check=True)
    return root


@pytest.mark.parametrize("file", ["src/op.py", "src/base.py", "e2e/crd.yaml", "e2e/new.py"])
def test_an_edit_changes_the_digest(project, file):
    before = digest(project / "e2e")
    write(project, {file: "2"})
    assert digest(project / "e2e") != before


def test_the_digest_is_the_same_elsewhere_and_after_a_run(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "elsewhere")
    left = ("shard/summary.json", "shard/trials/a/b.jsonl", "first.log", "__pycache__/op.pyc")
    write(copy / "e2e", dict.fromkeys(left, "x"))
    assert digest(copy / "e2e") == digest(project / "e2e")


@pytest.mark.parametrize("file", ["bin/manager", "op/dist/all.yaml", "common/shared.py"])
def test_so_does_one_of_what_it_takes_from_elsewhere(tmp_path, monkeypatch, file):
    setting = '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}'
    write(tmp_path, {file: setting, "op/dist/all.yaml": setting, "op/op.py": 'up / "common"'})
    folder = target_in(tmp_path / "op", ["manager"], setup=[{"apply": "dist/all.yaml"}])
    (tmp_path / file).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    if "dist" in file:
        subprocess.run("git init -q && echo dist > .gitignore", shell=True, cwd=folder, check=True)
    before = digest(folder)
    write(tmp_path, {file: f"{setting} "})
    assert digest(folder) != before


def test_what_a_ci_job_leaves_in_a_checkout_is_no_code(tmp_path):
    folder = target_in(tmp_path / "t", ["op", f"--log-file={tmp_path}/op.log"])
    subprocess.run("git init -q && git add .", shell=True, cwd=folder, check=True)
    before = digest(folder)
    write(folder, dict.fromkeys(("kubeconfig", "creds-1f.json", "junit-1.xml", "../op.log"), "x"))
    assert digest(folder) == before


@pytest.mark.programs
def test_a_failed_build_shows_its_error_and_the_run_keeps_its_log(tmp_path, monkeypatch):
    monkeypatch.setenv("NPM_TOKEN", "FAKE-0001")
    script = 'echo a warning >&2; echo "error: no symbol, with $NPM_TOKEN"; seq 100; exit 1'
    folder = target_in(tmp_path / "t", build=["sh", "-c", script])
    with pytest.raises(BadInputError, match="error: no symbol, with redacted:") as raised:
        Runner(tmp_path / "run", ClusterChoice("embedded")).fetch(support.case(folder))
    (log,) = tmp_path.glob("run/build-logs/*")
    assert str(log) in str(raised.value)
    assert log.read_text().startswith("a warning\nerror: no symbol, with redacted:")
    assert log.read_text().endswith("\n100\n")


def test_the_users_folder_wins_over_a_bundled_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rabbitmq").mkdir()
    bundled = targets.load("rabbitmq")
    assert bundled.name != "op"
    target_in(tmp_path / "rabbitmq")
    assert targets.load("rabbitmq").name == "op"
    assert targets.load(bundled.given_as).path == bundled.path


@pytest.mark.programs
def test_a_candidate_is_refused_if_the_build_command_would_run_the_old_code(tmp_path):
    folder = target_in(tmp_path / "released", build=["cp", "/bin/true", "{build}/op"])
    main = "package main\n\nfunc main() {}\n"
    write(tmp_path / "new", {"go.mod": "module op\n\ngo 1.24\n", "cmd/op/main.go": main})
    old = targets.load(folder)
    new = candidate.of(old, old.default_version, tmp_path / "new", [])
    with pytest.raises(BadInputError, match="makes op with its `build` command"):
        release.fetch(new, new.default_version, tmp_path / ".run")
