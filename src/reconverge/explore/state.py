"""explore.json: what a search covered and found. A later search can go on from it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from reconverge.base import saved
from reconverge.base.files import write_whole
from reconverge.explore import healing
from reconverge.explore.derived_plans import DerivedPlan
from reconverge.explore.findings import Progress
from reconverge.explore.plan_queue import PlanQueue

FILE = "explore.json"
# None is a finding that has not been looked at for that long.
_WORST_FIRST = (healing.NEVER, healing.RESTART, None, healing.TOUCH, healing.ITSELF)


class Finding(BaseModel):
    folder: str
    """The finding's folder, relative to the run's."""
    workload: str
    contract: str
    faults: str
    message: str
    replays: tuple[int, int]
    """It showed in so many trials of its plan, out of so many."""
    shrunk: bool
    heals: str | None
    confirmed_after_trials: int
    confirmed_after_seconds: float
    other_plans: list[str]
    again: str
    cause: str = ""
    """The same for one bug in the parts of a divided search."""
    why_not_counted: str = ""

    @property
    def mildness(self) -> int:
        return _WORST_FIRST.index(self.heals) if self.heals in _WORST_FIRST else 0


class Coverage(BaseModel):
    tried: int = 0
    proved_nothing: int = 0
    """How many of those tried were inconclusive. Mostly their fault never fired."""
    implied: int = 0
    """Those that were not run, since other plans' trials decide them."""
    not_reached: int = 0


class State(BaseModel):
    format: Literal[1]
    target: str
    version: str
    seed: int
    seconds: float
    trials: int
    stopped: str
    findings: list[Finding]
    """The worst first."""
    not_counted: list[Finding] = []
    """Those that were confirmed, and may well be no bug."""
    known_bugs: list[str]
    unconfirmed: list[str]
    coverage: dict[str, Coverage]
    done: list[str]
    """The keys of the plans that need not be run again."""
    due: list[DerivedPlan]
    """The plans that a later search should run, though it may not derive them."""
    not_passed: list[str] = []
    """Those of `done` that imply no other plan."""
    done_earlier: int = 0
    """How many plans had passed in the searches that it went on from."""
    code: str = ""
    """The digest of what it tested."""
    unexplained: int = 0
    """How many failed trials no finding accounts for."""
    awaiting_replay: list[str] = []
    """The faults of each finding of an earlier search that this one has not tried again."""

    @property
    def verdicts(self) -> dict[str, str]:
        return dict.fromkeys(self.done, "passed") | dict.fromkeys(self.not_passed, "inconclusive")

    @property
    def decided(self) -> int:
        counts = self.coverage.values()
        return self.done_earlier + sum(c.tried - c.proved_nothing + c.implied for c in counts)

    @property
    def not_reached(self) -> int:
        return sum(each.not_reached for each in self.coverage.values())

    @property
    def plans(self) -> int:
        unproved = sum(each.proved_nothing for each in self.coverage.values())
        return self.decided + unproved + self.not_reached

    @property
    def decided_few(self) -> bool:
        """Whether it is too early to take the lack of a finding for good news."""
        return self.decided < self.plans / 4

    def doubts(self) -> Iterator[str]:
        """Each reason why the lack of a finding is no good news."""
        if self.decided_few:
            yield f"The search decided only {self.decided} of {self.plans} plans. Resume it."
        if self.unconfirmed or self.unexplained:
            yield "The search has failures that are neither confirmed nor explained. Resume it."
        if self.awaiting_replay:
            yield "The search has not yet replayed an earlier finding. Resume it."

    def without_its_passes(self) -> "State":
        """For other code, of which they say nothing. Its findings are still to be replayed."""
        return self.model_copy(update={"done": [], "not_passed": [], "done_earlier": 0})

    def write(self, folder: Path) -> None:
        write_whole(folder / FILE, self.model_dump_json(indent=1) + "\n")


def read(run: Path) -> State:
    return saved.read(run / FILE, State)


def coverage(progress: Progress, queue: PlanQueue) -> dict[str, Coverage]:
    conclusive = progress.passed_in_company | {
        t.derived.key for t in progress.trials if t.verdict not in ("inconclusive", "left out")
    }
    tried = Counter(derived.kind for derived in progress.swept.values())
    idle = Counter(derived.kind for key, derived in progress.swept.items() if key not in conclusive)
    implied = Counter(derived.kind for derived in queue.implied)
    every = Counter(derived.kind for derived in queue.every)
    return {
        kind: Coverage(
            tried=tried[kind],
            proved_nothing=idle[kind],
            implied=implied[kind],
            not_reached=every[kind] - tried[kind] - implied[kind],
        )
        for kind in sorted(every | tried)
    }
