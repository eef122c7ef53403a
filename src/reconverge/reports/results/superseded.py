"""A command that fails early leaves an old run where its own should be. That is no evidence.

So each command first leaves a mark, which goes when its own results take the old ones' place.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from reconverge.base.files import shown

LATEST = "latest"
REPORT_MARK = ".report"
"""A report's folder has this file in it."""
_IN_A_FOLDER = ".superseded"
_BESIDE_LATEST = ".latest-superseded"


def mark(out: Path | None) -> None:
    """`out` is that of --out. Without it, the run would be reports/latest."""
    with contextlib.suppress(OSError):
        if not out:
            if Path("reports", LATEST).is_symlink():
                Path("reports", _BESIDE_LATEST).touch()
        elif (out / "junit.xml").exists() and (out / "summary.json").exists():
            handle = os.open(out, os.O_RDONLY)
            try:
                # This raises if another run is using the folder. That one is not old.
                fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
                (out / _IN_A_FOLDER).touch()
            finally:
                os.close(handle)


def clear(folder: Path) -> None:
    """`folder` is a run's or a report's, or reports/latest."""
    is_the_link = folder.name == LATEST and folder.is_symlink()
    marker = folder.with_name(_BESIDE_LATEST) if is_the_link else folder / _IN_A_FOLDER
    marker.unlink(missing_ok=True)


def doubts(folder: Path) -> Iterator[str]:
    """About a run as the user names it, or about the report inside it."""
    folder = folder.absolute()
    places = [folder, folder.parent] if folder.name == "report" else [folder]
    for place in places:
        is_the_link = place.name == LATEST and place.with_name(_BESIDE_LATEST).exists()
        if is_the_link or (place / _IN_A_FOLDER).exists():
            yield (
                f"{shown(place)} holds an old run: a later command that was to replace it "
                "failed. Run that again."
            )
