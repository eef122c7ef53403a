"""The `nft` program, which kube-proxy runs. Neither conda-forge nor a Go module has it."""

import os
import shlex
import shutil
from pathlib import Path

from reconverge.base.errors import HarnessError
from reconverge.tools import cache

_PACKAGE = "nftables"


def install() -> Path:
    """The folder of the system's nft, or of one unpacked from the distribution's package."""
    if found := shutil.which("nft", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin"):
        return Path(found).parent
    if not shutil.which("apt-get"):
        raise HarnessError(f"the embedded node needs the program nft. Install {_PACKAGE}.")
    return cache.entry(_PACKAGE, [Path("/etc/os-release").read_bytes()], _unpack) / "bin"


def _unpack(job: cache.Job) -> None:
    """Have apt check and download into our folder. The system's own state is only read."""
    state, tree = job.folder / "apt", job.folder / "tree"
    for folder in ("lists/partial", "archives/partial"):
        (state / folder).mkdir(parents=True)
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (state / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    options = [
        f"--config-file={state / 'apt.conf'}",
        f"-oDir::State::Lists={state / 'lists'}",
        f"-oDir::Cache={state}",
        "-oDebug::NoLocking=1",
        "-oAPT::Sandbox::User=root",
    ]
    job.run(["apt-get", "update", *options])
    download = ["--download-only", "--no-install-recommends", "--reinstall", "--yes"]
    job.run(["apt-get", "install", *options, *download, _PACKAGE])
    for package in (state / "archives").glob("*.deb"):
        job.run(["dpkg-deb", "--extract", package, tree])
    shutil.rmtree(state)

    libraries = ":".join(sorted({str(path.parent) for path in tree.rglob("lib*.so*")}))
    program = next(tree.rglob("sbin/nft"))
    wrapper = job.folder / "bin" / "nft"
    wrapper.parent.mkdir()
    command = f"LD_LIBRARY_PATH={shlex.quote(libraries)} exec {shlex.quote(str(program))}"
    wrapper.write_text(f'#!/bin/sh\n{command} "$@"\n')
    wrapper.chmod(0o755)
    job.run([wrapper, "--version"])
