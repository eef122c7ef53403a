"""A trial's logs. Each line begins with its time, as with `kubectl logs --timestamps`."""

import contextlib
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from reconverge.base.printable import plain
from reconverge.history.records import Header
from reconverge.history.secrets import Secrets

# A file that grows sends no event.
_POLL = 0.05
_MOST_LINES = 50_000
_STAMP = re.compile(r"^(?:\d{4}-\d\d-\d\dT\S+ )?", re.MULTILINE)


class Clock:
    """Notes when the logs in a folder grow, since the programs write them directly."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sizes: dict[str, list[tuple[int, datetime]]] = defaultdict(list)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="logs", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Logs that appear after this keep their lines as they are."""
        self._stopped.set()
        self._thread.join()

    def save(self, into: Path, secrets: Secrets) -> None:
        for log in self._folder.glob("*.log"):
            content = log.read_bytes()
            stamps = self._stamps(content, self._sizes[log.name])
            raw = content.decode(errors="replace")
            if not self._sizes[log.name]:
                # A pod's own times would break up a secret of several lines.
                stamps, raw = iter(_STAMP.findall(raw)), _STAMP.sub("", raw)
            clean = secrets.scrub(raw).removesuffix("\n").split("\n")
            text = "".join(f"{next(stamps, '')}{line}\n" for line in clean) if content else ""
            (into / log.name).write_text(text, encoding="utf-8")

    def _stamps(self, content: bytes, sizes: list[tuple[int, datetime]]) -> Iterator[str]:
        begins = 0
        for size, moment in sizes:
            while begins < size:
                yield f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z "
                begins = content.find(b"\n", begins) + 1 or len(content) + 1

    def _follow(self) -> None:
        while not self._stopped.wait(_POLL):
            self._look()
        self._look()

    def _look(self) -> None:
        with contextlib.suppress(OSError):
            # pathlib's glob would be a third of all the time that we spend in a quiet trial.
            for log in (each for each in os.scandir(self._folder) if each.name.endswith(".log")):
                status, known = log.stat(), self._sizes[log.name]
                if not known or status.st_size > known[-1][0]:
                    known.append((status.st_size, datetime.fromtimestamp(status.st_mtime, UTC)))


def lines(header: Header, folder: Path) -> Iterator[tuple[float, str, str]]:
    """The time on the history's clock, the log's name and the text of each log's last lines."""
    for log in sorted(folder.glob("*.log")) if header.started else ():
        zero = datetime.fromisoformat(header.started)
        for line in log.read_text(encoding="utf-8", errors="replace").split("\n")[-_MOST_LINES:]:
            stamp, _, text = line.partition(" ")
            with contextlib.suppress(ValueError, TypeError):
                yield (
                    (datetime.fromisoformat(stamp) - zero).total_seconds(),
                    log.stem,
                    plain(text, 2000),
                )
