"""`reconverge explore`: search for bugs with plans derived from the baseline."""

import argparse
import asyncio
import contextlib
import signal
import time
from collections.abc import Awaitable
from pathlib import Path

from reconverge.base import machine, progress
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import shown
from reconverge.clusters.choice import ClusterChoice
from reconverge.explore import output, state
from reconverge.explore.findings import Progress
from reconverge.explore.plan_queue import PlanQueue
from reconverge.explore.pool import Pool
from reconverge.explore.search import Search
from reconverge.explore.search_writer import SearchWriter
from reconverge.faults.plan import NONE, Plan
from reconverge.history.records import CANDIDATE
from reconverge.plugin.shards import Shard
from reconverge.reports import allure
from reconverge.results import folder
from reconverge.results import summary as summaries
from reconverge.results.summary import Shards, Summary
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
    summary = Summary.begun()
    if given.shard:
        shard = Shard.parse(given.shard)
        division = " ".join(["explore", *(case.subject for case in cases)])
        summary.shards = Shards(count=shard.count, present=[shard.number], division=division)
    for notice in filter(None, (clusters.check(), *clusters.idle_flags([cases[0].needs]))):
        progress.say(notice)
    if reason := clusters.why_not(cases[0].needs):
        raise HarnessError(f"{reason}.")
    out = Path(given.out).resolve() if given.out else folder.fresh_under(Path.cwd() / "reports")
    folder.check_writable(out)
    with folder.taken(out):
        if not given.out:
            folder.point_latest_at(out)
        # Getting the programs is not part of the budget.
        code = Runner(out, clusters).fetch(cases[0]).code
        if earlier and earlier.code != code:
            progress.say(
                f"{shown(given.resume)} may be of other code, so none of its passes count."
            )
            earlier = earlier.without_its_passes()
        queue = PlanQueue(
            given.seed, earlier.verdicts if earlier else {}, short_cuts=not given.exhaustive
        )
        writer = SearchWriter(
            out, cases, clusters, Progress(), queue, given.seed, earlier, summary, code
        )
        workloads = {case.workload for case in cases}
        due = (each for each in (earlier.due if earlier else ()) if each.workload in workloads)
        queue.add(filter(writer.is_in_shard, due))
        return _search(given, writer)


def _search(given: argparse.Namespace, writer: SearchWriter) -> int:
    out, clusters = writer.folder, writer.clusters
    writer.progress.began = time.monotonic()
    is_auto = given.n in (None, "auto")
    busy = min(clusters.room(), machine.cores() if is_auto else max(1, int(given.n)))
    pool = Pool(out, clusters, busy=busy, most=min(clusters.room(), (6 if is_auto else 3) * busy))
    search = Search(writer, pool)
    is_interrupted = True
    try:
        with contextlib.suppress(KeyboardInterrupt, asyncio.CancelledError):
            asyncio.run(_until_terminated(search.run(given.budget)))
            writer.summary.finished, is_interrupted = not search.progress.stopped, False
    finally:
        pool.close()
        saved = writer.save()
        allure.write(writer.summary.results, out)
        folder.tidy(out)
    print(*output.lines(saved, out), sep="\n", flush=True)
    if is_interrupted:
        progress.say_interrupted()
    proved = any(result.verdict != "inconclusive" for result in writer.summary.results)
    is_settled = proved and writer.summary.finished and not any(saved.doubts())
    return 1 if saved.findings else 0 if is_settled else 3


async def _until_terminated(work: Awaitable[None]) -> None:
    """Have SIGTERM cancel it, as asyncio has Ctrl-C do. An exception would land in any task."""
    loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
    usual = signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
    try:
        await task
    finally:
        signal.signal(signal.SIGTERM, usual)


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
