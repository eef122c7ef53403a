"""`reconverge check --watch`: check again after each edit, on clusters that stay up."""

import argparse
import asyncio
from collections.abc import Sequence
from pathlib import Path

from reconverge.base import memory, progress
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import shown
from reconverge.base.printable import plain
from reconverge.cli import check_cases, check_output, pooled
from reconverge.clusters.choice import ClusterChoice
from reconverge.explore import jobs, replays
from reconverge.explore.check import Check
from reconverge.explore.replays import Replay
from reconverge.kube.manifests import SUFFIXES
from reconverge.reports.coverage import files as coverage
from reconverge.reports.results import folder
from reconverge.reports.results.summary import Summary
from reconverge.targets.edits import EditWatcher
from reconverge.trial import baselines
from reconverge.trial.case import Case
from reconverge.trial.pool import Pool, TrialJob


class WatchLoop:
    """Each round takes the place of the one before, in one run's folder."""

    def __init__(
        self,
        given: argparse.Namespace,
        out: Path,
        clusters: ClusterChoice,
        pool: Pool,
        failed: Sequence[Replay],
    ) -> None:
        self._given, self._out, self._clusters, self._pool = given, out, clusters, pool
        self._failed = {replay.key: replay for replay in failed}
        self._summary = Summary.begun()

    def run(self) -> int:
        """Until Ctrl-C. Return the exit code of the last round."""
        try:
            pooled.runs_to_its_end(self._rounds())
        finally:
            self._pool.close()
            self._summary.write(self._out)
        print(f"The last round is in {shown(self._out)}", flush=True)
        return self._summary.exit_code

    async def _rounds(self) -> None:
        case = check_cases.asked_for(self._given)[0]
        self._summary.write(self._out)
        watcher = EditWatcher(case.target, case.version)
        while True:
            async with asyncio.TaskGroup() as tasks:
                this_round = tasks.create_task(self._round(watcher))
                edited = await watcher.next_edit()
                this_round.cancel()
            progress.say(f"edited: {plain(', '.join(map(shown, edited)))}")
            await self._pool.begin_again()
            self._note_failures()
            memory.forget()
            self._summary = Summary.begun()
            self._summary.write(self._out)
            # Other manifests, or another workload, give other baselines.
            is_code = all(path.suffix not in SUFFIXES for path in edited)
            folder.empty_for_the_next_round(self._out, *(["baselines"] if is_code else []))

    async def _round(self, watcher: EditWatcher) -> None:
        try:
            cases = check_cases.asked_for(self._given)
            watcher.target, watcher.version = cases[0].target, cases[0].version
            # A slip of the pen gets one message, and not one for each trial.
            await self._pool.run(lambda: TrialJob(jobs.build, cases[0]), "first")
            await self._try(cases)
        except (BadInputError, HarnessError) as error:
            progress.say(str(error))
        progress.say("waiting for an edit. Ctrl-C ends it.")

    async def _try(self, cases: list[Case]) -> None:
        given, first = self._given, list(self._failed.values())
        again = check_cases.replayed(given, cases, first)
        if again and baselines.keep_the_sound(self._out, cases[0]):
            await self._look_early(again, first)
        await self._pool.begin_again()
        folder.empty_for_the_next_round(self._out, folder.BUILDS)
        if again:
            progress.say(f"first, what failed before: {len(again)} trials")
            await self._check(again, [], first)
            cases = [case for case in cases if case not in again]
            if given.last_failed or (given.fault and not cases):
                return
            progress.say("and now the other plans")
        subjects = check_cases.runnable(self._clusters, [*cases, *again])
        await self._check(cases, [] if given.fault else subjects, [])

    async def _look_early(self, cases: list[Case], first: list[Replay]) -> None:
        """Baselines take longer than a trial, so the old ones serve for a first word."""
        progress.say("an early look, against the baselines from before the edit")
        early = Summary.begun()
        early.flaws.append("Its baselines are from before the last edit.")
        check = Check(self._out, self._pool, early, cases, repeat=self._given.repeat, first=first)
        await check.run([], None)
        for result in (result for result in early.results if result.verdict != "passed"):
            print(f"{result.workload} under {result.fault}:", result.cause, sep="\n", flush=True)
        progress.say(f"the early look: {early.headline}. New baselines will confirm that or not")
        self._summary.write(self._out)

    async def _check(self, cases: list[Case], subjects: list[Case], first: list[Replay]) -> None:
        given, summary = self._given, self._summary
        changed = pooled.changed_code(given, (cases or subjects)[0].target) if subjects else None
        summary.finished = False
        check = Check(
            self._out, self._pool, summary, cases, repeat=given.repeat, changed=changed, first=first
        )
        check.save()
        await check.run(subjects, given.budget)
        summary.coverage = coverage.finish(self._out)
        check.save()
        check_output.show(summary)

    def _note_failures(self) -> None:
        """One stays until it is seen to be mended."""
        began = [result for result in self._summary.results if not result.never_began]
        for result in began:
            self._failed.pop(replays.key_of(result), None)
        failed = replays.of(self._out, filter(replays.has_failed, began))
        self._failed |= {replay.key: replay for replay in failed}
