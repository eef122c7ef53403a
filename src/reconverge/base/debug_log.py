"""The debug log. Each module logs to `logging.getLogger(__name__)`, and this says where that goes.

It goes to each trial's harness.log, to the terminal with -v, and to a file if a command crashes.
"""

import collections
import contextlib
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from reconverge.base import progress

FILE = "harness.log"
_VERBOSE = "_RECONVERGE_VERBOSE"
"""Workers are processes of their own, and learn of -v through this variable."""
_RECENT = 2_000

_FORMAT = logging.Formatter(
    "%(asctime)s.%(msecs)03dZ %(threadName)s %(name)s: %(message)s", "%Y-%m-%dT%H:%M:%S"
)
_FORMAT.converter = time.gmtime


class _Handler(logging.Handler):
    """Keeps the latest lines, and passes each on to the trial under way, which scrubs it first."""

    def __init__(self) -> None:
        super().__init__()
        self.recent: collections.deque[str] = collections.deque(maxlen=_RECENT)
        self.trials: list[Callable[[str], str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        line = _FORMAT.format(record)
        # The slice is a copy, so a trial may end meanwhile.
        if current := self.trials[-1:]:
            line = current[0](line)
        self.recent.append(line)
        if os.environ.get(_VERBOSE):
            progress.say(line)


_HANDLER = _Handler()
_LOGGER = logging.getLogger("reconverge")
_LOGGER.setLevel(logging.DEBUG)
_LOGGER.addHandler(_HANDLER)
# pytest would print a failed test's lines, with their secrets. It adds its handler to the root
# logger, and to each logger that does not propagate.
_LOGGER.propagate = False
_LOGGER.addHandler = lambda hdlr: None  # type: ignore[method-assign]


def show_live() -> None:
    os.environ[_VERBOSE] = "1"


@contextlib.contextmanager
def into(folder: Path, scrub: Callable[[str], str]) -> Iterator[None]:
    """Write the log into a trial's folder. At the end, scrub it again of what was learnt late."""

    def save(line: str) -> str:
        line = scrub(line)
        # A full disk is reported by the history.
        with contextlib.suppress(OSError), path.open("a", encoding="utf-8") as file:
            file.write(f"{line}\n")
        return line

    path = folder / FILE
    _HANDLER.trials.append(save)
    try:
        yield
    finally:
        _HANDLER.trials.remove(save)
        with contextlib.suppress(OSError):
            path.write_text(scrub(path.read_text(encoding="utf-8")), encoding="utf-8")


def crashed(error: Exception) -> str:
    """Save the latest lines with an unexpected error's traceback. Return the line for the user."""
    _LOGGER.error("an unexpected error", exc_info=error)
    try:
        handle, path = tempfile.mkstemp(prefix="reconverge.", suffix=f".{FILE}")
        with os.fdopen(handle, "w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in list(_HANDLER.recent))
    except OSError:
        return unexpected(error, "the output of -v")
    return unexpected(error, path)


def unexpected(error: Exception, log: str) -> str:
    said = str(error).partition("\n")[0]
    return f"unexpected {type(error).__name__}: {said}. Its traceback is in {log}"
