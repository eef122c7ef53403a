"""A report: one folder for people, which the gate and the next report can read as a run."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown, write_whole
from reconverge.reports import allure_site, evidence, junit, markdown, overview, runs, sarif
from reconverge.reports.coverage import files as coverage
from reconverge.reports.coverage import totals
from reconverge.reports.results import folder, superseded
from reconverge.reports.results.summary import Summary
from reconverge.reports.search_account import SearchAccount

_MOST_EARLIER = 30
_OURS = (*evidence.FOLDERS, runs.EARLIER, folder.ALLURE, allure_site.SITE, totals.FOLDER)


def make_room(saved: Sequence[Sequence[runs.Part]], out: Path) -> None:
    if any(part.folder.resolve() == out.resolve() for parts in saved for part in parts):
        raise BadInputError(f"--out: {shown(out)} is one of the runs. Name another folder.")
    if out.is_dir() and any(out.iterdir()) and not (out / superseded.REPORT_MARK).exists():
        raise BadInputError(f"--out: {shown(out)} holds other things. Name a new or empty folder.")
    for name in _OURS:
        shutil.rmtree(out / name, ignore_errors=True)
    out.mkdir(parents=True, exist_ok=True)
    (out / superseded.REPORT_MARK).touch()


def write(saved: Sequence[Sequence[runs.Part]], out: Path, search: SearchAccount | None) -> Summary:
    """Report on the last of some runs, in a folder that `make_room` has been given."""
    evidence.bring(saved[-1], out)
    every = [runs.merged(parts) for parts in saved][-_MOST_EARLIER - 1 :]
    (out / runs.EARLIER).mkdir()
    for number, earlier in enumerate(every[:-1]):
        write_whole(out / runs.EARLIER / f"{number:02}.json", earlier.model_dump_json())
    every[-1].write(out)
    coverage.bring((part.folder for part in saved[-1]), out)
    junit.write(every[-1], out)
    write_whole(out / sarif.FILE, sarif.of(every[-1], every[-2] if every[1:] else None))
    write_whole(out / markdown.FILE, markdown.of(every, search))
    found = (*out.glob("trials/*/*"), *out.glob("findings/*/*"))
    files = {path.relative_to(out).as_posix() for path in found}
    allure = allure_site.write(saved, out)
    write_whole(out / overview.FILE, overview.page(every, search, files=files, allure=allure))
    superseded.clear(out.resolve())
    return every[-1]
