"""The list of an entry's files. It marks the entry as whole, and tells later if one is damaged."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from reconverge.base.files import write_whole

FILE = ".complete"


def write(folder: Path) -> None:
    lines = []
    for path in _files(folder):
        status = path.stat()
        entry = [str(path.relative_to(folder)), status.st_size, int(status.st_mtime), _digest(path)]
        lines.append(json.dumps(entry) + "\n")
    write_whole(folder / FILE, "".join(lines))


def damage_in(folder: Path, *, thoroughly: bool = False) -> str:
    """What is wrong with a sealed folder, if anything.

    A file is read only if it was written since, or `thoroughly`.
    """
    name = FILE
    try:
        listed = list(map(json.loads, (folder / FILE).read_text().splitlines()))
        for name, size, written, digest in listed:
            status = os.stat(f"{folder}/{name}")  # noqa: PTH116 (pathlib takes four times as long)
            is_suspect = thoroughly or int(status.st_mtime) != written
            if status.st_size != size or (is_suspect and _digest(folder / name) != digest):
                return f"{name} has changed"
            if name.startswith("bin/") and digest.endswith("x") and not status.st_mode & 0o100:
                return f"{name} is no longer executable"
    except FileNotFoundError:
        return f"{name} is missing"
    except (OSError, ValueError, TypeError):
        return f"{name} cannot be read"
    return ""


def _files(folder: Path) -> Iterator[Path]:
    for parent, below, names in os.walk(folder):
        below[:] = [name for name in below if name != "__pycache__"]
        paths = (Path(parent, name) for name in names if name != FILE)
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def _digest(path: Path) -> str:
    """That of a program ends with an x."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return f"{digest}x" if os.access(path, os.X_OK) else digest
