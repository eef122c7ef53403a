"""A file system for one process: the machine's, with some folders hidden, and a pod's added.

Nothing is created on the machine. The root, and each folder on the way to an added one, is a new
folder in memory into which the machine's entries are bound.
"""

import contextlib
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from reconverge.sandbox import linux


def hide(paths: Sequence[Path]) -> None:
    """Have each of these files and folders be empty."""
    try:
        linux.unshare(linux.NEW_MOUNTS)
        linux.mount("none", "/", flags=linux.RECURSIVE | linux.PRIVATE)
        for path in paths:
            if path.is_dir():
                linux.mount("tmpfs", path, "tmpfs")
            elif path.exists():
                linux.mount(os.devnull, path, flags=linux.BIND)
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
        raise


def enter(folders: Mapping[str, Path]) -> None:
    """`folders` maps a path to the file or folder that is to appear there."""
    added = {Path(place).resolve(): source for place, source in folders.items()}
    here, root = Path.cwd(), next(iter(added.values())).with_name(".root")
    try:
        linux.unshare(linux.NEW_MOUNTS)
        linux.mount("none", "/", flags=linux.RECURSIVE | linux.PRIVATE)
        root.mkdir(exist_ok=True)
        linux.mount("tmpfs", root, "tmpfs")
        # Or else it would be bound into itself, with the folder that holds it.
        linux.mount("none", root, flags=linux.UNBINDABLE)
        _fill(root, Path("/"), added)
        os.chroot(root)
        os.chdir(here)
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
        raise


def _fill(root: Path, folder: Path, added: Mapping[Path, Path]) -> None:
    source = added.get(folder, folder)
    ahead = {folder / p.relative_to(folder).parts[0] for p in added if folder in p.parents}
    if source.is_dir():
        for entry in source.iterdir():
            if folder / entry.name not in ahead:
                # It may have gone since it was listed, or not be ours to see.
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    _bind(entry, _inside(root, folder / entry.name))
    for path in ahead:
        if any(path in other.parents for other in added):
            _inside(root, path).mkdir()
            _fill(root, path, added)
        else:
            _bind(added[path], _inside(root, path))


def _inside(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _bind(source: Path, place: Path) -> None:
    if source.is_symlink():
        place.symlink_to(source.readlink())
        return
    if source.is_dir():
        place.mkdir()
    else:
        place.touch()
    linux.mount(source, place, flags=linux.BIND | linux.RECURSIVE)
