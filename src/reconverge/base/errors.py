"""The errors that stop a trial or a command, and their wording."""

import difflib
import errno
import re
from collections.abc import Iterable
from pathlib import Path

from reconverge.base.printable import without_colours

_TAIL_LINES = 15
_TAIL_BYTES = 16_384
_LINE_WIDTH = 400


class BadInputError(Exception):
    """A file, name or option is wrong. The message says where, and how to fix it."""


class HarnessError(Exception):
    """Something that a trial needs did not work, so the trial proves nothing."""


class ExpiredError(Exception):
    """The target missed a deadline or failed a command, so the remaining steps are skipped."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for an unknown name, with the nearest known one and the list of all."""
    names = list(known)
    near = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return f"unknown {what} {name!r}.{hint} Choose from: {', '.join(names) or '(none)'}."


def log_tail(log: Path, *, skip: str = "(?!)") -> str:
    """The end of a log, indented to follow a message, without the lines that match `skip`."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
            lines = without_colours(file.read().decode(errors="replace")).splitlines()
    except OSError:
        lines = []
    lines = [line for line in lines if not re.match(skip, line)][-_TAIL_LINES:]
    if not lines:
        return " Its log is empty."
    return " Its log ends:\n" + "\n".join(f"    {line[:_LINE_WIDTH]}" for line in lines)


def explain(error: BaseException) -> str:
    """One message for whatever stopped the harness."""
    if isinstance(error, BadInputError | HarnessError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        where = f" while writing {error.filename}" if error.filename else ""
        return f"the disk is full{where}. Free some space and run again."
    return f"{type(error).__name__}: {error}"
