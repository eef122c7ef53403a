"""An image's first layer, made of conda packages. With a shell and a C library, it is a system."""

import hashlib
import shutil
import tarfile
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from reconverge.images import oci
from reconverge.programs import cache, conda
from reconverge.programs.conda_client import GLIBC
from reconverge.programs.job import Job

_SUBDIRS = {"amd64": "linux-64", "arm64": "linux-aarch64"}
# What the scripts and probes of most pods count on.
_BASICS = ("bash", "coreutils", "findutils", "grep", "sed")
# They count on this too, and conda-forge has none for every architecture.
_HOSTNAME = b"""#!/bin/sh
name=$(uname -n)
case $1 in
  -i | -I | --ip-address) set -- $(getent hosts "$name"); echo "$1" ;;
  -f | --fqdn) set -- $(getent hosts "$name"); echo "${2:-$name}" ;;
  -d | --domain) set -- $(getent hosts "$name"); echo "${2#*.}" ;;
  *) echo "$name" ;;
esac
"""
_FOR_COMPILERS = ("usr/include", "usr/conda-meta", "usr/*-conda*-linux-gnu", "*.a")
_FOR_READERS = ("usr/share/doc", "usr/share/man", "usr/share/info", "usr/man", "usr/doc")
_LAYER, _DIGEST = "layer.tar", "digest"


def of(specs: Sequence[str], architecture: str) -> oci.Layer:
    """The packages are under /usr. Specs that name no one release are solved once."""
    subdir = _SUBDIRS[architecture]
    wanted = [*specs, *_BASICS, f"sysroot_{subdir} ={GLIBC}"]

    def make(job: Job) -> None:
        prefix = job.folder / "usr"
        conda.install_for_linux(wanted, subdir, prefix, "/usr")
        if not (hostname := prefix / "bin/hostname").exists():
            hostname.write_bytes(_HOSTNAME)
            hostname.chmod(0o755)
        _pack(prefix, job.folder / _LAYER)
        shutil.rmtree(prefix)
        with (job.folder / _LAYER).open("rb") as layer:
            digest = hashlib.file_digest(layer, "sha256").hexdigest()
        (job.folder / _DIGEST).write_text(f"sha256:{digest}")

    folder = cache.entry(
        f"an image of {specs[0].split()[0]}", [*wanted, subdir, _HOSTNAME.decode()], make
    )
    return oci.Layer((folder / _DIGEST).read_text(), folder / _LAYER)


def _pack(prefix: Path, archive: Path) -> None:
    def kept(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        is_spare = any(fnmatchcase(entry.name, name) for name in (*_FOR_COMPILERS, *_FOR_READERS))
        return None if is_spare else oci.anonymous(entry)

    system = next(prefix.glob("*-conda-linux-gnu/sysroot"))
    with tarfile.open(archive, "w") as tar:
        tar.add(prefix, "usr", filter=kept)
        tar.add(system / "lib64", "lib64", filter=kept)
        for program in ("getent", "locale"):
            tar.add(system / "usr/bin" / program, f"bin/{program}", filter=kept)
        links = {f"bin/{path.name}": f"../usr/bin/{path.name}" for path in prefix.glob("bin/*")}
        for name, target in sorted((links | {"bin/sh": "bash", "lib": "lib64"}).items()):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            tar.addfile(link)
