"""Keep a search's run folder true to what is known, so that it may be stopped at any time."""

import dataclasses
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reconverge.clusters.choice import ClusterChoice
from reconverge.explore import handover, shared_trials, state
from reconverge.explore.derived_plans import DerivedPlan
from reconverge.explore.findings import Progress, TrialOfPlan
from reconverge.explore.plan_queue import PlanQueue
from reconverge.reports import junit
from reconverge.results.result import LeftOut, Result
from reconverge.results.summary import Summary
from reconverge.trial.case import Case


@dataclass
class SearchWriter:
    folder: Path
    cases: Sequence[Case]
    clusters: ClusterChoice
    progress: Progress
    queue: PlanQueue
    seed: int
    earlier: state.State | None
    """The search that this one goes on from."""
    summary: Summary
    code: str

    def is_in_shard(self, derived: DerivedPlan) -> bool:
        """A plan is in the same shard as the one that it follows."""
        shards = self.summary.shards
        return (
            not shards
            or int(derived.follows or derived.key, 16) % shards.count + 1 in shards.present
        )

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
            handover.write(each, progress, cases[each.derived.workload], self.clusters, self.folder)
            for each in progress.findings
        ]
        for merged in set(self.folder.glob("findings/*")) - {
            self.folder / f.folder for f in findings
        }:
            shutil.rmtree(merged)
        findings.sort(key=lambda finding: finding.mildness)
        done, due = self._done_and_due()
        parts = summary.shards.count if summary.shards else 1
        not_passed = (t.derived.key for t in progress.trials if t.verdict != "passed")
        saved = state.State(
            format=1,
            target=self.cases[0].target.name,
            version=self.cases[0].version,
            seed=self.seed,
            seconds=round(progress.seconds, 1),
            trials=len(progress.trials),
            stopped=progress.stopped,
            findings=[each for each in findings if not each.why_not_counted],
            not_counted=[each for each in findings if each.why_not_counted],
            known_bugs=sorted({bug.title for r in summary.results for bug in r.known_bugs}),
            unconfirmed=list(self._unconfirmed()),
            coverage=state.coverage(progress, self.queue),
            done=done,
            due=due,
            not_passed=sorted({*(earlier.not_passed if earlier else ()), *not_passed} & {*done}),
            done_earlier=(len(earlier.done) - len(earlier.not_passed)) // parts if earlier else 0,
            code=self.code,
            unexplained=len(progress.unexplained),
            awaiting_replay=self._awaiting_replay(due),
        )
        saved.write(self.folder)
        return saved

    def _done_and_due(self) -> tuple[list[str], list[DerivedPlan]]:
        progress, earlier = self.progress, self.earlier
        tried = progress.passed_in_company | {
            each.derived.key
            for each in progress.trials
            if not each.outcome.troubled or each.derived.undoes_a_change
        }
        unsettled = [s.derived for s in progress.suspects if not (s.confirmed and s.dismissed)]
        done = {*(earlier.done if earlier else ()), *(tried & progress.swept.keys())}
        # A later search would lack the history that implied these.
        done |= {derived.key for derived in self.queue.implied if derived.unless_changes}
        done -= {derived.key for derived in unsettled}
        pairs = (derived for derived in self.queue.every if derived.kind in ("pair", "triple"))
        inherited = filter(self.is_in_shard, earlier.due if earlier else ())
        # A finding is replayed, whatever would imply its plan.
        replays = (dataclasses.replace(derived, follows="", like="") for derived in unsettled)
        due = {derived.key: derived for derived in (*replays, *inherited, *pairs)}
        return sorted(done), [derived for key, derived in due.items() if key not in done]

    def _awaiting_replay(self, due: list[DerivedPlan]) -> list[str]:
        if not (earlier := self.earlier):
            return []
        found = {*earlier.awaiting_replay, *(finding.faults for finding in earlier.findings)}
        tried = {each.derived.key for each in self.progress.trials if each.result}
        return sorted(found & {derived.text for derived in due if derived.key not in tried})

    def _results(self) -> Iterator[Result]:
        for number, tried in enumerate(self.progress.trials, 1):
            if result := tried.result:
                changes = {"test": f"explore::{number}[{result.workload}-{result.fault}]"}
                if result.verdict == "failed" and (doubt := self._doubt(tried)):
                    message = f"inconclusive: {doubt}\n{result.message}"
                    changes |= {"verdict": "inconclusive", "message": message}
                yield result.model_copy(update=changes)

    def _doubt(self, tried: TrialOfPlan) -> str:
        """Why a failed trial is not shown as one."""
        reasons = (each.why_not_counted for each in self.progress.findings_of(tried))
        excuse = self.progress.excuses.get(tried.derived.key)
        return min(reasons, default=excuse or "this failure has not been confirmed.")

    def _unconfirmed(self) -> Iterator[str]:
        suspects = self.progress.suspects
        for each in suspects:
            if not (each.confirmed or each.needs_no_fault):
                yield f"{each.symptom.contract} under {each.derived.brief}"
        # The time may have ended before a shared trial's plans were tried apart.
        for tried in self.progress.unexplained:
            symptoms = tried.outcome.symptoms
            is_open = not any(map(tried.shows, (each.symptom for each in suspects)))
            if tried.derived.kind == shared_trials.KIND and tried.result and symptoms and is_open:
                where = tried.result.folder
                yield f"{symptoms[0].contract} under {tried.derived.brief}, in {where}"
