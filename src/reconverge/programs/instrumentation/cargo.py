"""Have cargo compile the user's own crates with coverage counters.

Cargo runs a workspace wrapper for those crates alone, and keeps what it makes apart. So RUSTFLAGS
stay as they are, and the user's plain builds share the dependencies and compile nothing again.
"""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from reconverge.base import command, progress
from reconverge.base.errors import HarnessError
from reconverge.programs import cache
from reconverge.programs.job import Job

PROFILE = "LLVM_PROFILE_FILE"
MAY_BE_OUR_DOING = re.compile(rb"linking with .* failed|profiler_builtins")
"""Some linkers do not take our flags, and some platforms have no library for the counters."""

_WRAPPER = "RUSTC_WORKSPACE_WRAPPER"
# With their relocation, the counters can be mapped onto their file, where they outlive a kill.
_SCRIPT = """#!/bin/sh
case "$CARGO_MANIFEST_DIR/" in
*/registry/src/* | */git/checkouts/*) exec "$@" ;; # A tool from `cargo install`.
"$RECONVERGE_CRATES"/*) ;;
*) exec "$@" ;;
esac
case " $* " in
*" --crate-name build_script_"* | *" --crate-type proc-macro "*) exec "$@" ;;
*instrument-coverage*) exec "$@" ;;
esac
exec "$@" -Cinstrument-coverage -Cllvm-args=-runtime-counter-relocation -Clink-arg={nowhere} \\
    -Clink-arg=-Wl,--defsym=__llvm_profile_filename=reconverge_nowhere
"""
# Outside a trial, the program would otherwise leave a file in the folder that it runs in.
_NOWHERE = """#![no_std]
#[no_mangle]
pub static reconverge_nowhere: [u8; 10] = *b"/dev/null\\0";
"""


def variables(crates: Path, build: Sequence[str], folder: Path, path: str) -> dict[str, str]:
    """For a `build` that runs in `folder`. If there can be no counters, it says why."""
    try:
        if sys.platform != "linux":
            raise HarnessError("Rust's counters are read on Linux alone")
        if os.environ.get(_WRAPPER) or os.environ.get(f"CARGO_BUILD_{_WRAPPER}"):
            raise HarnessError(f"{_WRAPPER} names a wrapper of your own")
        if config := _config_with_a_wrapper(folder):
            raise HarnessError(f"{config} names a workspace wrapper of your own")
        wrapper = _wrapper(rustc(build, path), folder)
    except HarnessError as error:
        progress.say(f"the build is not instrumented, since {error}")
        return {}
    # A build script may run code of an instrumented crate.
    nowhere = os.environ.get(PROFILE, os.devnull)
    return {_WRAPPER: str(wrapper), "RECONVERGE_CRATES": str(crates), PROFILE: nowhere}


def _config_with_a_wrapper(folder: Path) -> Path | None:
    above = (parent / ".cargo" for parent in (folder.resolve(), *folder.resolve().parents))
    for place in (*above, Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")):
        for config in filter(Path.is_file, (place / "config.toml", place / "config")):
            if re.search(rb"(?m)^[^#\n]*rustc-workspace-wrapper", config.read_bytes()):
                return config
    return None


def rustc(build: Sequence[str], path: str) -> list[str]:
    """The command for the compiler of a build, which may be `cargo +nightly build`."""
    if not (found := shutil.which(os.environ.get("RUSTC", "rustc"), path=path)):
        raise HarnessError("rustc is not on the PATH")
    return [found, *re.findall(r"\bcargo (\+\S+)", " ".join(build))[:1]]


def _wrapper(compiler: list[str], folder: Path) -> Path:
    """It stays in one place, since cargo would compile the crates again for another."""

    def make(job: Job) -> None:
        source, nowhere = job.folder / "nowhere.rs", job.folder / "nowhere.o"
        source.write_text(_NOWHERE)
        job.run([*compiler, "--crate-type=lib", "--emit=obj", "-o", nowhere, source], cwd=folder)
        script = job.folder / "with-counters"
        script.write_text(_SCRIPT.format(nowhere=shlex.quote(str(nowhere))), encoding="utf-8")
        script.chmod(0o755)

    version = command.output([*compiler, "-vV"], HarnessError, cwd=folder)
    return cache.entry("the wrapper of rustc", [_SCRIPT, _NOWHERE, version], make) / "with-counters"
