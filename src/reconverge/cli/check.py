"""`reconverge check`: one target under the catalogue, and under plans derived from its baseline."""

import argparse
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

from reconverge.base import machine, progress, settings
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.cli import pooled
from reconverge.clusters.choice import ClusterChoice
from reconverge.explore import output
from reconverge.explore.check import Check, name_of
from reconverge.faults import plan as plans
from reconverge.reports import github, table
from reconverge.reports.coverage import files as coverage
from reconverge.reports.results import summary as summaries
from reconverge.reports.results.summary import Summary
from reconverge.sandbox.abilities import why_no_namespaces
from reconverge.targets import release
from reconverge.targets import target as targets
from reconverge.trial import baselines, hold
from reconverge.trial.case import Case
from reconverge.trial.pool import MOST_A_CORE, Pool
from reconverge.trial.shards import Shard

_COLOURS = {"passed": 32, "failed": 31, "known-bug": 33, "inconclusive": 35}


def run(given: argparse.Namespace) -> int:
    settings.scaled(1)  # It refuses a bad scale.
    clusters, summary, cases = pooled.clusters(given), Summary.begun(), list(_cases(given))
    subjects = {case.subject: case for case in reversed(cases)}
    changed = pooled.changed_code(given, cases[0].target)
    recorded = summaries.read(Path(given.shard_times)).results if given.shard_times else []
    if given.shard:
        tests = [(name_of(case, given.repeat), case) for case in cases]
        ours, summary.shards = Shard.parse(given.shard).among(tests, recorded)
        cases = list(itertools.compress(cases, ours))
    if notice := clusters.check():
        progress.say(notice)
    runnable = [case for case in reversed(subjects.values()) if not clusters.why_not(case.needs)]
    with pooled.run_folder(given) as out:
        for notice in (*clusters.notices([case.needs for case in runnable]), *_idle_flags(given)):
            progress.say(notice)
        pool = _pool(given, out, clusters, len(cases))
        check = Check(out, pool, summary, cases, repeat=given.repeat, changed=changed)
        check.save()
        try:
            work = check.run([] if given.fault else runnable, given.budget)
            has_ended = pooled.runs_to_its_end(work)
        finally:
            pool.close()
            summary.coverage = coverage.finish(out)
            check.save()
    summary.finished = summary.finished and not check.unsaved
    if not given.fault:
        print(*output.coverage(check.ledger.coverage()), "", sep="\n")
    _print(summary)
    github.add_to_job_summary(summary)
    print(check.unsaved or f"The run is in {shown(out)}", flush=True)
    if not has_ended:
        progress.say_interrupted()
    return summary.exit_code


def _cases(given: argparse.Namespace) -> Iterator[Case]:
    released = targets.load(given.target)
    versions = list(dict.fromkeys(map(released.version, given.version or [None])))
    for workload in given.workload:
        released.workload(workload)
    chosen = [released.plan(name) for name in dict.fromkeys(given.fault)] or plans.catalogue()
    if (given.source or given.image) and len(versions) > 1:
        raise BadInputError("--source and --image stand in for one version. Give --version once.")
    for name in versions:
        if released.spec.versions[name].kubernetes:
            release.kubernetes_of(released, name)
        target, version = pooled.to_test(given, released, name)
        workloads = dict.fromkeys(given.workload or target.spec.workloads)
        for workload, plan, number in itertools.product(workloads, chosen, range(given.repeat)):
            yield Case(
                target,
                version,
                workload,
                plan,
                repeat=number + 1,
                by_name=bool(given.fault),
                hold=hold.until_enter if given.hold else None,
                attach=given.attach,
            )


def _idle_flags(given: argparse.Namespace) -> Iterator[str]:
    if given.shard_times and not given.shard:
        yield "--shard-times does nothing without --shard."
    if given.changed_since and given.fault:
        yield "--changed-since does nothing with --fault: no plans are derived."
    if (given.hold or given.attach) and given.n not in (None, "0", "1", "auto"):
        yield "-n does nothing with --hold or --attach: trials run one at a time."


def _pool(given: argparse.Namespace, out: Path, clusters: ClusterChoice, trials: int) -> Pool:
    is_watched = given.hold or given.attach
    if is_watched:
        busy = most = 1
    elif given.n not in (None, "auto"):
        # Only the embedded cluster lets the user ask for more than there seems to be room for.
        may_exceed = clusters.name in ("auto", "embedded") and not why_no_namespaces()
        busy = most = max(1, int(given.n) if may_exceed else min(int(given.n), clusters.room()))
    elif given.fault:
        busy = most = min(trials, clusters.capacity())
    else:
        busy, most = clusters.capacity(), min(clusters.room(), MOST_A_CORE * machine.cores())
    count = baselines.USUAL if given.fault else baselines.TO_DERIVE_FROM
    return Pool(out, clusters, busy=busy, most=most, baselines=count, has_keyboard=is_watched)


def _print(summary: Summary) -> None:
    for line, verdict in table.lines(summary):
        is_coloured = verdict and sys.stdout.isatty()
        print(f"\x1b[{_COLOURS[str(verdict)]}m{line}\x1b[0m" if is_coloured else line)
    for title, message in (*table.known_bugs(summary), *table.failures(summary)):
        print(f" {title} ".center(80, "_"), message, sep="\n")
    for command in github.annotations(summary):
        print(command)
