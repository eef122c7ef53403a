"""`reconverge explore`: search for bugs with plans derived from the baseline."""

import argparse
from pathlib import Path

from reconverge.base import machine, progress
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import shown
from reconverge.cli import pooled
from reconverge.explore import output, state
from reconverge.explore.findings import Progress
from reconverge.explore.ledger import Ledger
from reconverge.explore.plans.changed import ChangedCode
from reconverge.explore.search import Search
from reconverge.explore.search_writer import SearchWriter
from reconverge.faults.plan import NONE, Plan
from reconverge.reports.coverage import files as coverage
from reconverge.reports.coverage import totals
from reconverge.reports.results import summary as summaries
from reconverge.reports.results.summary import Shards, Summary
from reconverge.targets import target as targets
from reconverge.trial import baselines
from reconverge.trial.case import Case
from reconverge.trial.pool import MOST_A_CORE, Pool
from reconverge.trial.runner import Runner
from reconverge.trial.shards import Shard


def run(given: argparse.Namespace) -> int:
    cases, clusters = _cases(given), pooled.clusters(given)
    changed = pooled.changed_code(given, cases[0].target)
    earlier = _earlier(given.resume, cases[0]) if given.resume else None
    summary = Summary.begun()
    if given.shard:
        shard = Shard.parse(given.shard)
        division = " ".join(["explore", *(case.subject for case in cases)])
        summary.shards = Shards(count=shard.count, present=[shard.number], division=division)
    for notice in filter(None, (clusters.check(), *clusters.idle_flags([cases[0].needs]))):
        progress.say(notice)
    if reason := clusters.why_not(cases[0].needs):
        raise HarnessError(f"{reason}.")
    with pooled.run_folder(given) as out:
        # Getting the programs is not part of the budget.
        code = Runner(out, clusters).fetch(cases[0]).code
        if earlier and earlier.code != code:
            progress.say(
                f"{shown(given.resume)} may be of other code, so none of its passes count."
            )
            earlier = earlier.without_its_passes()
        ledger = Ledger(given.seed, shares=not given.exhaustive)
        writer = SearchWriter(
            out, cases, clusters, Progress(), ledger, given.seed, earlier, summary, code
        )
        return _search(given, writer, changed)


def _search(given: argparse.Namespace, writer: SearchWriter, changed: ChangedCode | None) -> int:
    out, clusters = writer.folder, writer.clusters
    is_auto = given.n in (None, "auto")
    busy = clusters.capacity() if is_auto else min(clusters.room(), max(1, int(given.n)))
    most = min(clusters.room(), MOST_A_CORE * machine.cores() if is_auto else 3 * busy)
    pool = Pool(out, clusters, busy=busy, most=most, baselines=baselines.TO_DERIVE_FROM)
    try:
        has_ended = pooled.runs_to_its_end(Search(writer, pool, changed).run(given.budget))
        writer.summary.finished = has_ended and not writer.progress.stopped
    finally:
        pool.close()
        writer.summary.coverage = coverage.finish(out)
        saved = writer.save()
        writer.write_allure()
    print(*totals.lines(writer.summary.coverage), *output.lines(saved, out), sep="\n", flush=True)
    if not has_ended:
        progress.say_interrupted()
    proved = any(result.verdict != "inconclusive" for result in writer.summary.results)
    is_settled = proved and writer.summary.finished and not any(saved.doubts())
    if saved.findings:
        return 1
    return 0 if is_settled else 3


def _cases(given: argparse.Namespace) -> list[Case]:
    released = targets.load(given.target)
    target, version = pooled.to_test(given, released, released.version(given.version))
    for workload in given.workload:
        target.workload(workload)
    none, early = Plan(name=NONE, faults=()), not given.exhaustive
    return [
        Case(
            target,
            version,
            workload,
            none,
            by_name=False,
            ends_early=early,
            tells_slow_from_stuck=False,
        )
        for workload in dict.fromkeys(given.workload or target.spec.workloads)
    ]


def _earlier(run: Path, case: Case) -> state.State | None:
    earlier = state.read(run)
    if (earlier.target, earlier.version) != (case.target.name, case.version):
        raise BadInputError(
            f"--resume: {shown(run)} explored {earlier.target} {earlier.version}. "
            "Name that target and version, or begin afresh."
        )
    if earlier.coverage and not earlier.not_reached and summaries.read(run).is_whole:
        progress.say(f"{shown(run)} reached every plan, so this search begins again.")
        return None
    return earlier
