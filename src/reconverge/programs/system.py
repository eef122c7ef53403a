"""Programs that neither conda-forge nor a Go module has: the system's, or its package's."""

import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from reconverge.programs import cache, debian
from reconverge.programs.job import Job


@dataclass(frozen=True)
class SystemProgram:
    name: str
    package: str

    def why_not(self) -> str | None:
        if self._system_wide() or shutil.which("apt-get"):
            return None
        return f"it needs the program {self.name}, from the package {self.package}"

    def install(self) -> Path:
        """The system's, or one that is unpacked into the cache."""
        if found := self._system_wide():
            return Path(found)
        release = Path("/etc/os-release").read_bytes()
        return cache.entry(self.package, [release], self._unpack) / "bin" / self.name

    def _system_wide(self) -> str | None:
        return shutil.which(self.name, path=f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin")

    def _unpack(self, job: Job) -> None:
        tree = debian.unpack(job, [self.package])
        libraries = ":".join(sorted({str(path.parent) for path in tree.rglob("lib*.so*")}))
        program = next(tree.rglob(f"*bin/{self.name}"))
        wrapper = job.folder / "bin" / self.name
        wrapper.parent.mkdir()
        path = shlex.quote(libraries) + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        command = f"LD_LIBRARY_PATH={path} exec {shlex.quote(str(program))}"
        wrapper.write_text(f'#!/bin/sh\n{command} "$@"\n')
        wrapper.chmod(0o755)
        job.run([wrapper, "--version"])


NFT = SystemProgram("nft", "nftables")
"""kube-proxy runs it."""
PROOT = SystemProgram("proot", "proot")
"""Shows a process its pod's files where there are no namespaces, by tracing its system calls."""
