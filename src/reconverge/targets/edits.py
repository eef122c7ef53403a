"""Notice that the files of a target have been edited.

It polls, since a folder that a container or a virtual machine shares sends no events.
"""

import asyncio
import time
from pathlib import Path

from reconverge.targets import code
from reconverge.targets.target import Target

_POLL = 0.3
# In a large checkout, looking takes no more than this share of a core.
_SHARE = 0.1

_Stamps = dict[Path, tuple[int, int]]


class EditWatcher:
    def __init__(self, target: Target, version: str) -> None:
        self.target, self.version = target, version
        self._stamps = self._look()
        self._contents = {path: code.content_of(path) for path in self._stamps}

    async def next_edit(self) -> list[Path]:
        """The files whose content has changed since the last call, once all have been saved."""
        last, pause = self._stamps, _POLL
        while True:
            await asyncio.sleep(pause)
            began = time.monotonic()
            now = await asyncio.to_thread(self._look)
            pause = max(_POLL, (time.monotonic() - began) / _SHARE)
            if now != last:
                last, pause = now, _POLL
            elif edited := self._take_in(now):
                return edited

    def _look(self) -> _Stamps:
        stamps = {}
        for path in code.files_of(self.target, self.version):
            try:
                status = path.stat()
            except OSError:
                continue
            stamps[path] = status.st_mtime_ns, status.st_size
        return stamps

    def _take_in(self, now: _Stamps) -> list[Path]:
        """A build may write a file anew with what it held."""
        touched = {path for path, _ in now.items() ^ self._stamps.items()}
        contents = {path: code.content_of(path) for path in touched}
        edited = sorted(path for path in touched if contents[path] != self._contents.get(path, ""))
        self._stamps = now
        self._contents |= contents
        return edited
