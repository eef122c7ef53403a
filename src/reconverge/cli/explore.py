"""`reconverge explore`: search for bugs with plans derived from the baseline."""

import argparse
import asyncio
import contextlib
from pathlib import Path

from reconverge.base import progress
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import shown
from reconverge.clusters.choice import ClusterChoice
from reconverge.explore import output, state
from reconverge.explore.derived_plans import PlanQueue
from reconverge.explore.findings import Progress
from reconverge.explore.pool import Pool
from reconverge.explore.search import Search
from reconverge.explore.search_writer import SearchWriter
from reconverge.faults.plan import NONE, Plan
from reconverge.history.records import CANDIDATE
from reconverge.reports import allure
from reconverge.results import folder
from reconverge.results.summary import Summary
from reconverge.targets import candidate
from reconverge.targets import target as targets
from reconverge.trial.case import Case
from reconverge.trial.runner import Runner


def run(given: argparse.Namespace) -> int:
    cases = _cases(given)
    clusters = ClusterChoice(
        given.cluster, given.kind_image, given.keep_cluster, given.host_address
    )
    earlier = _earlier(given.resume, cases[0]) if given.resume else None
    queue = PlanQueue(given.seed, earlier.done if earlier else ())
    workloads = {case.workload for case in cases}
    queue.add(
        derived for derived in (earlier.due if earlier else ()) if derived.workload in workloads
    )
    for notice in filter(None, (clusters.check(), *clusters.idle_flags([cases[0].needs]))):
        progress.say(notice)
    if reason := clusters.why_not(cases[0].needs):
        raise HarnessError(f"{reason}.")
    out = Path(given.out).resolve() if given.out else folder.fresh_under(Path.cwd() / "reports")
    with folder.taken(out):
        if not given.out:
            folder.point_latest_at(out)
        return _search(given, cases, clusters, out, queue=queue, earlier=earlier)


def _search(
    given: argparse.Namespace,
    cases: list[Case],
    clusters: ClusterChoice,
    out: Path,
    *,
    queue: PlanQueue,
    earlier: state.State | None,
) -> int:
    # Getting the programs is not part of the budget.
    Runner(out, clusters).fetch(cases[0])
    most = clusters.room()
    busy = min(most, clusters.capacity() if given.n in (None, "auto") else max(1, int(given.n)))
    pool = Pool(out, clusters, busy=busy, most=min(most, 3 * busy))
    writer = SearchWriter(
        out, cases, clusters, Progress(), queue, given.seed, earlier, Summary.begun()
    )
    search = Search(writer, pool)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(search.run(given.budget))
            writer.summary.finished = not search.progress.stopped
    finally:
        pool.close()
        saved = writer.save()
        allure.write(writer.summary.results, out)
        folder.tidy(out)
    print(*output.lines(saved, out), sep="\n")
    proved = any(result.verdict != "inconclusive" for result in writer.summary.results)
    # Without a finding, any failure is one that could not be confirmed.
    failed = any(tried.verdict == "failed" for tried in search.progress.trials)
    is_settled = proved and writer.summary.finished and not failed
    return 1 if saved.findings else 0 if is_settled else 3


def _cases(given: argparse.Namespace) -> list[Case]:
    target = targets.load(given.target)
    version = target.version(given.version)
    if given.source or given.image:
        source = Path(given.source).resolve() if given.source else None
        target, version = candidate.of(target, version, source, given.image), CANDIDATE
    for workload in given.workload:
        target.workload(workload)
    none = Plan(name=NONE, faults=())
    return [
        Case(target, version, w, none)
        for w in dict.fromkeys(given.workload or target.spec.workloads)
    ]


def _earlier(run: Path, case: Case) -> state.State:
    earlier = state.read(run)
    if (earlier.target, earlier.version) != (case.target.name, case.version):
        raise BadInputError(
            f"--resume: {shown(run)} explored {earlier.target} {earlier.version}. "
            "Name that target and version, or begin afresh."
        )
    return earlier
