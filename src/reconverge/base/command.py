"""Run a program of the machine's for what it prints."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path


def output(
    argv: Sequence[str | Path],
    refusal: Callable[[str], Exception],
    *,
    given: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> bytes:
    """Return a program's output. If it fails, raise the error that `refusal` makes of stderr."""
    env = {**os.environ, **(env or {})}
    done = subprocess.run(argv, input=given, cwd=cwd, env=env, capture_output=True, check=False)
    if done.returncode:
        raise refusal((done.stderr or done.stdout).decode(errors="replace").strip())
    return done.stdout
