"""explore.json: what a search covered and found. A later search can go on from it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from reconverge.base import saved
from reconverge.base.files import write_whole
from reconverge.explore import healing
from reconverge.explore.ledger import Coverage
from reconverge.explore.plans.derived_plan import DerivedPlan
from reconverge.history.migrations import migrated_search

FILE = "explore.json"
FORMAT: Literal[2] = 2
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


class State(BaseModel):
    format: Literal[2]
    target: str
    version: str
    seed: int
    seconds: float
    trials: int
    stopped: str
    findings: list[Finding]
    """The worst first."""
    not_counted: list[Finding] = []
    """Those that were confirmed, and after which the target was shown to end right."""
    known_bugs: list[str]
    unconfirmed: list[str]
    coverage: dict[str, Coverage]
    done: list[str]
    """The keys of the plans that need not be run again."""
    due: list[DerivedPlan]
    """The plans that a later search should run, though it may not derive them."""
    not_passed: list[str] = []
    """Those of `done` that proved nothing."""
    done_earlier: int = 0
    """How many plans had passed in the searches that it went on from."""
    code: str = ""
    """The digest of what it tested."""
    unexplained: int = 0
    """How many failed trials no finding accounts for."""
    awaiting_replay: list[str] = []
    """The faults of each finding of an earlier search that this one has not tried again."""

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, data: Any) -> Any:
        return migrated_search(data)

    @property
    def ran(self) -> int:
        return self.done_earlier + sum(counts.ran for counts in self.coverage.values())

    @property
    def not_reached(self) -> int:
        return sum(counts.not_reached for counts in self.coverage.values())

    @property
    def plans(self) -> int:
        return self.done_earlier + sum(c.tried + c.not_reached for c in self.coverage.values())

    @property
    def ran_few(self) -> bool:
        """Whether it is too early to take the lack of a finding for good news."""
        return self.ran < self.plans / 4

    def doubts(self) -> Iterator[str]:
        """Each reason why the lack of a finding is no good news."""
        if self.ran_few:
            yield f"The search ran only {self.ran} of {self.plans} plans. Resume it."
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
    return saved.read(run / FILE, State, FORMAT)
