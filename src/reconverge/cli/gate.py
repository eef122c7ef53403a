"""`reconverge gate`: whether a run is good enough to release."""

import argparse
import datetime

from reconverge.base import documents
from reconverge.base.printable import plain
from reconverge.explore import state
from reconverge.reports import gaps, github, let_pass, markdown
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
    today = datetime.datetime.now(datetime.UTC).date()
    decision = decide(candidate, reference, policy, today, only_new=given.only_new)
    verb = "refuses" if decision.refusals else "passes"
    headline = f"The gate {verb} this run: {candidate.headline}."
    unchecked = [*gaps.of(candidate), *let_pass.counted(candidate.results)]
    lines = [
        f"  {label:<8} {plain(line, _WIDTH)}"
        for label, said in (
            ("refused", decision.refusals),
            ("mended", decision.mended),
            ("not new", decision.old),
            ("covered", decision.covered),
            ("note", [*decision.notes, *unchecked]),
        )
        for line in dict.fromkeys(said)
    ]
    print(headline, *lines, sep="\n")
    reasons = markdown.block("\n".join(lines))
    github.add_to_job_summary(f"## {headline}\n\n{reasons}\n")
    return 1 if decision.refusals else 0
