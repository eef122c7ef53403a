"""How large the cache is, and making it smaller. Programs stay: only what made them goes."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.programs import cache

_LIMIT = 5 * 10**9


def _files(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                yield f"{parent}/{name}", os.lstat(f"{parent}/{name}")


def total() -> int:
    """In bytes on the disk. A file with several links counts once."""
    return 512 * sum({stat.st_ino: stat.st_blocks for _, stat in _files(cache.root())}.values())


def shrink(to: int = 0) -> int:
    """Remove downloads, and then Go's oldest compiled packages. Return the bytes that are freed.

    A cache that is in use, or that is not all ours, is left as it is.
    """
    root = cache.root()
    with contextlib.suppress(BadInputError, HarnessError), cache.taken():
        (root / cache.GROWN).unlink(missing_ok=True)
        if (before := total()) > to:
            shutil.rmtree(root / "conda", ignore_errors=True)
            for archive in (root / "go/modules/cache/download").rglob("*.zip"):
                archive.unlink()
            size = total()
            for path, stat in sorted(_files(root / "go/build"), key=lambda each: each[1].st_mtime):
                if size > to:
                    Path(path).unlink()
                    size -= 512 * stat.st_blocks
            return before - size
    return 0


def keep_within_limit() -> None:
    if (cache.root() / cache.GROWN).exists():
        shrink(_LIMIT)
