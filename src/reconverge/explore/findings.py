"""What a search has come to so far."""

import time
from dataclasses import dataclass, field

from reconverge.explore.derived_plans import Idea
from reconverge.explore.jobs import Outcome
from reconverge.explore.symptoms import Symptom
from reconverge.results.result import Result


@dataclass(frozen=True)
class Tried:
    idea: Idea
    outcome: Outcome

    @property
    def result(self) -> Result | None:
        return self.outcome.result if isinstance(self.outcome.result, Result) else None

    @property
    def verdict(self) -> str:
        return self.result.verdict if self.result else "left out"

    def shows(self, symptom: Symptom) -> bool:
        return any(map(symptom.is_within, self.outcome.symptoms))


@dataclass(eq=False)
class Suspicion:
    """A failure. Once it is confirmed, it is a finding."""

    idea: Idea
    """The best plan that is known for it."""
    symptom: Symptom
    companions: list[Symptom]
    """All that its first trial showed."""
    confirmed: tuple[int, float] | None = None
    """After how many trials and seconds."""
    dismissed: bool = False
    needs_no_fault: bool = False
    """Whether it was dismissed because it shows without its plan too."""
    shrunk: bool = False
    heals: str | None = None
    others: list[Idea] = field(default_factory=list)
    """More plans that are taken to have the same cause."""

    def explains(self, idea: Idea, symptom: Symptom) -> bool:
        alike = any(map(symptom.is_within, self.companions))
        same_place = any(each.places <= idea.places for each in (self.idea, *self.others))
        return alike and same_place and idea.workload == self.idea.workload


@dataclass
class Progress:
    began: float = field(default_factory=time.monotonic)
    trials: list[Tried] = field(default_factory=list)
    suspicions: list[Suspicion] = field(default_factory=list)
    swept: dict[str, Idea] = field(default_factory=dict)
    """The derived plans that have been run, by key."""
    stopped: str = ""
    """Why the search could not go on."""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def findings(self) -> list[Suspicion]:
        return [each for each in self.suspicions if each.confirmed and not each.dismissed]

    def replays(self, idea: Idea, symptom: Symptom) -> tuple[list[Tried], int]:
        """The trials of a plan that showed a symptom, and how many were conclusive."""
        runs = [t for t in self.trials if t.idea.key == idea.key and t.verdict != "inconclusive"]
        return [tried for tried in runs if tried.shows(symptom)], len(runs)

    def merge(self, suspicion: Suspicion) -> bool:
        """Put it under another finding, if that explains it now that it has fewer faults."""
        for other in self.findings if not suspicion.dismissed else ():
            shown, runs = self.replays(other.idea, other.symptom)
            is_as_good = other is not suspicion and len(shown) == runs
            if is_as_good and other.explains(suspicion.idea, suspicion.symptom):
                other.others += [suspicion.idea, *suspicion.others]
                suspicion.dismissed = True
                break
        return suspicion.dismissed

    def left_over(self, suspicion: Suspicion) -> list[Symptom]:
        """What its first trial broke besides, and no plan shows now that it is shrunk or merged."""
        standing = [each for each in self.suspicions if not each.dismissed]

        def is_covered(symptom: Symptom) -> bool:
            return any(
                symptom.is_within(each.symptom) or self.replays(each.idea, symptom)[0]
                for each in standing
            )

        others = (each for each in suspicion.companions if each != suspicion.symptom)
        return [each for each in others if suspicion.confirmed and not is_covered(each)]

    def is_of_a_finding(self, tried: Tried) -> bool:
        return any(
            any(map(symptom.is_within, each.companions))
            and each.idea.workload == tried.idea.workload
            for each in self.findings
            for symptom in tried.outcome.symptoms
        )
