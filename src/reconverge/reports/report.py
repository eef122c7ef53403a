"""A report: one folder for people, which the gate and the next report can read as a run."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown, unused, write_whole
from reconverge.reports import allure_site, junit, markdown, overview, runs
from reconverge.reports.coverage import files as coverage
from reconverge.reports.coverage import totals
from reconverge.reports.pages import timeline
from reconverge.reports.results import folder, superseded
from reconverge.reports.results.summary import Summary

_MOST_EARLIER = 30
_OURS = ("trials", runs.EARLIER, folder.ALLURE, allure_site.SITE, totals.FOLDER)


def write(saved: Sequence[Sequence[runs.Part]], out: Path) -> Summary:
    """Report on the last of some runs."""
    _make_room(saved, out)
    pages = {name for part in saved[-1] for name in _bring_timelines(part, out)}
    every = [runs.merged(parts) for parts in saved][-_MOST_EARLIER - 1 :]
    (out / runs.EARLIER).mkdir()
    for number, earlier in enumerate(every[:-1]):
        write_whole(out / runs.EARLIER / f"{number:02}.json", earlier.model_dump_json())
    every[-1].write(out)
    coverage.bring((part.folder for part in saved[-1]), out)
    junit.write(every[-1], out)
    write_whole(out / markdown.FILE, markdown.of(every))
    allure = allure_site.write(saved, out)
    write_whole(out / overview.FILE, overview.page(every, pages=pages, allure=allure))
    superseded.clear(out.resolve())
    return every[-1]


def _make_room(saved: Sequence[Sequence[runs.Part]], out: Path) -> None:
    if any(part.folder.resolve() == out.resolve() for parts in saved for part in parts):
        raise BadInputError(f"--out: {shown(out)} is one of the runs. Name another folder.")
    if out.is_dir() and any(out.iterdir()) and not (out / superseded.REPORT_MARK).exists():
        raise BadInputError(f"--out: {shown(out)} holds other things. Name a new or empty folder.")
    for name in _OURS:
        shutil.rmtree(out / name, ignore_errors=True)
    out.mkdir(parents=True, exist_ok=True)
    (out / superseded.REPORT_MARK).touch()


def _bring_timelines(part: runs.Part, out: Path) -> list[str]:
    """Copy a run's timelines into the report. A clash of names changes a result's `folder`."""
    brought = []
    for result in part.summary.results:
        source = runs.inside(part.folder, result.folder) / timeline.FILE
        page, result.folder = part.pages.get(result.folder), ""
        if page or source.is_file():
            place = unused(out / "trials" / source.parent.name)
            content = page.encode() if page else source.read_bytes()
            (place / timeline.FILE).write_bytes(timeline.leading_to_the_overview(content))
            result.folder = f"trials/{place.name}"
            brought.append(result.folder)
    return brought
