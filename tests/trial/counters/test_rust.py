"""A Rust target's coverage, from a process that is killed."""

import shutil
import subprocess

import pytest

from reconverge.base import progress, settings
from reconverge.reports.coverage import files
from reconverge.targets import release as releases
from reconverge.targets import target as targets
from reconverge.trial import counters

import counted

pytestmark = [
    pytest.mark.slow,
    pytest.mark.programs,
    pytest.mark.skipif(not shutil.which("cargo"), reason="It needs Rust."),
]

SOURCES = {
    "Cargo.toml": """[workspace]
[package]
name = "shop"
version = "0.1.0"
edition = "2021"
[dependencies]
till = {path = "till"}
[build-dependencies]
till = {path = "till"}
""",
    "build.rs": """fn main() {
    let file = std::env::var("OUT_DIR").unwrap() + "/made.rs";
    std::fs::write(file, format!("fn made() -> u8 {{ {} }}", till::one())).unwrap();
}
""",
    "src/main.rs": """include!(concat!(env!("OUT_DIR"), "/made.rs"));
fn main() {
    println!("{} {}", made() + till::one(), cfg!(theirs));
    if std::env::args().count() > 1 {
        return;
    }
    std::thread::sleep(std::time::Duration::from_secs(60));
}
""",
    "till/Cargo.toml": '[package]\nname = "till"\nversion = "0.1.0"\nedition = "2021"\n',
    "till/src/lib.rs": "pub fn one() -> u8 { 1 }\npub fn two() -> u8 { 2 }\n",
    ".cargo/config.toml": '[build]\nrustflags = ["--cfg", "theirs", "-Awarnings"]\n',
    "Makefile": "all:\n\tcargo build --offline\n",
}


@pytest.fixture
def folder(tmp_path):
    keys = {"build": ["make"], "run": {"command": ["target/debug/shop"]}}
    return counted.project(tmp_path / "my (café)", SOURCES, **keys)


def built(folder, run):
    release = releases.fetch(targets.load(folder), "default", run / ".builds")
    return counters.with_their_readers(release)


def plain_build(folder):
    done = subprocess.run(["make"], cwd=folder, capture_output=True, text=True, check=True)
    return done.stderr


def test_its_own_lines_outlive_a_kill_and_the_users_builds_stay_as_they_are(folder, tmp_path):
    plain_build(folder)
    release, program = built(folder, tmp_path), folder / "target/debug/shop"
    assert counted.trial(release, [program], tmp_path / "a") == "2 true\n"
    lines = counted.lines_of(tmp_path)
    assert lines.pop("till/src/lib.rs") == {1: True, 2: False}
    assert [line for line, ran in lines.pop("src/main.rs").items() if not ran] == [5]
    assert lines == {}
    [totals] = files.finish(tmp_path)
    assert totals.sentence.endswith("of its lines ran. Error branches are not measured in Rust")

    subprocess.run([program, "exit"], cwd=folder, check=True)
    assert list(folder.rglob("*.profraw")) == []
    assert "Compiling" not in plain_build(folder)
    assert b"__llvm_covmap" not in program.read_bytes()
    again = built(folder, tmp_path / "again")
    assert again.own.language == "Rust"
    assert "Compiling" not in again.output.with_name(f"{again.key}.log").read_text()


def test_a_linker_that_refuses_the_counters_still_builds_it(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "say", (notices := []).append)
    linker = tmp_path / "linker"
    linker.write_text('#!/bin/sh\ncase "$*" in *defsym*) exit 1 ;; esac\nexec cc "$@"\n')
    linker.chmod(0o755)
    monkeypatch.setenv("RUSTFLAGS", f"-Clinker={linker}")
    assert built(folder, tmp_path).own.language is None
    assert any("runs again without them" in notice for notice in notices)
    assert notices[-1].startswith("there is no coverage of widgets default")


def test_the_switch_leaves_the_build_as_it_is(folder, tmp_path, monkeypatch):
    monkeypatch.setenv(settings.NO_INSTRUMENT, "1")
    built(folder, tmp_path)
    assert b"__llvm_covmap" not in (folder / "target/debug/shop").read_bytes()
