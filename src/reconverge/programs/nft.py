"""The `nft` program, which kube-proxy runs. Neither conda-forge nor a Go module has it."""

import os
import shlex
import shutil
from pathlib import Path

from reconverge.programs import cache, debian

_PACKAGE = "nftables"


def _system_wide() -> str | None:
    return shutil.which("nft", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin")


def why_not() -> str | None:
    if _system_wide() or shutil.which("apt-get"):
        return None
    return f"the embedded node needs the program nft, from the package {_PACKAGE}"


def install() -> Path:
    """The folder of the system's nft, or of one unpacked from the distribution's package."""
    if found := _system_wide():
        return Path(found).parent
    return cache.entry(_PACKAGE, [Path("/etc/os-release").read_bytes()], _unpack) / "bin"


def _unpack(job: cache.Job) -> None:
    tree = debian.unpack(job, [_PACKAGE])
    libraries = ":".join(sorted({str(path.parent) for path in tree.rglob("lib*.so*")}))
    program = next(tree.rglob("sbin/nft"))
    wrapper = job.folder / "bin" / "nft"
    wrapper.parent.mkdir()
    command = f"LD_LIBRARY_PATH={shlex.quote(libraries)} exec {shlex.quote(str(program))}"
    wrapper.write_text(f'#!/bin/sh\n{command} "$@"\n')
    wrapper.chmod(0o755)
    job.run([wrapper, "--version"])
