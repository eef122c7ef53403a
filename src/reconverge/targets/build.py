"""A target's own build command."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from reconverge.base import progress
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.programs.job import FailedError, Job


class BuildError(FailedError, BadInputError):
    """The user's code does not build."""


def once(title: str, argv: Sequence[str], *, folder: Path, path: str, output: Path) -> None:
    """Run it in `folder`, with the user's own network, unless another worker has."""
    output.mkdir(parents=True, exist_ok=True)
    job, outcome = Job(output, Path(f"{output}.log")), Path(f"{output}.outcome")
    with FileLock(f"{output}.lock"):
        if not outcome.exists():
            failure = ""
            try:
                with progress.working(f"building {title}", title, job.latest):
                    job.run(argv, cwd=folder, env={"PATH": path}, logs_output=True)
            except HarnessError as error:
                failure = f"{title}: the `build` command failed: {error}"
            outcome.write_text(failure, encoding="utf-8")
    if failure := outcome.read_text(encoding="utf-8"):
        raise BuildError(failure, job.log)
