"""The coverage in a run's folder: a page, a profile and the data for each target's version.

While the run lasts, each trial leaves what it saw in a file of its own, beside the builds.
"""

import hashlib
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock

from reconverge.base import progress, saved
from reconverge.base.errors import BadInputError, explain
from reconverge.base.files import write_whole
from reconverge.faults.plan import NONE
from reconverge.reports.coverage import page
from reconverge.reports.coverage.measured import Measured, Seen
from reconverge.reports.coverage.totals import FOLDER, Totals
from reconverge.reports.results.folder import BUILDS


def note(build: Path, seen: Seen, read_source: Callable[[], Measured], extent: str = "") -> Path:
    """Keep what a trial saw. `build` is its release's folder. Return the file with the source.

    Of the trials with one `extent`, which stands for the code that they loaded, one reads it.
    """
    folder = Path(f"{build}.{FOLDER}")
    folder.mkdir(parents=True, exist_ok=True)
    source = folder / f"source-{hashlib.sha256(extent.encode()).hexdigest()}.json"
    with FileLock(folder / "lock"):
        if not source.exists():
            write_whole(source, read_source().model_dump_json())
    write_whole(folder / f"seen-{uuid.uuid4()}.json", seen.model_dump_json())
    return source


def so_far(run: Path) -> list[Measured]:
    """For a run that is under way."""
    found = []
    for folder in sorted((run / BUILDS).glob(f"*.{FOLDER}")):
        if not (sources := sorted(folder.glob("source-*.json"))):
            continue
        measured = saved.read(sources[0], Measured)
        for source in sources[1:]:
            measured.add(saved.read(source, Measured))
        for path in sorted(folder.glob("seen-*.json"), key=lambda p: p.stat().st_mtime):
            seen = saved.read(path, Seen)
            # What also runs with no fault owes nothing to a plan.
            measured.seen.ran |= {block: plan for block, plan in seen.ran.items() if plan == NONE}
            measured.seen.add(seen)
        found.append(measured)
    return found


def finish(run: Path) -> list[Totals]:
    """Write the files of a run whose trials are over. Without them, its verdicts still stand."""
    try:
        return [_write(measured, run) for measured in so_far(run)]
    except (OSError, BadInputError) as error:
        progress.say(f"the coverage could not be saved: {explain(error)}")
        return []


def bring(parts: Iterable[Path], report: Path) -> None:
    """Put together those of a run's shards."""
    found: dict[tuple[str, str], Measured] = {}
    for path in (path for part in parts for path in sorted(part.glob(f"{FOLDER}/*.json"))):
        measured = saved.read(path, Measured)
        found.setdefault((measured.target, measured.version), measured).add(measured)
    for measured in found.values():
        _write(measured, report)


def _write(measured: Measured, run: Path) -> Totals:
    totals, folder = measured.totals(), run / FOLDER
    folder.mkdir(exist_ok=True)
    write_whole(folder / f"{totals.name}.json", measured.model_dump_json())
    if measured.language == "Go":
        write_whole(folder / f"{totals.name}.out", measured.profile())
    else:
        write_whole(folder / f"{totals.name}.lcov", measured.lcov())
    write_whole(folder / f"{totals.name}.html", page.of(measured, totals))
    return totals
