"""The commands that make one thing, and their log."""

import contextlib
import logging
import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reconverge.base import children, downloads, settings
from reconverge.base.errors import HarnessError, log_tail

_log = logging.getLogger(__name__)

# Builds run at the lowest priority, so that they do not slow the trials that are under way.
_LOWEST = 19
_ERROR = re.compile(rb"\berrors?\b(?![/.-]\w)|\bfatal\b|^\S+:\d+:\d+: (?!warning|note)", re.I)
_MOST_ERRORS = 8
# Go compiles in silence, so its last download would seem to hang for minutes.
_NEWS_FOR = 20.0


class FailedError(HarnessError):
    """A command of a job has failed."""

    def __init__(self, message: str, log: Path) -> None:
        super().__init__(message)
        self.log = log


@dataclass(frozen=True)
class Job:
    """An empty folder to fill, and a log."""

    folder: Path
    log: Path
    is_a_repair: bool = False
    """Whether what it replaces was damaged."""

    def run(
        self,
        argv: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        downloads_from: Callable[[], str] | None = None,
        logs_output: bool = False,
    ) -> str:
        """Run a command to its end, and return what it printed. Its errors go to the log."""
        # Its arguments may hold a password, and no trial is there to hide that.
        _log.debug("running %s for %s", argv[0], self.folder.name)
        with self.log.open("ab") as log, contextlib.ExitStack() as stack:
            start = children.started(
                argv,
                cwd=cwd or self.folder,
                env={**os.environ, **settings.for_downloaders(), **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log if logs_output else subprocess.PIPE,
                stderr=log,
            )
            try:
                child = stack.enter_context(start)
            except FileNotFoundError:
                raise HarnessError(f"the program {argv[0]} is missing. Install it.") from None
            with contextlib.suppress(ProcessLookupError):
                os.setpriority(os.PRIO_PROCESS, child.pid, _LOWEST)
            ended = (
                downloads.finish(child, downloads_from) if downloads_from else child.communicate()
            )
            printed = ended[0] or b""
            if child.returncode:
                log.write(printed)
        if child.returncode:
            command = " ".join([Path(argv[0]).name, *map(str, argv[1:2])])
            raise FailedError(
                f"`{command}` exited with {child.returncode}.{self._account()}", self.log
            )
        return printed.decode()

    def latest(self) -> str:
        """The last thing that the log says, as a sign of life."""
        if not self.log.exists() or time.time() - self.log.stat().st_mtime > _NEWS_FOR:
            return ""
        lines = self.log.read_text(errors="replace").splitlines()
        return f", at {lines[-1][:70]}" if lines else ""

    def _account(self) -> str:
        """The log's end, and its first errors, which a tool may follow with pages of advice."""
        tail = log_tail(self.log)
        with self.log.open("rb") as file:
            errors = [line for line in file if _ERROR.search(line)][:_MOST_ERRORS]
        first = (line.decode(errors="replace").rstrip()[:400] for line in errors)
        unshown = "".join(f"\n    {line}" for line in first if line not in tail)
        return f"{tail}\nIts first errors were:{unshown}" if unshown else tail
