"""The folder of a run."""

import os
import shutil
from datetime import datetime
from pathlib import Path

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.trial.runner import BUILDS

ALLURE = "allure-results"
_LATEST = "latest"
_OURS = (
    "summary.json",
    "junit.xml",
    ALLURE,
    "trials",
    "baselines",
    "clusters",
    "report",
    "findings",
    "explore.json",
    BUILDS,
)


def _stamp() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}"


def fresh_under(reports: Path) -> Path:
    return reports / _stamp()


def point_latest_at(run: Path) -> None:
    draft = run.with_name(f".{_LATEST}.{os.getpid()}")
    draft.symlink_to(run.name)
    latest = run.with_name(_LATEST)
    if latest.is_dir() and not latest.is_symlink():
        latest.rename(run.with_name(f"earlier-{_stamp()}"))
    draft.replace(latest)


def tidy(run: Path) -> None:
    """Remove what only the running trials had a use for."""
    shutil.rmtree(run / BUILDS, ignore_errors=True)
    for lock in run.glob("baselines/*.lock"):
        lock.unlink()


def make_room(run: Path) -> None:
    """Move an earlier run out of the way, so that it is neither lost nor taken for this one."""
    try:
        run.mkdir(parents=True, exist_ok=True)
        if earlier := [run / name for name in _OURS if (run / name).exists()]:
            aside = run / f"earlier-{_stamp()}"
            aside.mkdir()
            for path in earlier:
                path.rename(aside / path.name)
    except OSError as error:
        raise BadInputError(
            f"--out: {shown(run)}: {error.strerror}. Name a folder that you can write to."
        ) from None
