"""summary.json: every result of a run."""

import zlib
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from reconverge.base import saved
from reconverge.base.files import write_whole
from reconverge.reports.coverage.totals import Totals
from reconverge.reports.results import superseded
from reconverge.reports.results.acceptance import Acceptance
from reconverge.reports.results.result import LeftOut, Result

FILE = "summary.json"
FORMAT = 1


def _a_time(text: str) -> str:
    if text and not datetime.fromisoformat(text).tzinfo:
        raise ValueError("it has no time zone")
    return text


class Shards(BaseModel):
    """Which parts of a divided run are here."""

    count: int = Field(ge=1)
    present: list[int]
    division: str
    """The same for all shards that were cut from one selection in one way."""

    def holds(self, name: str) -> bool:
        """Whether a derived plan is in one of these parts. Each job works that out for itself."""
        return zlib.crc32(name.encode()) % self.count + 1 in self.present


class Summary(BaseModel):
    format: Literal[1]
    started: Annotated[str, AfterValidator(_a_time)] = ""
    finished: bool = True
    """Whether every selected trial was run or left out."""
    shards: Shards | None = None
    results: list[Result]
    left_out: list[LeftOut] = []
    flaws: list[str] = []
    """What else keeps it from being evidence."""
    dropped: list[Result] = []
    """For a report: trials of the other runs that it was given, and that this run lacks."""
    coverage: list[Totals] = []
    accepted: list[Acceptance] = []

    @classmethod
    def begun(cls) -> "Summary":
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        return cls(format=1, started=now, finished=False, results=[])

    def write(self, folder: Path) -> None:
        write_whole(folder / FILE, self.model_dump_json(indent=1) + "\n")

    @property
    def exit_code(self) -> int:
        verdicts = {result.verdict for result in self.results}
        if "failed" in verdicts:
            return 1
        if any(result.bad_input for result in self.results):
            return 2
        is_sound = verdicts and self.finished and not self.flaws
        return 0 if is_sound and "inconclusive" not in verdicts else 3

    @property
    def headline(self) -> str:
        counts = Counter(result.verdict for result in self.results)
        return ", ".join(f"{n} {verdict}" for verdict, n in sorted(counts.items())) or "no trials"

    @property
    def is_whole(self) -> bool:
        """Whether all of it was run, whatever else is in doubt."""
        return all(doubt in self.flaws for doubt in self.doubts())

    def doubts(self) -> Iterator[str]:
        """Each reason why the run is incomplete."""
        if not self.results:
            yield "The run holds no trial."
        if not self.finished:
            yield "The run did not finish."
        if shards := self.shards:
            for number in sorted(set(range(1, shards.count + 1)) - set(shards.present)):
                yield f"Shard {number} of {shards.count} is missing."
        yield from self.flaws


def read(path: Path) -> Summary:
    """A summary's file, or the one in a run's folder."""
    file = path / FILE if path.is_dir() else path
    summary = saved.read(file, Summary, FORMAT)
    summary.flaws += superseded.doubts(file.parent)
    return summary
