"""What makes a target's requests name the lines that sent them, with no edit of its source.

An instrumented program does nothing unusual unless both variables below are set.
"""

import os
from collections.abc import Mapping
from pathlib import Path

API_HOST = "RECONVERGE_API_HOST"
"""The host and port whose requests get the header. No other server is sent it."""
OWN_CODE = "RECONVERGE_OWN_CODE"
"""A regular expression for the target's own files. Its last group is the path to show."""

_FOR_PYTHON = Path(__file__).with_name("python")


def for_python(variables: Mapping[str, str]) -> dict[str, str]:
    """What to change in a process's variables, so that Python runs our `sitecustomize`."""
    folders = [str(_FOR_PYTHON), variables.get("PYTHONPATH", "")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
