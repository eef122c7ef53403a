"""The user's Enter key, for the moments at which a trial waits for a person."""

import os
import select

_descriptor = 0


def listen_on(descriptor: int) -> None:
    """Read from somewhere other than stdin, which pytest and multiprocessing replace."""
    global _descriptor  # noqa: PLW0603
    _descriptor = descriptor


def entered(within: float | None = None) -> bool:
    """Wait for a line. The end of the input counts as one, so a job with no terminal goes on."""
    if not select.select([_descriptor], [], [], within)[0]:
        return False
    while os.read(_descriptor, 1) not in (b"", b"\n"):
        pass
    return True
