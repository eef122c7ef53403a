"""Write a history's file on a thread of its own, so that no proxy waits for the disk."""

import contextlib
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


class FileWriter:
    def __init__(self, path: Path, on_error: Callable[[], None]) -> None:
        """`on_error` is called once, on a new thread, after `error` has been set."""
        self.path = path
        self.error: OSError | None = None
        self._on_error = on_error
        self._file = path.open("w", encoding="utf-8", buffering=1)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="history file")

    def append(self, line: str) -> None:
        self.later(lambda: self._write(line))

    def later(self, work: Callable[[], None]) -> None:
        """Do other slow work on the writer's thread, after the lines so far."""
        self._thread.submit(work)

    def flush(self) -> None:
        self._thread.submit(lambda: None).result()

    def replace_with(self, lines: Iterable[str]) -> None:
        """The caller has flushed, and appends nothing meanwhile."""
        draft = self.path.with_name(f".{self.path.name}")
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        draft.replace(self.path)
        self._file.close()
        self._file = self.path.open("a", encoding="utf-8", buffering=1)

    def close(self) -> None:
        self._thread.shutdown()
        with contextlib.suppress(OSError):
            self._file.close()

    def _write(self, line: str) -> None:
        try:
            self._file.write(f"{line}\n")
        except OSError as error:
            if not self.error:
                error.filename = self.path
                self.error = error
                # `on_error` may need a lock that is held by a thread which waits in `flush`.
                threading.Thread(target=self._on_error, daemon=True).start()
