"""Run a program of the machine's for what it prints."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from reconverge.base import children, downloads


def output(
    argv: Sequence[str | Path],
    refusal: Callable[[str], Exception],
    *,
    given: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    downloads_from: Callable[[], str] | None = None,
) -> bytes:
    """Return a program's output. If it fails, raise the error that `refusal` makes of stderr."""
    pipe = subprocess.PIPE
    options: dict[str, Any] = {"cwd": cwd, "env": {**os.environ, **(env or {})}}
    if downloads_from:
        with children.started(argv, stdout=pipe, stderr=pipe, **options) as child:
            printed, complaints = downloads.finish(child, downloads_from)
        code = child.returncode
    else:
        done = subprocess.run(argv, input=given, capture_output=True, check=False, **options)
        printed, complaints, code = done.stdout, done.stderr, done.returncode
    if code:
        raise refusal((complaints or printed).decode(errors="replace").strip())
    return printed
