"""Sandboxes whose keeper was killed too, so that nobody removed their folder and cgroups."""

import contextlib
import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from reconverge.sandbox import cgroups

# Sandboxes are in /tmp, because a node hides /run and a Unix socket's path has to be short.
PARENT = Path("/tmp")
PREFIX = "reconverge-"
_MARK = "sandbox.json"


def mark(folder: Path, groups: dict[str, Path]) -> None:
    """Say what the sandbox has outside its folder. The lock lasts as long as this process."""
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    (folder / _MARK).write_text(json.dumps({name: str(path) for name, path in groups.items()}))


def find() -> Iterator[Path]:
    for folder in sorted(PARENT.glob(f"{PREFIX}*")):
        with contextlib.suppress(OSError):
            if (
                folder.lstat().st_uid == os.geteuid()
                and (folder / _MARK).is_file()
                and _idle(folder)
            ):
                yield folder


def remove(folder: Path) -> None:
    """Remove it, unless another `clean` does so first."""
    try:
        marked = (folder / _MARK).open()
    except FileNotFoundError:
        return
    with marked:
        fcntl.flock(marked, fcntl.LOCK_EX)
        if folder.exists():
            cgroups.remove({name: Path(path) for name, path in json.load(marked).items()})
            shutil.rmtree(folder)


def _idle(folder: Path) -> bool:
    handle = os.open(folder, os.O_RDONLY)
    try:
        # A shared lock, so that two `clean` commands do not take each other for the keeper.
        fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    finally:
        os.close(handle)
    return True
