"""`reconverge report`: pages for people, from saved runs."""

import argparse
import errno
import gc
from pathlib import Path

from reconverge.base import progress
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.explore import merge, output
from reconverge.reports import gaps, markdown, overview, report, runs
from reconverge.reports.results import superseded
from reconverge.targets import target as targets


def run(given: argparse.Namespace) -> int:
    # Histories hold no reference cycles, and the collector is slow when many of them are open.
    gc.disable()
    try:
        return _report(given)
    finally:
        gc.enable()


def _report(given: argparse.Namespace) -> int:
    if given.target and not given.rejudge:
        progress.say("--target does nothing without --rejudge.")
    for name in given.target:
        targets.load(name)  # That loads its contracts in Python.
    saved = runs.load(given.runs)
    if given.rejudge:
        for part in saved[-1]:
            if (part.folder / superseded.REPORT_MARK).exists():
                raise BadInputError(f"--rejudge: {shown(part.folder)} is a report. Name its runs.")
            before = list(part.summary.results)
            runs.rejudge(part)
            for old, new in zip(before, part.summary.results, strict=True):
                if old.verdict != new.verdict:
                    why = new.message.partition("\n")[0].removeprefix(f"{new.verdict}: ")
                    change = f"{new.title}: was {old.verdict}, is {new.verdict}"
                    print(f"{change}: {why}" if why else change)
    out: Path = given.out or saved[-1][0].folder / "report"
    try:
        summary = report.write(saved, out)
        search = merge.into(out, [part.folder for part in saved[-1]])
    except OSError as error:
        # A copy that finds the disk full names its source.
        where = out if error.errno in (errno.ENOSPC, errno.EDQUOT) else error.filename or out
        raise BadInputError(f"{where}: {error.strerror}. Name another folder with --out.") from None
    if search:
        print(*output.lines(search, out), sep="\n")
    print(*summary.doubts(), *gaps.dropped(summary), summary.headline, sep="\n")
    print(f"The report is {shown(out / overview.FILE)}, with {markdown.FILE} beside it.")
    return 0
