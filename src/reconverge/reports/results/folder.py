"""The folder of a run. One run has it at a time, and nothing of the user's in it is touched."""

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

import psutil

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown, unused
from reconverge.history import store
from reconverge.reports.coverage import totals
from reconverge.reports.results import superseded
from reconverge.reports.results.superseded import LATEST, REPORT_MARK

ALLURE = "allure-results"
BUILDS = ".builds"
"""Where in a run's folder the targets' `build` commands put what they make."""
BUILD_LOGS = "build-logs"
DERIVED_PLANS = "derived-plans"
SELECTED = ".selected.json"
"""A file with each test's target, workload and plan, for the result of a worker that dies."""
_STAMP = "[0-9]" * 8 + "-" + "[0-9]" * 6 + "-*"
_IGNORED = f"# The runs of reconverge.\n/{_STAMP}/\n/earlier-*/\n/latest\n/.latest*\n/.gitignore\n"


def _begins_with(pattern: str) -> Callable[[Path], bool]:
    def test(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(200).decode(errors="replace")))

    return test


def _each(test: Callable[[Path], object]) -> Callable[[Path], bool]:
    return lambda folder: all(map(test, folder.iterdir()))


def _is_a_trial(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix == ".lock"
    return not any(path.iterdir()) or any(path.glob(f"{store.FILE}*"))


def _is_a_cluster(path: Path) -> bool:
    is_named = re.fullmatch(r"(embedded|kind|kubeconfig)(-\d+)?", path.name)
    return bool(is_named) and all(file.suffix == ".log" for file in path.iterdir())


_is_measured = _begins_with(r'\{"format":\d+,"target"')
_RUN_FILES: dict[str, Callable[[Path], bool]] = {
    "summary.json": _begins_with(r'\{\s*"format": ?\d+,\s*"started"'),
    "explore.json": _begins_with(r'\{\s*"format": ?\d+,\s*"target"'),
    "junit.xml": _begins_with(r'<\?xml[^>]*>\s*<testsuites>\s*<testsuite name="reconverge"'),
    ALLURE: _each(lambda path: re.match(r"categories\.json|\.?[0-9a-f-]{36}-", path.name)),
    "trials": _each(_is_a_trial),
    "baselines": _each(_is_a_trial),
    "clusters": _each(_is_a_cluster),
    "findings": _each(lambda path: (path / "report.md").exists()),
    "report": lambda folder: (folder / REPORT_MARK).exists(),
    DERIVED_PLANS: _each(_each(_begins_with("description:"))),
    totals.FOLDER: _each(lambda path: _is_measured(path.with_suffix(".json"))),
    BUILDS: Path.is_dir,
    SELECTED: Path.is_file,
    BUILD_LOGS: _each(lambda path: re.search(r"-[0-9a-f]{8,}\.log$", path.name)),
}
"""What a run puts into its folder, each with a test for whether a run made it."""


def _stamp() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}"


def fresh_under(reports: Path) -> Path:
    return reports / _stamp()


def ignore_in_git(reports: Path) -> None:
    with contextlib.suppress(FileExistsError), (reports / ".gitignore").open("x") as file:
        file.write(_IGNORED)


def point_latest_at(run: Path) -> None:
    """If `latest` is a folder or a file, and no run, it is the user's and stays."""
    latest = run.with_name(LATEST)
    ignore_in_git(run.parent)
    if latest.exists() and not latest.is_symlink():
        if not latest.is_dir() or not all(map(_is_ours, latest.iterdir())):
            return
        latest.rename(run.with_name(f"earlier-{_stamp()}"))
    draft = run.with_name(f".{LATEST}.{os.getpid()}")
    draft.symlink_to(run.name)
    draft.replace(latest)
    superseded.clear(latest)


def check_writable(run: Path) -> None:
    nearest = next(folder for folder in (run, *run.parents) if folder.exists())
    if not os.access(nearest, os.W_OK):
        raise BadInputError(
            f"the run cannot be saved, since {shown(nearest)} cannot be written. "
            "Name another folder with --out."
        )


def prune(reports: Path, keep: int) -> list[Path]:
    """Remove all but the newest runs. One stays if it is under way, or holds the user's files."""
    found = [*sorted(reports.glob(f"earlier-{_STAMP}")), *sorted(reports.glob(_STAMP))]
    runs = [run for run in found if run.is_dir() and not run.is_symlink()]
    older = runs[: max(0, len(runs) - keep)]
    removed = [run for run in older if all(map(_is_ours, run.iterdir())) and not _is_under_way(run)]
    for run in removed:
        shutil.rmtree(run)
    if (reports / LATEST).is_symlink() and not (reports / LATEST).exists():
        (reports / LATEST).unlink()
    return removed


def _is_under_way(run: Path) -> bool:
    """Its name ends with its process's id. A later process may have that id."""
    try:
        began = psutil.Process(int(run.name.rpartition("-")[2])).create_time()
    except (ValueError, psutil.Error):
        return False
    return began <= run.stat().st_mtime


def newest_first(out: Path | None) -> list[Path]:
    """The runs in the folder of --out, or else those under reports/."""
    if out:
        found = [*sorted(out.glob(f"earlier-{_STAMP}*")), out]
    else:
        found = sorted(Path("reports").glob(_STAMP))
    return [run for run in reversed(found) if (run / "summary.json").exists()]


def empty_for_the_next_round(run: Path, *kept: str) -> None:
    """For `check --watch`, whose clusters go on. The summary marks the folder as no source."""
    kept = ("clusters", "summary.json", *kept)
    for path in (run / name for name in _RUN_FILES if name not in kept):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def tidy(run: Path) -> None:
    """Remove what only the running trials had a use for."""
    shutil.rmtree(run / BUILDS, ignore_errors=True)
    for lock in run.glob("baselines/*.lock"):
        lock.unlink()


@contextlib.contextmanager
def taken(run: Path) -> Iterator[None]:
    """Have a folder for one run. An earlier run in it is moved aside, so that it is not lost."""
    with contextlib.ExitStack() as stack:
        try:
            run.mkdir(parents=True, exist_ok=True)
            handle = os.open(run, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _move_aside(run)
            superseded.clear(run.resolve())
        except BlockingIOError:
            raise BadInputError(
                f"--out: another run is using {shown(run)}. Let it finish, or name another folder."
            ) from None
        except OSError as error:
            raise BadInputError(
                f"--out: {shown(run)}: {error.strerror}. Name a folder that you can write to."
            ) from None
        yield


def _move_aside(run: Path) -> None:
    earlier = [run / name for name in _RUN_FILES if os.path.lexists(run / name)]
    if theirs := [shown(path) for path in earlier if not _is_ours(path)]:
        raise BadInputError(
            f"--out: a run would write to {', '.join(theirs)}, where there are other things "
            "already. Nothing was changed. Name a new or empty folder."
        )
    aside = unused(run / f"earlier-{_stamp()}") if earlier else run
    for path in earlier:
        path.rename(aside / path.name)


def _is_ours(path: Path) -> bool:
    try:
        return path.name in _RUN_FILES and not path.is_symlink() and _RUN_FILES[path.name](path)
    except OSError:
        return False
