"""Debian packages, unpacked into the cache. Nothing is installed on the system."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from reconverge.programs import cache
from reconverge.programs.job import Job


def unpack(job: Job, packages: Sequence[str]) -> Path:
    """A tree with the packages, and with those of their dependencies that the system lacks.

    apt checks and downloads into the job's folder. The system's own state is only read.
    """
    cache.refuse_if_offline()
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
    job.run(["apt-get", "update", *options], downloads_from=_mirror)
    download = ["--download-only", "--no-install-recommends", "--reinstall", "--yes"]
    job.run(["apt-get", "install", *options, *download, *packages], downloads_from=_mirror)
    for package in (state / "archives").glob("*.deb"):
        job.run(["dpkg-deb", "--extract", package, tree])
    shutil.rmtree(state)
    return tree


def _mirror() -> str:
    return "apt's mirror"
