"""Copy into a report what its runs saved, so that it can be read and judged without them."""

import gzip
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from reconverge.base.files import shown, unused
from reconverge.history import store
from reconverge.reports import bug_report, runs
from reconverge.reports.pages import timeline
from reconverge.reports.results import message
from reconverge.reports.results.folder import DERIVED_PLANS
from reconverge.reports.results.result import Result

_SHARDS = "shards"
FOLDERS = ("trials", "baselines", _SHARDS, DERIVED_PLANS)


def bring(parts: Sequence[runs.Part], out: Path) -> None:
    """It changes the results to name the copies."""
    for number, part in enumerate(parts, 1):
        if (part.folder / DERIVED_PLANS).is_dir():
            shutil.copytree(part.folder / DERIVED_PLANS, out / DERIVED_PLANS, dirs_exist_ok=True)
        # Each shard has baselines of its own, by the same names.
        home = Path(_SHARDS, str(number)) if parts[1:] else Path()
        for within in {result.baselines_in for result in part.summary.results}:
            for baseline in runs.inside(part.folder, within).glob("baselines/*/"):
                _copy(baseline, out / home / within / "baselines" / baseline.name)
        for result in part.summary.results:
            _bring_trial(part, result, out, home)


def _bring_trial(part: runs.Part, result: Result, out: Path, home: Path) -> None:
    source, page = runs.inside(part.folder, result.folder), part.pages.get(result.folder)
    moves = {f"{DERIVED_PLANS}/": out / DERIVED_PLANS}
    old_home, result.baselines_in = result.baselines_in, str(home / result.baselines_in).strip(".")
    moves[f"{Path(old_home, 'baselines')}/"] = out / result.baselines_in / "baselines"
    run = _run_named_in(result)
    old_folder, result.folder = result.folder, ""
    if old_folder and source.is_dir():
        place = unused(out / "trials" / source.name)
        _copy(source, place)
        result.folder, moves[f"{old_folder}/"] = f"trials/{place.name}", place

    def moved(text: str) -> str:
        for old, new in moves.items() if run is not None else ():
            text = text.replace(f"{run}{old}", f"{shown(new.resolve())}/")
        return text

    result.message, result.again = moved(result.message), moved(result.again)
    result.plan_given_as = moved(result.plan_given_as)
    if not result.folder:
        return
    if page:
        (place / timeline.FILE).write_text(page, encoding="utf-8")
    if (path := place / timeline.FILE).exists():
        path.write_bytes(timeline.leading_to_the_overview(path.read_bytes()))
    if (path := place / bug_report.FILE).exists():
        path.write_text(moved(path.read_text(encoding="utf-8")), encoding="utf-8")


def _run_named_in(result: Result) -> str | None:
    """How its message begins the paths into its run. That was on another machine, perhaps."""
    label, page = message.fact("timeline", ""), f"{result.folder}/{timeline.FILE}"
    found = re.search(f"(?m)^{re.escape(label)}(.*){re.escape(page)}$", result.message)
    return found[1] if found else None


def _copy(source: Path, place: Path) -> None:
    place.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir():
        if path.is_symlink() or not path.is_file():
            continue
        if path.name != store.FILE:
            shutil.copyfile(path, place / path.name)
            continue
        with path.open("rb") as raw, gzip.open(place / f"{path.name}.gz", "wb", 3) as packed:
            shutil.copyfileobj(raw, packed)
