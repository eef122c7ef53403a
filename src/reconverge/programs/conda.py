"""Programs from conda-forge. The only module that uses rattler."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rattler

from reconverge.base import settings
from reconverge.base.errors import HarnessError
from reconverge.programs import cache

LOCK = Path(__file__).parent / "pins" / "conda-lock.json"
_CHANNEL = "conda-forge"

Package = dict[str, Any]


def install(name: str, specs: Sequence[str]) -> Path:
    """Install packages into a prefix of their own, and return its bin folder.

    Specs in the lock file install exactly what it lists. Others are solved once, and checked
    against the hashes that the channel publishes.
    """
    platform = str(rattler.Subdir.current())
    locked = json.loads(LOCK.read_text()).get(" ".join(specs), {}).get(platform)

    def make(job: cache.Job) -> None:
        cache.refuse_if_offline()
        try:
            asyncio.run(_install(specs, locked, job.folder))
        except Exception as error:  # rattler's errors share no base class
            raise HarnessError(f"{_CHANNEL} did not deliver {', '.join(specs)}: {error}") from error

    def intact(folder: Path) -> bool:
        return (folder / "bin").is_dir()

    return cache.entry(name, [*specs, platform, json.dumps(locked)], make, intact=intact) / "bin"


def versions(name: str) -> list[str] | None:
    """Those of a package that the channel has for this machine. None, if it cannot be reached."""
    if settings.is_offline():
        return None
    gateway = rattler.Gateway(cache_dir=cache.root() / "conda" / "index")
    asking = gateway.query([_CHANNEL], [rattler.Subdir.current()], [name], recursive=False)
    try:
        return sorted({str(record.version) for found in asyncio.run(asking) for record in found})
    except Exception:  # rattler's errors share no base class
        return None


def pin(specs: Sequence[str], platform: str) -> list[Package]:
    """Solve specs for a platform, as the lock file holds them."""
    system = ("__osx", "12.0") if platform.startswith("osx") else ("__glibc", "2.28")
    build = rattler.BuildString("0")
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), build)
        for name, version in (system, ("__unix", "0"))
    ]
    records = asyncio.run(_solve(specs, rattler.Subdir(platform), virtual))
    return [
        {"file": f"{record.subdir}/{record.file_name}", "sha256": (record.sha256 or b"").hex()}
        for record in sorted(records, key=lambda record: record.file_name)
    ]


async def _solve(
    specs: Sequence[str], platform: rattler.Subdir, virtual: Sequence[Any]
) -> list[rattler.RepoDataRecord]:
    return await rattler.solve(
        [_CHANNEL],
        specs,
        gateway=rattler.Gateway(cache_dir=cache.root() / "conda" / "index"),
        platforms=[platform, "noarch"],
        virtual_packages=virtual,
    )


async def _install(specs: Sequence[str], locked: list[Package] | None, prefix: Path) -> None:
    if locked:
        records = [_record(package) for package in locked]
    else:
        records = await _solve(specs, rattler.Subdir.current(), rattler.VirtualPackage.detect())
    await rattler.install(
        records,
        prefix,
        cache_dir=cache.root() / "conda" / "packages",
        execute_link_scripts=False,
        show_progress=False,
    )


def _record(package: Package) -> rattler.RepoDataRecord:
    subdir, file = package["file"].split("/")
    name, version, build = file.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    channel = rattler.Channel(_CHANNEL).base_url
    sha256 = bytes.fromhex(package["sha256"])
    record = rattler.PackageRecord(
        name, version, rattler.BuildString(build), 0, subdir, sha256=sha256
    )
    return rattler.RepoDataRecord(record, file, channel + package["file"], channel)
