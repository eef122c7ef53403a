"""Which trials the arguments of `check` ask for."""

import argparse
import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from reconverge.base import progress
from reconverge.base.errors import BadInputError
from reconverge.cli import pooled
from reconverge.clusters.choice import ClusterChoice
from reconverge.explore.replays import Replay
from reconverge.faults import plan as plans
from reconverge.targets import release
from reconverge.targets import target as targets
from reconverge.trial import hold
from reconverge.trial.case import Case


def asked_for(given: argparse.Namespace) -> list[Case]:
    """Each workload under the catalogue, or under the named plans."""
    released = targets.load(given.target)
    versions = list(dict.fromkeys(map(released.version, given.version or [None])))
    for workload in given.workload:
        released.workload(workload)
    chosen = [released.plan(name) for name in dict.fromkeys(given.fault)] or plans.catalogue()
    if (given.source or given.image) and len(versions) > 1:
        raise BadInputError("--source and --image stand in for one version. Give --version once.")
    cases = []
    for name in versions:
        if released.spec.versions[name].kubernetes:
            release.kubernetes_of(released, name)
        target, version = pooled.to_test(given, released, name)
        workloads = dict.fromkeys(given.workload or target.spec.workloads)
        cases += [
            Case(
                target,
                version,
                workload,
                plan,
                repeat=number + 1,
                by_name=bool(given.fault),
                hold=hold.until_enter if given.hold else None,
                attach=given.attach,
            )
            for workload, plan, number in itertools.product(workloads, chosen, range(given.repeat))
        ]
    return cases


def replayed(
    given: argparse.Namespace, cases: Sequence[Case], replays: Sequence[Replay]
) -> list[Case]:
    """The trials for those replays that the arguments do not rule out. `cases` are `asked_for`."""
    keys = {replay.key for replay in replays}
    found = [case for case in cases if case.key in keys]
    if not given.fault:
        there = {case.key for case in found}
        for replay in (replay for replay in replays if replay.key not in there):
            found += _beyond_the_catalogue(replay, cases)
    return found


def _beyond_the_catalogue(replay: Replay, cases: Sequence[Case]) -> Iterator[Case]:
    """One for each repeat."""
    models = {case.repeat: case for case in cases if case.key[:2] == replay.key[:2]}
    for case in models.values():
        try:
            plan = case.target.plan(replay.plan) if isinstance(replay.plan, str) else replay.plan
        except BadInputError as error:
            progress.say(f"{replay.workload} under {replay.name} cannot be tried again: {error}")
            return
        yield dataclasses.replace(case, plan=plan)


def runnable(clusters: ClusterChoice, cases: Sequence[Case]) -> list[Case]:
    """One for each workload that can run here."""
    firsts = reversed({case.subject: case for case in reversed(cases)}.values())
    return [case for case in firsts if not clusters.why_not(case.needs)]
