"""Programs from conda-forge."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reconverge.base import children, settings
from reconverge.base.errors import HarnessError
from reconverge.programs import cache, conda_client
from reconverge.programs.conda_client import CHANNEL, Package

LOCK = Path(__file__).parent / "pins" / "conda-lock.json"


def install(name: str, specs: Sequence[str]) -> Path:
    """Install packages into a prefix of their own, and return its bin folder.

    Specs in the lock file install exactly what it lists. Others are solved once, and checked
    against the hashes that the channel publishes.
    """
    platform = conda_client.platform()
    locked = json.loads(LOCK.read_text()).get(" ".join(specs), {}).get(platform)

    def make(job: cache.Job) -> None:
        cache.refuse_if_offline()
        try:
            _ask("install", specs, locked, str(job.folder))
        except HarnessError as error:
            raise HarnessError(f"{CHANNEL} did not deliver {', '.join(specs)}: {error}") from error

    def intact(folder: Path) -> bool:
        return (folder / "bin").is_dir()

    return cache.entry(name, [*specs, platform, json.dumps(locked)], make, intact=intact) / "bin"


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

    def start() -> subprocess.Popen[bytes]:
        argv = [sys.executable, "-P", conda_client.__file__, function, given]
        return subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    with children.ended_at_exit(start) as client:
        printed, complaints = client.communicate()
    if client.returncode:
        said = complaints.decode(errors="replace").strip()
        raise HarnessError(f"its client exited with {client.returncode}. {said}")
    answer = json.loads(printed)
    if "error" in answer:
        raise HarnessError(answer["error"])
    return answer["result"]
