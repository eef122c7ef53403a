"""Programs from Python packages, each set in an environment of its own."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from reconverge.programs import cache


def install(name: str, requirements: Sequence[str], home: Path | None = None) -> Path:
    """Install requirements, and return the environment's bin folder."""

    def make(job: cache.Job) -> None:
        job.run([sys.executable, "-m", "venv", job.folder])
        job.run([job.folder / "bin" / "pip", "install", *requirements])

    return cache.entry(name, [*requirements, sys.version], make, home=home) / "bin"


def name_of(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
