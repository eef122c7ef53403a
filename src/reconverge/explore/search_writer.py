"""Keep a search's run folder true to what is known, so that it may be stopped at any time."""

import dataclasses
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reconverge.clusters.choice import ClusterChoice
from reconverge.explore import handover, state
from reconverge.explore.engine import TrialOfPlan
from reconverge.explore.findings import Progress
from reconverge.explore.ledger import Ledger
from reconverge.explore.plans import ranks
from reconverge.explore.plans.derived_plan import CATALOGUE, DerivedPlan
from reconverge.reports import allure, junit
from reconverge.reports.results.result import LeftOut, Result
from reconverge.reports.results.summary import Summary
from reconverge.trial.case import Case


@dataclass
class SearchWriter:
    folder: Path
    cases: Sequence[Case]
    clusters: ClusterChoice
    progress: Progress
    ledger: Ledger
    seed: int
    earlier: state.State | None
    """The search that this one goes on from."""
    summary: Summary
    code: str

    def is_in_shard(self, derived: DerivedPlan) -> bool:
        return not self.summary.shards or self.summary.shards.holds(derived.key)

    def save(self) -> state.State:
        progress, summary, earlier = self.progress, self.summary, self.earlier
        summary.results = list(self._results())
        summary.left_out = [
            r for t in progress.trials if isinstance(r := t.outcome.result, LeftOut)
        ]
        summary.write(self.folder)
        junit.write(summary, self.folder)
        cases = {case.workload: case for case in self.cases}
        findings = [
            handover.write(
                suspect, progress, cases[suspect.derived.workload], self.clusters, self.folder
            )
            for suspect in progress.findings
        ]
        for merged in set(self.folder.glob("findings/*")) - {
            self.folder / f.folder for f in findings
        }:
            shutil.rmtree(merged)
        findings.sort(key=lambda finding: finding.mildness)
        done, due = self._done_and_due()
        parts = summary.shards.count if summary.shards else 1
        not_passed = (
            e.derived.key for e in self.ledger.entries if e.state not in ("alone", "shared")
        )
        earlier_not_passed = earlier.not_passed if earlier else []
        saved = state.State(
            format=state.FORMAT,
            target=self.cases[0].target.name,
            version=self.cases[0].version,
            seed=self.seed,
            seconds=round(progress.seconds, 1),
            trials=len(progress.trials),
            stopped=progress.stopped,
            findings=[finding for finding in findings if not finding.why_not_counted],
            not_counted=[finding for finding in findings if finding.why_not_counted],
            known_bugs=sorted({bug.title for r in summary.results for bug in r.known_bugs}),
            unconfirmed=list(self._unconfirmed()),
            coverage=self.ledger.coverage(),
            done=done,
            due=due,
            not_passed=sorted({*earlier_not_passed, *not_passed} & {*done}),
            done_earlier=(len(earlier.done) - len(earlier.not_passed)) // parts if earlier else 0,
            code=self.code,
            unexplained=len(progress.unexplained),
            awaiting_replay=self._awaiting_replay(due),
        )
        saved.write(self.folder)
        return saved

    def write_allure(self) -> None:
        """At the end, since a trial's verdict in the summary may change until then."""
        steps = (tried.outcome.steps for tried in self.progress.trials if tried.result)
        for result, its_steps in zip(self.summary.results, steps, strict=True):
            allure.write(result, its_steps, self.folder)

    def _done_and_due(self) -> tuple[list[str], list[DerivedPlan]]:
        progress, earlier, entries = self.progress, self.earlier, self.ledger.entries
        troubled = (
            t for t in progress.trials if t.outcome.troubled and not t.derived.undoes_a_change
        )
        unsettled = [s.derived for s in progress.suspects if not (s.confirmed and s.dismissed)]
        done = {e.derived.key for e in entries if e.state not in ("waiting", "running")}
        done |= set(earlier.done if earlier else ())
        done -= {derived.key for derived in (*unsettled, *(tried.derived for tried in troubled))}
        # A finding is replayed first.
        replays = (dataclasses.replace(d, rank=ranks.LIKELY, may_share=False) for d in unsettled)
        inherited = filter(self.is_in_shard, earlier.due if earlier else ())
        pairs = (entry.derived for entry in entries if entry.derived.kind in ("pair", "triple"))
        due = {derived.key: derived for derived in (*pairs, *inherited, *replays)}
        return sorted(done), [derived for key, derived in due.items() if key not in done]

    def _awaiting_replay(self, due: list[DerivedPlan]) -> list[str]:
        if not (earlier := self.earlier):
            return []
        found = {*earlier.awaiting_replay, *(finding.faults for finding in earlier.findings)}
        tried = {tried.derived.key for tried in self.progress.trials if tried.result}
        return sorted(found & {derived.text for derived in due if derived.key not in tried})

    def _results(self) -> Iterator[Result]:
        for number, tried in enumerate(self.progress.trials, 1):
            if result := tried.result:
                test = f"explore::{number}[{result.workload}-{result.fault}]"
                changes = {"test": test, "is_derived": tried.derived.kind != CATALOGUE}
                if result.verdict == "failed" and (doubt := self._doubt(tried)):
                    message = f"inconclusive: {doubt}\n{result.message}"
                    changes |= {"verdict": "inconclusive", "message": message}
                yield result.model_copy(update=changes)

    def _doubt(self, tried: TrialOfPlan) -> str:
        """Why a failed trial is not shown as one."""
        if self.progress.fails_in_part(tried):
            return "it had several faults, and failed with only a part of them too."
        reasons = (finding.why_not_counted for finding in self.progress.findings_of(tried))
        return min(reasons, default="this failure has not been confirmed.")

    def _unconfirmed(self) -> Iterator[str]:
        for suspect in self.progress.suspects:
            if not (suspect.confirmed or suspect.needs_no_fault):
                yield f"{suspect.symptom.contract} under {suspect.derived.brief}"
        for tried in self.progress.unexplained:
            if (result := tried.result) and not self.progress.is_tried_apart(tried):
                yield f"{result.broken[0]} under {tried.derived.brief}, in {result.folder}"
