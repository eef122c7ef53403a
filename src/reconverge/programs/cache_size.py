"""How large the cache is, and making it smaller. Programs stay: only what made them goes."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.programs import cache

_LIMIT = 5 * 10**9
# A few modules, such as the cloud SDKs, are half of all sources.
_LARGE_MODULE = 20 * 10**6


def _files(folder: Path, *, and_folders: bool = False) -> Iterator[tuple[str, os.stat_result]]:
    for parent, below, names in os.walk(folder):
        for name in names + below * and_folders:
            with contextlib.suppress(FileNotFoundError):
                yield f"{parent}/{name}", os.lstat(f"{parent}/{name}")


def total() -> int:
    """In bytes on the disk. A file with several links counts once."""
    entries = _files(cache.root(), and_folders=True)
    return 512 * sum({stat.st_ino: stat.st_blocks for _, stat in entries}.values())


def shrink(to: int = 0) -> int:
    """Remove downloads, Go's oldest compiled packages, and then large sources, as far as needed.

    Return the bytes that are freed. A cache that is in use, or not all ours, is left as it is.
    """
    root = cache.root()
    with contextlib.suppress(BadInputError, HarnessError), cache.taken():
        (root / cache.GROWN).unlink(missing_ok=True)
        if (before := total()) > to:
            shutil.rmtree(root / "conda", ignore_errors=True)
            for archive in (root / "go/modules/cache/download").rglob("*.zip"):
                archive.unlink()
            size = total()
            for path, stat in sorted(
                _files(root / "go/build"), key=lambda entry: entry[1].st_mtime
            ):
                if size > to:
                    Path(path).unlink()
                    size -= 512 * stat.st_blocks
            for module in _modules(root / "go/modules"):
                size -= _remove_if_only_compiled(module) if size > to else 0
            return before - size
    return 0


def _modules(root: Path) -> Iterator[Path]:
    for parent, below, _ in os.walk(root):
        yield from (Path(parent, name) for name in below if "@v" in name)
        below[:] = [n for n in below if "@" not in n and Path(parent, n) != root / "cache"]


def _remove_if_only_compiled(module: Path) -> int:
    """Remove a large module that holds no manifest. Go gets it again when a build needs it."""
    files = dict(_files(module))
    size = 512 * sum(stat.st_blocks for stat in files.values())
    documents = (Path(name) for name in files if name.endswith((".yaml", ".yml")))
    if size < _LARGE_MODULE or any(b"apiVersion:" in path.read_bytes() for path in documents):
        return 0
    # Go would take a half-removed module for a whole one.
    shutil.rmtree(module.rename(module.with_name(f".{module.name}")))
    return size


def keep_within_limit() -> None:
    if (cache.root() / cache.GROWN).exists():
        shrink(_LIMIT)
