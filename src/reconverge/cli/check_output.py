"""What `check` prints when its trials are over."""

import sys

from reconverge.reports import table
from reconverge.reports.results.summary import Summary
from reconverge.trial import rerun

_COLOURS = {"passed": 32, "failed": 31, "known-bug": 33, "inconclusive": 35}


def show(summary: Summary) -> None:
    for line, verdict in table.lines(summary):
        is_coloured = verdict and sys.stdout.isatty()
        print(f"\x1b[{_COLOURS[str(verdict)]}m{line}\x1b[0m" if is_coloured else line)
    for title, message in (*table.known_bugs(summary), *table.failures(summary)):
        print(f" {title} ".center(80, "_"), message, sep="\n")
    if any(result.verdict == "failed" and not result.missing_bug for result in summary.results):
        print(
            "After an edit, add --last-failed or --watch. Beside each timeline is the draft of a "
            f"bug report. To accept a failure, run: {rerun.program('reconverge')} accept"
        )
    sys.stdout.flush()
