"""What lets us see inside a target, with no edit of its source: call sites, coverage, its clock.

An instrumented program does nothing unusual unless the variables below are set.
"""

import os
from collections.abc import Mapping
from pathlib import Path

API_HOST = "RECONVERGE_API_HOST"
"""The host and port whose requests get the header. No other server is sent it."""
OWN_CODE = "RECONVERGE_OWN_CODE"
"""A regular expression for the target's own files. Its last group is the path to show."""
COUNTERS = "GOCOVERDIR"
"""The folder in which a Go program keeps its coverage counters up to date."""
LINES = "RECONVERGE_LINES"
"""The folder in which a Python program keeps the lines that it has run."""
COVERAGE_PY = "RECONVERGE_COVERAGE_PY"
"""The `__init__.py` of the coverage.py that it counts them with."""
CLOCK = "RECONVERGE_CLOCK"
"""A Unix socket that a Go program connects to, and is told how far to move its clock on."""

_FOR_PYTHON = Path(__file__).with_name("python")


def for_python(variables: Mapping[str, str]) -> dict[str, str]:
    """What to change in a process's variables, so that Python runs our `sitecustomize`."""
    folders = [str(_FOR_PYTHON), variables.get("PYTHONPATH", "")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
