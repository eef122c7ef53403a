"""A search's trials, suspected bugs and findings so far."""

import re
import time
from dataclasses import dataclass, field

from reconverge.contracts.same_end_state import SameEndState
from reconverge.explore import shared_trials
from reconverge.explore.derived_plans import DerivedPlan
from reconverge.explore.healing import Healing
from reconverge.explore.jobs import Outcome
from reconverge.explore.symptoms import Symptom
from reconverge.results.result import Result

_FROM_A_PODS_TEMPLATE = re.compile(r"pods(/\S*)? \.(spec|metadata)")


@dataclass(frozen=True)
class TrialOfPlan:
    derived: DerivedPlan
    outcome: Outcome

    @property
    def result(self) -> Result | None:
        return self.outcome.result if isinstance(self.outcome.result, Result) else None

    @property
    def verdict(self) -> str:
        return self.result.verdict if self.result else "left out"

    @property
    def is_conclusive(self) -> bool:
        """Of a shared trial's many faults, one may always miss."""
        is_shared = self.derived.kind == shared_trials.KIND
        return self.verdict != "inconclusive" or (is_shared and self.outcome.all_held)

    def shows(self, symptom: Symptom) -> bool:
        return any(map(symptom.is_within, self.outcome.symptoms))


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
    def is_slow(self) -> bool:
        return self.healing is not None and self.healing.after is not None

    @property
    def why_not_counted(self) -> str:
        """Why it may well be no bug, though it was confirmed."""
        if self.healing and self.is_slow:
            return (
                f"it is slow, not stuck: it came right by itself after {self.healing.after:g} s. "
                "If that is as meant, give the step a longer `timeout`."
            )
        hurries = (each for each in self.derived.faults if each["inject"] == "hurry")
        only_ends_otherwise = all(each.contract == SameEndState.name for each in self.companions)
        if only_ends_otherwise and any(not each.get("if_created_again") for each in hurries):
            return "the end depends on a state that the target never saw, which may be as meant."
        on_pods = all(_FROM_A_PODS_TEMPLATE.match(each.place) for each in self.companions)
        if only_ends_otherwise and on_pods and "revert" in self.derived.injected:
            return "its pods keep the spec that they were made with, as a ReplicaSet's do."
        says_so = any(each.is_an_answer for each in self.companions)
        if only_ends_otherwise and self.derived.undoes_a_change and says_so:
            return (
                "it did not follow the edit back, and says so in a condition. That may be as meant."
            )
        return ""

    def explains(self, derived: DerivedPlan, symptom: Symptom) -> bool:
        """A fault on the whole target may bring about any bug, so it opens no new finding."""
        alike = any(map(symptom.is_within, self.companions))
        if self.why_not_counted:
            # Another fault, even in the same place, may leave the target stuck for good.
            return alike and derived.key in {each.key for each in (self.derived, *self.others)}
        known = [each for each in (self.derived, *self.others) if each.places or not each.faults]
        is_vague = bool(derived.faults) and not derived.places
        same_place = any(each.places <= derived.places for each in known)
        return alike and (same_place or is_vague) and derived.workload == self.derived.workload


@dataclass
class Progress:
    began: float = field(default_factory=time.monotonic)
    trials: list[TrialOfPlan] = field(default_factory=list)
    suspects: list[SuspectedBug] = field(default_factory=list)
    swept: dict[str, DerivedPlan] = field(default_factory=dict)
    """The derived plans that have been run, by key."""
    passed_in_company: set[str] = field(default_factory=set)
    """The keys of those that passed in a shared trial."""
    excuses: dict[str, str] = field(default_factory=dict)
    """Why a shared trial's failure is not looked into further, by its plan's key."""
    stopped: str = ""
    """Why the search could not go on."""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def findings(self) -> list[SuspectedBug]:
        """Those that are confirmed, whether they count as bugs or not."""
        return [each for each in self.suspects if each.confirmed and not each.dismissed]

    def replays(self, derived: DerivedPlan, symptom: Symptom) -> tuple[list[TrialOfPlan], int]:
        """The trials of a plan that showed a symptom, and how many were conclusive."""
        runs = [t for t in self.trials if t.derived.key == derived.key and t.is_conclusive]
        return [tried for tried in runs if tried.shows(symptom)], len(runs)

    def merge(self, suspect: SuspectedBug) -> bool:
        """Dismiss a shrunk suspect that another finding explains. Return whether it was."""
        for other in self.findings if not suspect.dismissed else ():
            shown, runs = self.replays(other.derived, other.symptom)
            is_as_good = other is not suspect and len(shown) == runs
            if is_as_good and _have_one_cause(other, suspect):
                other.others += [suspect.derived, *suspect.others]
                suspect.dismissed = True
                break
        return suspect.dismissed

    def left_over(self, suspect: SuspectedBug) -> list[Symptom]:
        """The other symptoms of a suspect's first trial that no remaining plan shows."""
        standing = [each for each in self.suspects if not each.dismissed]

        def is_covered(symptom: Symptom) -> bool:
            return any(
                symptom.is_within(each.symptom) or self.replays(each.derived, symptom)[0]
                for each in standing
            )

        others = (each for each in suspect.companions if each != suspect.symptom)
        return [each for each in others if suspect.confirmed and not is_covered(each)]

    @property
    def unexplained(self) -> list[TrialOfPlan]:
        """The failed trials that no finding accounts for."""
        failed = (tried for tried in self.trials if tried.verdict == "failed")
        return [t for t in failed if not (t.derived.key in self.excuses or self.findings_of(t))]

    def findings_of(self, tried: TrialOfPlan) -> list[SuspectedBug]:
        """Those that have taken in a trial's plan, or have one of its symptoms."""
        return [
            each
            for each in self.findings
            if tried.derived in each.others
            or (
                each.derived.workload == tried.derived.workload
                and any(a.is_within(b) for a in tried.outcome.symptoms for b in each.companions)
            )
        ]


def _have_one_cause(finding: SuspectedBug, other: SuspectedBug) -> bool:
    """Two that heal in different ways are two. Two that are only slow wait on one retry timer."""
    ours, theirs = finding.healing, other.healing
    if finding.is_slow and other.is_slow:
        return finding.symptom.contract == other.symptom.contract
    if ours and theirs and (ours.how, ours.after) != (theirs.how, theirs.after):
        return False
    return finding.explains(other.derived, other.symptom)
