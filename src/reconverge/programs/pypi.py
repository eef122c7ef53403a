"""Programs from Python packages, each set in an environment of its own."""

import importlib.util
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from reconverge.programs import cache, conda


def install(
    name: str, requirements: Sequence[str], home: Path | None = None, python: str = ""
) -> Path:
    """Install requirements, and return the environment's bin folder. `python` is such as 3.12."""

    def make(job: cache.Job) -> None:
        job.run([_interpreter(python), "-m", "venv", job.folder])
        job.run([job.folder / "bin" / "pip", "install", *requirements])

    def intact(folder: Path) -> bool:
        return (folder / "bin" / "python").exists()

    inputs = [*requirements, python or sys.version]
    return cache.entry(name, inputs, make, intact=intact, home=home) / "bin"


def _interpreter(wanted: str) -> Path:
    """Our own if it will do. Debian and Ubuntu ship the part of it that installs pip apart."""
    ours = "{}.{}".format(*sys.version_info)
    if wanted in ("", ours) and importlib.util.find_spec("ensurepip"):
        return Path(sys.executable)
    return conda.install(f"Python {wanted or ours}", [f"python ={wanted or ours}"]) / "python"


def name_of(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
