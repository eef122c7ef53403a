"""Writing files that others may be reading, and naming them for people."""

import contextlib
import itertools
import re
import shutil
import threading
from pathlib import Path


def write_whole(path: Path, text: str | bytes) -> None:
    """Replace a file in one move, so that no reader and no crash sees half of it."""
    draft = path.with_name(f".{path.name}.{threading.get_native_id()}")
    try:
        draft.write_bytes(text if isinstance(text, bytes) else text.encode())
        if path.exists():
            shutil.copymode(path, draft)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
    draft.replace(path)


def shown(path: Path) -> str:
    """A path as short as it can be while it still works from the current folder."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def slug(text: str) -> str:
    """Text made safe for a file name."""
    return re.sub(r"[^A-Za-z0-9._]+", "-", text).strip("-.")


def unused(stem: Path) -> Path:
    """Make a folder of this name, or with a number after it if another worker has."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = stem if number == 1 else stem.with_name(f"{stem.name}-{number}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder
