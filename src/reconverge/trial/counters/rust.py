"""Rust, with LLVM's counters. `programs/instrumentation/cargo.py` has them built in."""

import contextlib
import mmap
import os
from collections.abc import Iterator
from pathlib import Path

from reconverge.base import command
from reconverge.base.errors import HarnessError
from reconverge.programs import llvm
from reconverge.programs.instrumentation import cargo
from reconverge.targets.release import Release
from reconverge.trial.counters.language import (
    Counted,
    NotMeasuredError,
    ProcessStart,
    Reading,
    by_lines,
)


def prepare(release: Release) -> None:
    if not _programs(release):
        raise HarnessError("neither its commands nor {build} hold a program with Rust's counters.")
    _tools(release)


def _tools(release: Release) -> llvm.CoverageTools:
    target, path = release.target, release.search_path
    build = target.spec.versions[release.version].build or target.spec.build
    return llvm.for_rustc(tuple(cargo.rustc(build, path)), target.folder, path)


def _programs(release: Release) -> list[Path]:
    """A script may start the one that counts, so this also looks at what the build has left."""
    processes = (part for part in release.target.spec.components.values() if not part.is_pod)
    named = [release.program(part.command[0]) for part in processes]
    built = [*release.output.glob("*"), *release.output.glob("bin/*")]
    return sorted(filter(_has_counters, {path.resolve() for path in (*named, *built)}))


def _has_counters(path: Path) -> bool:
    with (
        contextlib.suppress(OSError, ValueError),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        # The names of the sections come last.
        return content[:4] == b"\x7fELF" and content.rfind(b"__llvm_covmap") >= 0
    return False


@contextlib.contextmanager
def counting(start: ProcessStart, release: Release) -> Iterator[dict[str, str]]:
    if cargo.PROFILE in start.variables:
        raise NotMeasuredError(f"its file sets {cargo.PROFILE}")
    # With %c, the counters live in the file.
    yield {cargo.PROFILE: str(start.folder / "%p%c.profraw")}


def read(folder: Path, release: Release) -> Reading | None:
    assert release.own
    if not (raw := [path for path in folder.glob("*/*.profraw") if path.stat().st_size]):
        return None
    tools, merged, top = _tools(release), folder / "merged.profdata", release.own.folder
    merge: list[str | Path] = [tools.profdata, "merge", "-sparse", "-failure-mode=all", *raw]
    command.output([*merge, "-o", merged], HarnessError)
    export: list[str | Path] = [tools.cov, "export", "-format=lcov", "-skip-functions"]
    export += [f"-instr-profile={merged}", *(f"-object={path}" for path in _programs(release))]
    files = {}
    for record in os.fsdecode(command.output(export, HarnessError)).split("SF:")[1:]:
        name, *facts = record.splitlines()
        if _is_own(file := Path(name).resolve(), top):
            counts = (fact[3:].split(",") for fact in facts if fact.startswith("DA:"))
            ran = {int(line): count != "0" for line, count in counts}
            text = file.read_text(encoding="utf-8", errors="replace")
            files[file.relative_to(top).as_posix()] = Counted(text, ran)
    if not files:
        raise NotMeasuredError("its program names no source file in its checkout")
    return by_lines(files, release.own)


def _is_own(file: Path, top: Path) -> bool:
    """Cargo tags the folders with generated code and with libraries as caches."""
    within = (folder for folder in file.parents if folder.is_relative_to(top))
    is_cached = any((folder / "CACHEDIR.TAG").exists() for folder in within)
    return file.is_relative_to(top) and file.is_file() and not is_cached
