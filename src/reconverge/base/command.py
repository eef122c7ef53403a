"""Run a program of the machine's for what it prints."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path


def output(
    argv: Sequence[str | Path],
    refusal: Callable[[str], Exception],
    *,
    given: bytes = b"",
    cwd: Path | None = None,
) -> bytes:
    """Return a program's output. If it fails, raise the error that `refusal` makes of stderr."""
    done = subprocess.run(argv, input=given, cwd=cwd, capture_output=True, check=False)
    if done.returncode:
        raise refusal((done.stderr or done.stdout).decode(errors="replace").strip())
    return done.stdout
