"""Programs from Python packages, each set in an environment of its own."""

import importlib.util
import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reconverge.base import downloads
from reconverge.programs import cache, conda
from reconverge.programs.job import Job

_PINNED = re.compile(r"[\w.-]+(\[[\w., -]*\])? *===? *[\w.!+-]+ *(;.*)?")
# pip keeps the wheel that it built from an archive by the archive's address, not by its content.
_LOCAL_ARCHIVE = re.compile(rb"file:|--find-links|^-f|\.(tar\.\w+|tgz|zip)\b", re.MULTILINE)
_FROM_A_FOLDER = "a folder"


@dataclass(frozen=True)
class Installed:
    bin: Path
    state: str
    """The packages that pip chose, unless each requirement names one release."""


def install(
    name: str, requirements: Sequence[str], *, folder: Path, home: Path, python: str = ""
) -> Installed:
    """Paths are relative to `folder`. `home` is the run's, and `python` is such as 3.12."""
    named = (
        folder / re.sub(r"^.*file://|^-r|\[.*", "", requirement) for requirement in requirements
    )
    files = [path.read_bytes() for path in named if os.path.isfile(path)]  # noqa: PTH113
    arguments = list(requirements)
    if any(map(_LOCAL_ARCHIVE.search, [*map(os.fsencode, requirements), *files])):
        arguments.append("--no-cache-dir")

    def make(job: Job) -> None:
        _make_environment(job, python)
        _pip(job, job.folder, folder, *arguments)

    def resolve(job: Job) -> str:
        empty = cache.entry("pip", [python or sys.version], lambda j: _make_environment(j, python))
        flags = ("--dry-run", "--ignore-installed", f"--report={job.folder / 'report.json'}")
        _pip(job, empty, folder, *flags, *arguments)
        chosen = json.loads((job.folder / "report.json").read_bytes())["install"]
        return "\n".join(sorted(map(_describe, chosen)))

    def intact(made: Path) -> bool:
        return (made / "bin" / "python").exists()

    inputs: list[str | bytes] = [*requirements, python or sys.version]
    state = ""
    if all(_is_pinned(requirement, folder) for requirement in requirements):
        inputs += files
    else:
        # Offline, an earlier answer holds only for files that are still the same.
        state = cache.present_state(name, [*inputs, str(folder), *files], resolve, home=home)
        inputs.append(state)
    # pip has no digest for a folder, so what comes from one is installed in each run.
    place = home if _FROM_A_FOLDER in state else None
    return Installed(cache.entry(name, inputs, make, intact=intact, home=place) / "bin", state)


def _is_pinned(requirement: str, folder: Path) -> bool:
    """Whether it names one release, or is a file in which each line does."""
    path = folder / requirement.removeprefix("-r")
    if not requirement.startswith("-r") or not os.path.isfile(path):  # noqa: PTH113
        return bool(_PINNED.fullmatch(requirement))
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    bare = (re.sub(r"(^|\s)(#|--hash|\\$).*", "", line).strip() for line in lines)
    return all(_PINNED.fullmatch(line) for line in bare if line)


def _make_environment(job: Job, python: str) -> None:
    job.run([_interpreter(python), "-m", "venv", job.folder])


def _pip(job: Job, environment: Path, folder: Path, *arguments: str) -> None:
    def index() -> str:
        return downloads.host_of(os.environ.get("PIP_INDEX_URL", "")) or "pip's index"

    job.run([environment / "bin" / "pip", "install", *arguments], cwd=folder, downloads_from=index)


def _describe(chosen: dict[str, Any]) -> str:
    """One package of pip's report, by its content."""
    source, package = chosen["download_info"], chosen["metadata"]
    if digest := source.get("archive_info", {}).get("hash"):
        content = digest
    elif "vcs_info" in source:
        content = source["vcs_info"]["commit_id"]
    else:
        content = _FROM_A_FOLDER
    return f"{package['name']} {package['version']} {content}"


def _interpreter(wanted: str) -> Path:
    """Our own if it will do. Debian and Ubuntu ship the part of it that installs pip apart."""
    ours = "{}.{}".format(*sys.version_info)
    if wanted in ("", ours) and importlib.util.find_spec("ensurepip"):
        return Path(sys.executable)
    return conda.install(f"Python {wanted or ours}", [f"python ={wanted or ours}"]) / "python"


def name_of(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
