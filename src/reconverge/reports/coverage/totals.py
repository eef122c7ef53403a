"""A target's coverage, as summary.json keeps it."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field

from reconverge.base.files import slug
from reconverge.base.languages import LanguageName
from reconverge.base.printable import plain

FOLDER = "coverage"
Bits = Annotated[str, Field(pattern="^[0-9a-f]+$")]
State = Literal["ran", "never ran", "sent no request", "never reached"]
"""What became of an error branch, from the most that can be seen of one to the least.

never ran: its call sent a request, and no plan made that fail in the way that it tests for.
sent no request: its call was made, and answered from a cache or by something else.
never reached: the workload did not lead to its call.
"""


class MarkedBranch(BaseModel):
    file: str
    line: int
    condition: str
    call: str
    """The `file:line` of the call whose error it tests."""
    state: State
    plan: str = ""
    """The first under which it ran."""


class Totals(BaseModel):
    target: str
    version: str
    code: str
    language: LanguageName = "Go"
    statements: int
    ran: Bits
    """A hexadecimal number with a bit for each statement, so that shards can be put together."""
    lines: dict[str, tuple[Bits, Bits]] = {}
    """Outside Go, shards may load different code. This has each file's lines, and those run."""
    branches: list[MarkedBranch]
    """The error branches that follow an API call."""

    @property
    def name(self) -> str:
        """That of its files."""
        return slug(f"{self.target}-{self.version}")

    def count(self, *states: State) -> int:
        return sum(branch.state in states for branch in self.branches)

    @property
    def has_call_sites(self) -> bool:
        """Without them, nothing is known of its error branches."""
        return self.language in ("Go", "Python")

    @property
    def share(self) -> float | None:
        """Of the error branches whose call sent a request, those that ran. None if it has none."""
        called = self.count("ran", "never ran")
        return self.count("ran") / called if called else None

    @property
    def sentence(self) -> str:
        ran = f"{int(self.ran, 16).bit_count() / max(1, self.statements):.0%}"
        what = {
            "Go": "its statements",
            "Python": "the statements in the files that it imported",
            "Java": "the lines in the classes that it loaded",
            "Rust": "its lines",
        }[self.language]
        if not self.has_call_sites:
            return f"{ran} of {what} ran. Error branches are not measured in {self.language}"
        if not self.branches:
            return f"{ran} of {what} ran. No error branch was found after an API call"
        said = (
            f"{ran} of {what} ran, "
            f"and {self.count('ran')} of the {self.count('ran', 'never ran')} error branches whose "
            "API call was made"
        )
        if unreached := self.count("never reached"):
            return f"{said}. The workloads never reached {unreached} more"
        return said


def merged(parts: Iterable[Totals]) -> list[Totals]:
    """One for each version of each target."""
    found: dict[tuple[str, str, str], Totals] = {}
    for part in parts:
        key = part.target, part.version, part.code
        found[key] = _together(found[key], part) if key in found else part
    return list(found.values())


def _together(first: Totals, second: Totals) -> Totals:
    best: dict[tuple[str, int], MarkedBranch] = {}
    both = (*first.branches, *second.branches)
    for branch in sorted(both, key=lambda branch: get_args(State).index(branch.state)):
        best.setdefault((branch.file, branch.line), branch)
    together = first.model_copy(update={"branches": [best[key] for key in sorted(best)]})
    if first.language == "Go":
        together.ran = _either(first.ran, second.ran)
        return together
    together.lines = dict(first.lines)
    for path, (every, ran) in second.lines.items():
        known, has_run = first.lines.get(path, ("0", "0"))
        together.lines[path] = _either(known, every), _either(has_run, ran)
    pairs = together.lines.values()
    together.statements = sum(int(every, 16).bit_count() for every, _ in pairs)
    together.ran = f"{(1 << sum(int(ran, 16).bit_count() for _, ran in pairs)) - 1:x}"
    return together


def _either(first: str, second: str) -> str:
    return f"{int(first, 16) | int(second, 16):x}"


def lines(every: Iterable[Totals]) -> Iterator[str]:
    for totals in every:
        where = f"{FOLDER}/{totals.name}.html"
        yield plain(
            f"coverage of {totals.target} {totals.version}: {totals.sentence}: {where}", 500
        )
