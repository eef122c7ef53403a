"""explore.json: what a search covered and found. A later search can go on from it."""

from collections import Counter
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from reconverge.base import saved
from reconverge.base.files import write_whole
from reconverge.explore.derived_plans import DerivedPlan, PlanQueue
from reconverge.explore.findings import Progress

FILE = "explore.json"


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


class Coverage(BaseModel):
    tried: int = 0
    proved_nothing: int = 0
    """How many of those tried were inconclusive. Mostly their fault never fired."""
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
    known_bugs: list[str]
    unconfirmed: list[str]
    coverage: dict[str, Coverage]
    done: list[str]
    """The keys of the plans that need not be run again."""
    due: list[DerivedPlan]
    """The plans that a later search should run, though it may not derive them."""

    def write(self, folder: Path) -> None:
        write_whole(folder / FILE, self.model_dump_json(indent=1) + "\n")


def read(run: Path) -> State:
    return saved.read(run / FILE, State)


def coverage(progress: Progress, queue: PlanQueue) -> dict[str, Coverage]:
    conclusive = {
        t.derived.key for t in progress.trials if t.verdict not in ("inconclusive", "left out")
    }
    tried = Counter(derived.kind for derived in progress.swept.values())
    idle = Counter(derived.kind for key, derived in progress.swept.items() if key not in conclusive)
    left = Counter(derived.kind for derived in queue.left)
    return {
        kind: Coverage(tried=tried[kind], proved_nothing=idle[kind], not_reached=left[kind])
        for kind in sorted(tried | left)
    }
