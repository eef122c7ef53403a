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
            for change in runs.rejudge(part):
                print(change)
    out: Path = given.out or saved[-1][0].folder / "report"
    try:
        report.make_room(saved, out)
        search = merge.into(out, [part.folder for part in saved[-1]])
        summary = report.write(saved, out, output.account(search) if search else None)
    except OSError as error:
        # A copy that finds the disk full names its source.
        where = out if error.errno in (errno.ENOSPC, errno.EDQUOT) else error.filename or out
        raise BadInputError(f"{where}: {error.strerror}. Name another folder with --out.") from None
    if search:
        print(*output.lines(search, out), sep="\n")
    print(*summary.doubts(), *gaps.dropped(summary), summary.headline, sep="\n")
    print(f"The report is {shown(out / overview.FILE)}, with {markdown.FILE} beside it.")
    return 0
