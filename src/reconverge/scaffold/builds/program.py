"""One way to build and start an operator."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Program:
    what: str
    top: dict[str, Any]
    """The keys for the top of the target file, such as `build`."""
    run: dict[str, Any]
    """Those of `run`."""
    alone: dict[str, Any] = field(default_factory=dict)
    """Those that take their place if there are no manifests."""
    guesses: dict[str, str] = field(default_factory=dict)
    """What is unsure about a key."""
    timeout: str = ""
    """For waits, if its framework retries too slowly for the default."""
    generates: tuple[str, ...] = ()
    """The folders into which its build may write CRDs."""
    installs_crds: tuple[str, ...] = ()
    """A command with which what was built installs them."""
    files: dict[str, str] = field(default_factory=dict)
    """What its build needs beside the target file, by name."""
