"""A search's trials, suspected bugs and findings so far."""

import time
from dataclasses import dataclass, field

from reconverge.explore.engine import TrialOfPlan
from reconverge.explore.healing import Healing
from reconverge.explore.plans.derived_plan import DerivedPlan
from reconverge.explore.symptoms import Symptom

# Trials without a fault that may fail before the workload counts as unsteady.
_MOST_FAILED_CONTROLS = 2
_MOST_TROUBLE_IN_A_ROW = 8


@dataclass(eq=False)
class SuspectedBug:
    """A failure that a search has seen. Once it is confirmed, it is a finding."""

    derived: DerivedPlan
    """The best plan that is known for it."""
    symptom: Symptom
    companions: list[Symptom]
    """Every symptom that its first trial showed."""
    confirmed: tuple[int, float] | None = None
    """After how many trials and seconds it was confirmed. None if it has not been."""
    dismissed: bool = False
    needs_no_fault: bool = False
    """Whether it was dismissed because it shows without its plan too."""
    shrunk: bool = False
    healing: Healing | None = None
    others: list[DerivedPlan] = field(default_factory=list)
    """More plans that are taken to have the same cause."""

    @property
    def why_not_counted(self) -> str:
        """Only a failure after which the target was shown to end right is not counted."""
        if not self.healing or self.healing.after is None:
            return ""
        return (
            f"it is slow, not stuck: it came right by itself after {self.healing.after:g} s, and "
            "then kept every contract. If that is as meant, give the step a longer `timeout`."
        )

    def looks_like(self, earlier: "SuspectedBug") -> bool:
        """Whether it shows nothing new, under the same kind of fault in any place."""
        is_alike = all(
            any(map(symptom.is_within, earlier.companions)) for symptom in self.companions
        )
        is_open = not (earlier.dismissed or earlier.why_not_counted)
        return is_alike and is_open and self.derived.injected == earlier.derived.injected

    def explains(self, derived: DerivedPlan, symptom: Symptom) -> bool:
        """A fault on the whole target may bring about any bug, so it opens no new finding."""
        alike = any(map(symptom.is_within, self.companions))
        if self.why_not_counted:
            # Another fault, even in the same place, may leave the target stuck for good.
            return alike and derived.key in {plan.key for plan in (self.derived, *self.others)}
        known = [plan for plan in (self.derived, *self.others) if plan.places or not plan.faults]
        is_vague = bool(derived.faults) and not derived.places
        same_place = any(other.places <= derived.places for other in known)
        return alike and (same_place or is_vague) and derived.workload == self.derived.workload


@dataclass
class Progress:
    began: float = field(default_factory=time.monotonic)
    trials: list[TrialOfPlan] = field(default_factory=list)
    suspects: list[SuspectedBug] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    """Why, for each workload that fails with no fault."""
    stopped: str = ""
    """Why the search could not go on."""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def findings(self) -> list[SuspectedBug]:
        """Those that are confirmed, whether they count as bugs or not."""
        return [suspect for suspect in self.suspects if suspect.confirmed and not suspect.dismissed]

    def replays(self, derived: DerivedPlan, symptom: Symptom) -> tuple[list[TrialOfPlan], int]:
        """The trials of a plan that showed a symptom, and how many were conclusive."""
        runs = [tried for tried in self.trials if tried.derived.key == derived.key]
        runs = [tried for tried in runs if tried.verdict != "inconclusive"]
        return [tried for tried in runs if tried.shows(symptom)], len(runs)

    def merge(self, suspect: SuspectedBug) -> bool:
        """Dismiss a shrunk suspect that another finding explains. Return whether it was."""
        if not suspect.dismissed:
            for other in self.findings:
                shown, runs = self.replays(other.derived, other.symptom)
                is_as_good = other is not suspect and len(shown) == runs
                if is_as_good and _have_one_cause(other, suspect):
                    other.others += [suspect.derived, *suspect.others]
                    suspect.dismissed = True
                    break
        return suspect.dismissed

    def left_over(self, suspect: SuspectedBug) -> list[Symptom]:
        """The other symptoms of a suspect's first trial that no remaining plan shows."""
        standing = [other for other in self.suspects if not other.dismissed]

        def is_covered(symptom: Symptom) -> bool:
            return any(
                symptom.is_within(other.symptom) or self.replays(other.derived, symptom)[0]
                for other in standing
            )

        others = (symptom for symptom in suspect.companions if symptom != suspect.symptom)
        return [symptom for symptom in others if suspect.confirmed and not is_covered(symptom)]

    @property
    def unexplained(self) -> list[TrialOfPlan]:
        """The failed trials that no finding accounts for."""
        failed = (tried for tried in self.trials if tried.verdict == "failed")
        return [t for t in failed if not (self.findings_of(t) or self.fails_in_part(t))]

    def is_tried_apart(self, whole: TrialOfPlan) -> bool:
        return all(entry.state not in ("waiting", "running") for entry in whole.entries)

    def fails_in_part(self, whole: TrialOfPlan) -> bool:
        """Whether fewer of a shared trial's plans broke each contract that all of them did."""
        parts = (t for t in self.trials if t.entries and {*t.entries} < {*whole.entries})
        # Symptoms leave out known bugs, so that one of those cannot excuse a new break.
        broken = {symptom.contract for part in parts for symptom in part.outcome.symptoms}
        return bool(broken) and {symptom.contract for symptom in whole.outcome.symptoms} <= broken

    def why_hopeless(self) -> str | None:
        """Why more trials would prove nothing."""
        # A webhook may refuse any number of edits in a row.
        trials = [
            tried for tried in self.trials if tried.result and not tried.derived.undoes_a_change
        ]
        last = trials[-_MOST_TROUBLE_IN_A_ROW:]
        said = [tried.result.message for tried in last if tried.result and tried.outcome.troubled]
        if len(said) == _MOST_TROUBLE_IN_A_ROW:
            return f"{len(said)} trials in a row had trouble in the harness. The last:\n{said[-1]}"
        if any(not (suspect.derived.faults or suspect.confirmed) for suspect in self.suspects):
            return None  # The failure without a fault is still being confirmed.
        controls = [
            t for t in trials if not (t.derived.faults or t.derived.workload in self.broken)
        ]
        failed = [tried.result for tried in controls if tried.result and tried.verdict == "failed"]
        if len(failed) < max(_MOST_FAILED_CONTROLS, len(controls) / 2):
            return None
        return (
            f"the workload is too unsteady to compare with: {len(failed)} of {len(controls)} "
            f"trials without a fault failed. The last:\n{failed[-1].message}"
        )

    def findings_of(self, tried: TrialOfPlan) -> list[SuspectedBug]:
        """Those that have taken in a trial's plan, or have one of its symptoms."""
        return [
            suspect
            for suspect in self.findings
            if tried.derived in suspect.others
            or (
                suspect.derived.workload == tried.derived.workload
                and any(a.is_within(b) for a in tried.outcome.symptoms for b in suspect.companions)
            )
        ]


def _have_one_cause(finding: SuspectedBug, other: SuspectedBug) -> bool:
    """Two that heal in different ways are two. Two that are only slow wait on one retry timer."""
    ours, theirs = finding.healing, other.healing
    if finding.why_not_counted and other.why_not_counted:
        return finding.symptom.contract == other.symptom.contract
    if ours and theirs and (ours.how, ours.after) != (theirs.how, theirs.after):
        return False
    return finding.explains(other.derived, other.symptom)
