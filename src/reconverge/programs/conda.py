"""Programs from conda-forge."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reconverge.base import children, downloads, settings
from reconverge.base.errors import HarnessError
from reconverge.programs import cache, conda_client
from reconverge.programs.conda_client import CHANNEL, Package
from reconverge.programs.job import Job

LOCK = Path(__file__).parent / "pins" / "conda-lock.json"
_PINNED = re.compile(r"[\w.-]+ *(==[\w.]+|[= ]\d+\.\d+\.[\w.]+)([= ]\w+)?")


def install(name: str, specs: Sequence[str], state: str = "") -> Path:
    """Install packages into a prefix of their own, and return its bin folder.

    Specs in the lock file install exactly what it lists. Others are solved once, and checked
    against the hashes that the channel publishes. Another `state` is another entry.
    """
    platform = conda_client.platform()
    locked = _locked(specs)

    def make(job: Job) -> None:
        cache.refuse_if_offline()
        if job.is_a_repair:
            # An installed file is a link to the one here, so that is damaged too.
            shutil.rmtree(cache.root() / "conda" / "packages", ignore_errors=True)
        _deliver("install", specs, locked, str(job.folder))

    def intact(folder: Path) -> bool:
        return (folder / "bin").is_dir()

    inputs = [*specs, platform, json.dumps(locked), *filter(None, [state])]
    return cache.entry(name, inputs, make, intact=intact) / "bin"


def install_for_linux(specs: Sequence[str], subdir: str, folder: Path, prefix: str) -> None:
    """Install packages into `folder`, for an image in which that will be `prefix`."""
    cache.refuse_if_offline()
    _deliver("install for Linux", specs, subdir, str(folder), prefix)


def _deliver(function: str, specs: Sequence[str], *arguments: object) -> None:
    try:
        _ask(function, specs, *arguments)
    except downloads.StalledError:
        raise
    except HarnessError as error:
        raise HarnessError(f"{CHANNEL} did not deliver {', '.join(specs)}: {error}") from error


def is_locked(specs: Sequence[str]) -> bool:
    """Whether the lock file has packages for these specs, on this kind of machine."""
    return bool(_locked(specs))


def _locked(specs: Sequence[str]) -> Any:
    return json.loads(LOCK.read_text()).get(" ".join(specs), {}).get(conda_client.platform())


def present_state(name: str, specs: Sequence[str], home: Path) -> str:
    """The packages that some specs stand for now. Empty if each names one release."""

    def solve(_: Job) -> str:
        cache.refuse_if_offline()
        return json.dumps(pin(specs, conda_client.platform()))

    if all(_PINNED.fullmatch(spec) for spec in specs):
        return ""
    return cache.present_state(name, [*specs], solve, home=home)


def versions(name: str) -> list[str] | None:
    """Those of a package that the channel has for this machine. None, if it cannot be reached."""
    try:
        return None if settings.is_offline() else list(_ask("versions", name))
    except HarnessError:
        return None


def pin(specs: Sequence[str], platform: str) -> list[Package]:
    """Solve specs for a platform, as the lock file holds them."""
    return list(_ask("pin", specs, platform))


def _ask(function: str, *arguments: object) -> Any:
    given = json.dumps([str(cache.root() / "conda"), *arguments])
    argv = [sys.executable, "-P", conda_client.__file__, function, given]
    with children.started(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as client:
        printed, complaints = downloads.finish(
            client, lambda: downloads.host_of(conda_client.url())
        )
    if client.returncode:
        said = complaints.decode(errors="replace").strip()
        raise HarnessError(f"its client exited with {client.returncode}. {said}")
    answer = json.loads(printed)
    if "error" in answer:
        raise HarnessError(answer["error"])
    return answer["result"]
