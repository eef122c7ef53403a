"""A program that asks conda-forge. The only module that uses rattler.

Its arguments are a function's name and a JSON list. It prints the result or the error as JSON.
rattler's threads call into Python, and crash a process that is exiting meanwhile. So they get a
process of their own, which ends without shutting Python down.
"""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

import rattler

CHANNEL = "conda-forge"
GLIBC = "2.28"

Package = dict[str, Any]


def platform() -> str:
    """It starts no thread, so any process may call it."""
    return str(rattler.Subdir.current())


def url() -> str:
    """It starts no thread either."""
    return rattler.Channel(CHANNEL).base_url


async def _install(
    cache: Path, specs: Sequence[str], locked: list[Package] | None, prefix: str
) -> None:
    if locked:
        records = [_record(package) for package in locked]
    else:
        records = await _solve(cache, specs, platform(), rattler.VirtualPackage.detect())
    await rattler.install(
        records,
        prefix,
        cache_dir=cache / "packages",
        execute_link_scripts=False,
        show_progress=False,
    )


async def _install_for_linux(
    cache: Path, specs: Sequence[str], subdir: str, folder: str, prefix: str
) -> None:
    """Into `folder`, for a machine on which that will be `prefix`."""
    await rattler.install(
        await _solve(cache, specs, subdir, _oldest_system(subdir)),
        folder,
        cache_dir=cache / "packages",
        platform=rattler.Subdir(subdir),
        execute_link_scripts=False,
        show_progress=False,
        alternative_target_prefix=prefix,
    )


async def _versions(cache: Path, name: str) -> list[str]:
    gateway = rattler.Gateway(cache_dir=cache / "index")
    answers = await gateway.query([CHANNEL], [rattler.Subdir.current()], [name], recursive=False)
    return sorted({str(record.version) for found in answers for record in found})


def _oldest_system(subdir: str) -> list[rattler.GenericVirtualPackage]:
    system = [("__osx", "12.0")]
    if subdir.startswith("linux"):
        system = [("__glibc", GLIBC), ("__linux", "4.18")]
    build = rattler.BuildString("0")
    return [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), build)
        for name, version in (*system, ("__unix", "0"))
    ]


async def _pin(cache: Path, specs: Sequence[str], subdir: str) -> list[Package]:
    records = await _solve(cache, specs, subdir, _oldest_system(subdir))
    return [
        {"file": f"{record.subdir}/{record.file_name}", "sha256": (record.sha256 or b"").hex()}
        for record in sorted(records, key=lambda record: record.file_name)
    ]


async def _solve(
    cache: Path, specs: Sequence[str], subdir: str, virtual: Sequence[Any]
) -> list[rattler.RepoDataRecord]:
    return await rattler.solve(
        [CHANNEL],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        platforms=[rattler.Subdir(subdir), "noarch"],
        virtual_packages=virtual,
    )


def _record(package: Package) -> rattler.RepoDataRecord:
    subdir, file = package["file"].split("/")
    name, version, build = file.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    channel = url()
    sha256 = bytes.fromhex(package["sha256"])
    record = rattler.PackageRecord(
        name, version, rattler.BuildString(build), 0, subdir, sha256=sha256
    )
    return rattler.RepoDataRecord(record, file, channel + package["file"], channel)


async def _answer(function: str, cache: str, *arguments: object) -> dict[str, object]:
    functions: dict[str, Callable[..., Awaitable[object]]]
    functions = {"install": _install, "versions": _versions, "pin": _pin}
    functions["install for Linux"] = _install_for_linux
    try:
        return {"result": await functions[function](Path(cache), *arguments)}
    except Exception as error:  # rattler's errors share no base class
        return {"error": str(error)}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_answer(sys.argv[1], *json.loads(sys.argv[2])))), flush=True)
    os._exit(0)
