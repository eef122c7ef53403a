"""`reconverge check`: one target under the catalogue, and under plans derived from its baseline."""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from reconverge.base import machine, progress, settings
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.cli import check_cases, check_output, pooled
from reconverge.cli.watch import WatchLoop
from reconverge.clusters.choice import ClusterChoice
from reconverge.explore import output, replays
from reconverge.explore.check import Check, name_of
from reconverge.explore.replays import Replay
from reconverge.reports import github, markdown
from reconverge.reports.coverage import files as coverage
from reconverge.reports.results import folder
from reconverge.reports.results import summary as summaries
from reconverge.reports.results.summary import Summary
from reconverge.sandbox.abilities import why_no_namespaces
from reconverge.trial import baselines
from reconverge.trial.case import Case
from reconverge.trial.pool import MOST_A_CORE, Pool
from reconverge.trial.shards import Shard

# With the baselines and the trials that are under way at its end, a small operator takes 5 minutes.
_BUDGET_FOR_A_CHANGE = 180.0


def run(given: argparse.Namespace) -> int:
    settings.scaled(1)  # It refuses a bad scale.
    if given.watch and (given.hold or given.attach or given.shard):
        raise BadInputError("--watch does not go with --hold, --attach or --shard. Leave one out.")
    clusters, summary, cases = pooled.clusters(given), Summary.begun(), check_cases.asked_for(given)
    changed = pooled.changed_code(given, cases[0].target)
    if changed and given.budget is None and not given.fault:
        given.budget = _BUDGET_FOR_A_CHANGE
    base = summaries.read(given.replay) if given.replay else None
    first, runnable = _replays(given, cases[0], base), check_cases.runnable(clusters, cases)
    again = check_cases.replayed(given, cases, first)
    if given.last_failed and not again:
        progress.say("no trial failed in the last run, so all are run.")
    only_again = given.last_failed and bool(again)
    cases = again if only_again else [*cases, *(case for case in again if case not in cases)]
    cases = _in_the_shard(given, cases, summary)
    if notice := clusters.check():
        progress.say(notice)
    with pooled.run_folder(given) as out:
        for notice in (*clusters.notices([case.needs for case in runnable]), *_idle_flags(given)):
            progress.say(notice)
        derives = not (given.fault or only_again)
        pool = _pool(given, out, clusters, cases, derives=derives or given.watch)
        if given.watch:
            return WatchLoop(given, out, clusters, pool, first).run()
        check = Check(out, pool, summary, cases, repeat=given.repeat, changed=changed, first=first)
        check.save()
        try:
            has_ended = pooled.runs_to_its_end(check.run(runnable if derives else [], given.budget))
        finally:
            pool.close()
            summary.coverage = coverage.finish(out)
            check.save()
    summary.finished = summary.finished and not check.unsaved
    if derives:
        print(*output.coverage(check.ledger.coverage()), "", sep="\n")
    check_output.show(summary)
    for command in github.annotations(summary, base):
        print(command)
    github.add_to_job_summary(markdown.of([summary]))
    print(check.unsaved or f"The run is in {shown(out)}", flush=True)
    if not has_ended:
        progress.say_interrupted()
    return summary.exit_code


def _replays(given: argparse.Namespace, case: Case, base: Summary | None) -> list[Replay]:
    name, found = case.target.name, []
    if given.last_failed or given.watch:
        earlier = folder.newest_first(Path(given.out) if given.out else None)
        found += replays.last_failed(earlier, name)
    if base:
        broken = (result for result in base.results if result.target == name and result.broken)
        found += replays.of(given.replay if given.replay.is_dir() else given.replay.parent, broken)
    return list({replay.key: replay for replay in found}.values())


def _in_the_shard(given: argparse.Namespace, cases: list[Case], summary: Summary) -> list[Case]:
    recorded = summaries.read(Path(given.shard_times)).results if given.shard_times else []
    if not given.shard:
        return cases
    tests = [(name_of(case, given.repeat), case) for case in cases]
    ours, summary.shards = Shard.parse(given.shard).among(tests, recorded)
    return list(itertools.compress(cases, ours))


def _idle_flags(given: argparse.Namespace) -> Iterator[str]:
    if given.shard_times and not given.shard:
        yield "--shard-times does nothing without --shard."
    if given.changed_since and given.fault:
        yield "--changed-since does nothing with --fault: no plans are derived."
    if (given.hold or given.attach) and given.n not in (None, "0", "1", "auto"):
        yield "-n does nothing with --hold or --attach: trials run one at a time."


def _pool(
    given: argparse.Namespace,
    out: Path,
    clusters: ClusterChoice,
    cases: Sequence[Case],
    *,
    derives: bool,
) -> Pool:
    is_watched = given.hold or given.attach
    count = baselines.TO_DERIVE_FROM if derives and not given.fault else baselines.USUAL
    if is_watched:
        busy = most = 1
    elif given.n not in (None, "auto"):
        # Only the embedded cluster lets the user ask for more than there seems to be room for.
        may_exceed = clusters.name in ("auto", "embedded") and not why_no_namespaces()
        busy = most = max(1, int(given.n) if may_exceed else min(int(given.n), clusters.room()))
    elif derives:
        busy, most = clusters.capacity(), min(clusters.room(), MOST_A_CORE * machine.cores())
    else:
        # Somebody waits for these, so the baselines run side by side, where a cluster is cheap.
        is_cheap = all(clusters.pick(case.needs).name.startswith("embedded") for case in cases)
        wanted = max(len(cases), count) if given.last_failed and is_cheap else len(cases)
        busy = most = min(wanted, clusters.capacity())
    return Pool(out, clusters, busy=busy, most=most, baselines=count, has_keyboard=is_watched)
