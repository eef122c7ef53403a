"""The tools that read a Rust program's counters. Each release of LLVM has its own format."""

import contextlib
import functools
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from reconverge.base import command
from reconverge.base.errors import HarnessError
from reconverge.programs import conda


class CoverageTools(NamedTuple):
    profdata: Path
    cov: Path


@functools.cache
def for_rustc(rustc: tuple[str, ...], folder: Path, path: str) -> CoverageTools:
    """rustup's, or the user's of the same release, or conda-forge's. `folder` picks a toolchain."""

    def ask(*words: str) -> str:
        return command.output([*rustc, *words], HarnessError, cwd=folder).decode().strip()

    if not (major := _major_in(ask("-vV"))):
        raise HarnessError("rustc does not say which LLVM it has.")
    of_rustup = str(Path(ask("--print=target-libdir")).with_name("bin"))
    for where, suffix in ((of_rustup, ""), (path, f"-{major}"), (path, "")):
        profdata, cov = (shutil.which(f"llvm-{n}{suffix}", path=where) for n in ("profdata", "cov"))
        if profdata and cov and _major_of(cov) == major:
            return CoverageTools(Path(profdata), Path(cov))
    try:
        installed = conda.install(f"the tools of LLVM {major}", [f"llvm-tools ={major}"])
    except HarnessError as error:
        raise HarnessError(f"{error} `rustup component add llvm-tools` would do too.") from error
    return CoverageTools(installed / "llvm-profdata", installed / "llvm-cov")


def _major_of(tool: str) -> str:
    with contextlib.suppress(HarnessError, OSError):
        return _major_in(command.output([tool, "--version"], HarnessError).decode())
    return ""


def _major_in(said: str) -> str:
    found = re.search(r"LLVM version:? (\d+)", said)
    return found[1] if found else ""
