"""A trial's logs. Each line begins with its time, as with `kubectl logs --timestamps`."""

import bisect
import contextlib
import itertools
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from reconverge.base import debug_log
from reconverge.base.printable import ESCAPE, plain, without_colours
from reconverge.history.records import Header
from reconverge.history.secrets import Secrets

HEAD, TAIL = 2**20, 3 * 2**20
"""Of a longer log, this many bytes of its beginning and of its end are saved."""
# This much more is read at each cut and then dropped, so that no half of a secret is saved.
_MARGIN = 2**16
# A file that grows sends no event.
_POLL = 0.05
MOST_LINES = 50_000
_STAMP = re.compile(r"^(?:\d{4}-\d\d-\d\dT\S+ )?", re.MULTILINE)
_ESCAPES = re.compile(f"(?:{ESCAPE})+".encode())
_CHUNK = 2**20
_MOST_PANICS = 5
_LONGEST_LINE = 4000
TRACEBACK = "Traceback (most recent call last)"
ERROR_FIELD = re.compile(r'\berr(?:or)?(?:": ?|=)"((?:[^"\\]|\\.)+)"')
"""An error, as zap, klog and logfmt write one."""
# A hint or a stack may follow the error that ended a program.
_NEAR_THE_END = 60
_AN_ERROR = re.compile(
    r"^[EF]\d{4} |\b(?:ERROR|FATAL|SEVERE)\b|^(?:Caused by|[Ee]rror|panic|fatal error): "
    r'|level"?[:=] ?"?(?:error|fatal)|^[\w.$]+(?:Exception|Error)\b| panicked at '
)
_PANIC_WORDS = (b"panic", b"fatal error: ", b"Exception in thread ")
# Go's runtime, controller-runtime, client-go, net/http, Rust, Python and Java.
_PANIC = re.compile(
    rb"^(?:\S+Z )?(?:panic: |fatal error: |Exception in thread )"
    rb"|Observed a panic|http: panic serving|thread .* panicked at "
)


class LogFolder:
    """Notes when the logs in a folder grow, since the programs write them directly."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sizes: dict[str, list[tuple[int, datetime]]] = defaultdict(list)
        self._components: dict[str, str] = {}
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="logs", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Logs that appear after this keep their lines as they are."""
        self._stopped.set()
        self._thread.join()

    def save(self, into: Path, secrets: Secrets) -> None:
        for log in self._folder.glob("*.log"):
            size = log.stat().st_size
            with log.open("rb") as raw, (into / log.name).open("w", encoding="utf-8") as saved:
                if size <= HEAD + TAIL + 2 * _MARGIN:
                    saved.writelines(self._lines(log.name, raw, 0, size, secrets))
                    continue
                head = list(self._lines(log.name, raw, 0, HEAD + _MARGIN, secrets))
                saved.writelines(_without_margin(head[::-1])[::-1])
                saved.write(f"... about {(size - HEAD - TAIL) / 2**20:.1f} MB are left out ...\n")
                tail = self._lines(log.name, raw, size - TAIL - _MARGIN, size, secrets)
                saved.writelines(_without_margin(list(tail)))

    def of_component(self, component: str, name: str) -> Path:
        """The path of a log that is the target's own, so that `panics` reads it."""
        self._components[name] = component
        return self._folder / name

    def panics(self) -> Iterator[tuple[str, datetime, str]]:
        """The component, time and text of the first few panics in each of the target's logs."""
        for name, component in self._components.items():
            with contextlib.suppress(FileNotFoundError), (self._folder / name).open("rb") as file:
                for offset, line in itertools.islice(_panics(file), _MOST_PANICS):
                    text = line.decode(errors="replace")
                    stamp, _, rest = text.partition(" ")
                    if moment := self._written_at(name, offset):
                        yield component, moment, text
                    elif _STAMP.findall(text)[0]:
                        yield component, datetime.fromisoformat(stamp), rest

    def _lines(
        self, name: str, file: BinaryIO, start: int, end: int, secrets: Secrets
    ) -> Iterator[str]:
        file.seek(start)
        content = file.read(end - start)
        stamps = self._stamps(name, content, start)
        # Colours go first, since they may stand between a password and its name.
        text = without_colours(content.decode(errors="replace"))
        if not self._sizes[name]:
            # A pod's own times would break up a secret of several lines.
            stamps, text = iter(_STAMP.findall(text)), _STAMP.sub("", text)
        if text:
            for line in secrets.scrub(text).removesuffix("\n").split("\n"):
                yield f"{next(stamps, '')}{line}\n"

    def _stamps(self, name: str, content: bytes, start: int) -> Iterator[str]:
        begins = 0
        for size, moment in self._sizes[name]:
            stamp = f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z "
            while start + _text_from(begins, content) < size and begins <= len(content):
                yield stamp
                begins = content.find(b"\n", begins) + 1 or len(content) + 1

    def _written_at(self, name: str, offset: int) -> datetime | None:
        sizes = self._sizes[name]
        index = bisect.bisect(sizes, offset, key=lambda moment: moment[0])
        return sizes[index][1] if index < len(sizes) else None

    def _follow(self) -> None:
        while not self._stopped.wait(_POLL):
            self._look()
        self._look()

    def _look(self) -> None:
        with contextlib.suppress(OSError):
            # pathlib's glob would be a third of all the time that we spend in a quiet trial.
            for log in (entry for entry in os.scandir(self._folder) if entry.name.endswith(".log")):
                status, known = log.stat(), self._sizes[log.name]
                if not known or status.st_size > known[-1][0]:
                    known.append((status.st_size, datetime.fromtimestamp(status.st_mtime, UTC)))


def _text_from(begins: int, content: bytes) -> int:
    """Where a line's text begins. A logger may end the last line's colour after its newline."""
    colours = _ESCAPES.match(content, begins)
    return colours.end() if colours else begins


def _without_margin(lines: list[str]) -> list[str]:
    """Drop the first lines, which are those at the cut, and any that are over the limit."""
    count = dropped = 0
    while dropped < _MARGIN and count < len(lines):
        dropped, count = dropped + len(lines[count]), count + 1
    return lines[max(count, len(lines) - MOST_LINES) :]


def _panics(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each line that reports a panic, with its offset. It reads a chunk at a time."""
    offset = 0
    while chunk := file.read(_CHUNK) + file.readline(_MARGIN):
        if any(word in chunk for word in _PANIC_WORDS):
            begins = 0
            for line in chunk.split(b"\n"):
                has_a_word = any(word in line for word in _PANIC_WORDS)
                if has_a_word and _PANIC.search(text := _ESCAPES.sub(b"", line)):
                    yield offset + _text_from(begins, chunk), text
                begins += len(line) + 1
        offset += len(chunk)


def ending(log: Path) -> str:
    """The last error among a log's last lines, or else its last line.

    If it ends with a Python traceback, that traceback's first line comes before it.
    """
    with contextlib.suppress(OSError), log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _MARGIN))
        text = without_colours(file.read().decode(errors="replace"))
        *earlier, last = text.rstrip().split("\n")
        before = next((line for line in reversed(earlier) if not line.startswith(" ")), "")
        has_a_traceback = before.startswith(TRACEBACK)
        if not has_a_traceback:
            near = reversed([*earlier[-_NEAR_THE_END:], last])
            last = next(filter(_AN_ERROR.search, near), last)
        last = last if len(last) < _LONGEST_LINE else "(a very long line)"
        return f"{before}\n{last}" if has_a_traceback else last
    return ""


def lines(header: Header, folder: Path) -> Iterator[tuple[float, str, str]]:
    """The time on the history's clock, the log's name and the text of each log's last lines."""
    if not header.started:
        return
    for log in sorted(set(folder.glob("*.log")) - {folder / debug_log.FILE}):
        zero = datetime.fromisoformat(header.started)
        with log.open("rb") as file:
            # Only the end is shown, however large the file is.
            file.seek(max(0, log.stat().st_size - 2 * (HEAD + TAIL)))
            text = file.read().decode(errors="replace")
        for line in text.split("\n")[-MOST_LINES:]:
            stamp, _, said = line.partition(" ")
            with contextlib.suppress(ValueError, TypeError):
                yield (
                    (datetime.fromisoformat(stamp) - zero).total_seconds(),
                    log.stem,
                    plain(said, 2000),
                )
