"""Programs from Python packages, each set in an environment of its own."""

import sys
from collections.abc import Sequence
from pathlib import Path

from reconverge.tools import cache


def install(name: str, requirements: Sequence[str]) -> Path:
    """Install requirements, and return the environment's bin folder."""

    def make(job: cache.Job) -> None:
        job.run([sys.executable, "-m", "venv", job.folder])
        job.run([job.folder / "bin" / "pip", "install", *requirements])

    return cache.entry(name, [*requirements, sys.version], make) / "bin"
