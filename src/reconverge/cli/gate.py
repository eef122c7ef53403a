"""`reconverge gate`: whether a run is good enough to release."""

import argparse
import datetime

from reconverge.base import documents
from reconverge.base.printable import plain
from reconverge.explore import state
from reconverge.reports import gaps, let_pass
from reconverge.reports.gate.decision import decide
from reconverge.reports.gate.policy import Policy
from reconverge.reports.results import summary

_WIDTH = 600


def run(given: argparse.Namespace) -> int:
    policy = documents.load(given.policy, Policy) if given.policy else Policy()
    candidate = summary.read(given.run)
    folder = given.run if given.run.is_dir() else given.run.parent
    if (folder / state.FILE).exists():
        candidate.flaws += state.read(folder).doubts()
    reference = summary.read(given.baseline) if given.baseline else None
    decision = decide(candidate, reference, policy, datetime.datetime.now(datetime.UTC).date())
    print(
        f"The gate {'refuses' if decision.refusals else 'passes'} this run: {candidate.headline}."
    )
    unchecked = [*gaps.of(candidate), *let_pass.counted(candidate.results)]
    for label, lines in (
        ("refused", decision.refusals),
        ("covered", decision.covered),
        ("note", [*decision.notes, *unchecked]),
    ):
        for line in dict.fromkeys(lines):
            print(f"  {label:<8} {plain(line, _WIDTH)}")
    return 1 if decision.refusals else 0
