"""What coverage needs of a language. Each has a module in this package."""

import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Protocol

from reconverge.reports.coverage.measured import Block, Branch, SourceFile
from reconverge.targets.own_code import OwnCode
from reconverge.targets.release import Release


class ProcessStart(NamedTuple):
    """One start of one of the target's processes."""

    folder: Path
    """For its counters."""
    argv: Sequence[str]
    variables: Mapping[str, str]
    listen: Callable[[], socket.socket]
    """Makes a listener that the process can reach."""


class Reading(NamedTuple):
    """What a trial's counters say."""

    ran: set[str]
    """As `profile_name:block`."""
    files: Callable[[], dict[str, SourceFile]]
    extent: str = ""
    """It differs between two trials of a release if their `files` do."""


class Language(Protocol):
    def prepare(self, release: Release) -> None:
        """Get its tools, or raise HarnessError."""

    def counting(
        self, start: ProcessStart, release: Release
    ) -> AbstractContextManager[dict[str, str]]:
        """The variables to add for a process, which is to end within the block."""

    def read(self, folder: Path, release: Release) -> Reading | None:
        """`folder` holds that of each start. None if there are no counters."""


class NotMeasuredError(Exception):
    """The target left no counters, for a reason that holds for each of its trials."""


class Counted(NamedTuple):
    """A file in a language that is counted by lines."""

    text: str
    lines: Mapping[int, bool]
    """Whether each line with code has run."""
    branches: Sequence[Branch] = ()


def by_lines(files: Mapping[str, Counted], own: OwnCode) -> Reading | None:
    sources, ran = {}, set()
    for path, file in sorted(files.items()):
        name = str(PurePosixPath(own.source, path))
        blocks = [Block(line, 0, line, 1, 1) for line in sorted(file.lines)]
        ran |= {f"{name}:{block}" for block in blocks if file.lines[block.line]}
        if blocks:
            sources[path] = SourceFile(
                profile_name=name, blocks=blocks, branches=list(file.branches), text=file.text
            )
    extent = repr([(path, [block.line for block in file.blocks]) for path, file in sources.items()])
    return Reading(ran, lambda: sources, extent) if sources else None
