"""A target's source, what ran of it, and what that means for each error branch."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pydantic import BaseModel

from reconverge.base.languages import LanguageName
from reconverge.reports.coverage.totals import MarkedBranch, State, Totals

# A test against nil, which asks for no special error as `&& IsNotFound(err)` would.
_ANY_ERROR = re.compile(r"(?!.*&& [\w.]*Is\w*\().*= nil")


class Block(NamedTuple):
    """Statements that run together. Go has a counter for each. Elsewhere, it is one line."""

    line: int
    column: int
    last_line: int
    last_column: int
    statements: int

    def __str__(self) -> str:
        """As a Go profile has it."""
        return f"{self.line}.{self.column},{self.last_line}.{self.last_column} {self.statements}"


class Branch(BaseModel):
    """Code that runs if a call has failed."""

    line: int
    condition: str
    body: tuple[int, int, int, int]
    calls: list[int]
    """The lines of the calls whose error it tests."""
    names_an_api_call: bool
    api_statements: list[int] = []
    """If not all of `calls` name an API call, the first lines of the statements that do."""

    @property
    def likely_calls(self) -> list[int]:
        return self.api_statements or self.calls


class SourceFile(BaseModel):
    profile_name: str
    """Its name in a profile. In Go, that begins with its package's import path."""
    blocks: list[Block]
    branches: list[Branch]
    text: str
    """In Go, it is empty if the file has no branches."""


class Seen(BaseModel):
    """What one trial did, or several."""

    ran: dict[str, str] = {}
    """The first plan under which each block ran. The key is `profile_name:block`."""
    stacks: set[tuple[str, ...]] = set()
    """The `sites` of the requests."""

    def add(self, later: "Seen") -> None:
        self.ran = later.ran | self.ran
        self.stacks |= later.stacks


class Measured(BaseModel):
    format: Literal[1] = 1
    target: str
    version: str
    code: str
    language: LanguageName = "Go"
    files: dict[str, SourceFile]
    """By their paths, as call sites have them."""
    seen: Seen = Seen()

    def add(self, later: "Measured") -> None:
        """Another trial may have loaded other files, or other classes of a file."""
        files = later.files | self.files
        for path, file in later.files.items():
            files[path].blocks = sorted({*files[path].blocks, *file.blocks})
        self.files = dict(sorted(files.items()))
        self.seen.add(later.seen)

    def plan_of(self, file: SourceFile, block: Block) -> str | None:
        """None if the block never ran."""
        return self.seen.ran.get(f"{file.profile_name}:{block}")

    def totals(self) -> Totals:
        blocks = ((file, block) for file in self.files.values() for block in file.blocks)
        bits = "".join(
            ("1" if self.plan_of(file, block) else "0") * block.statements for file, block in blocks
        )
        return Totals(
            target=self.target,
            version=self.version,
            code=self.code,
            language=self.language,
            lines={} if self.language == "Go" else self._lines(),
            statements=len(bits),
            ran=f"{int(bits or '0', 2):x}",
            branches=list(self._marked()),
        )

    def profile(self) -> str:
        """In the format of `go test -coverprofile`."""
        lines = (
            f"{file.profile_name}:{block} {int(bool(self.plan_of(file, block)))}\n"
            for file in self.files.values()
            for block in file.blocks
        )
        return "mode: set\n" + "".join(lines)

    def lcov(self) -> str:
        lines = []
        for file in self.files.values():
            ran = {block.line: int(bool(self.plan_of(file, block))) for block in file.blocks}
            lines += [f"SF:{file.profile_name}", *(f"DA:{line},{n}" for line, n in ran.items())]
            lines += [f"LF:{len(ran)}", f"LH:{sum(ran.values())}", "end_of_record"]
        return "".join(f"{line}\n" for line in lines)

    def _lines(self) -> dict[str, tuple[str, str]]:
        found = {}
        for path, file in self.files.items():
            every = sum(1 << block.line for block in file.blocks)
            ran = sum(1 << block.line for block in file.blocks if self.plan_of(file, block))
            found[path] = f"{every:x}", f"{ran:x}"
        return found

    def branches_after(self, sites: Iterable[str]) -> dict[str, bool]:
        """Whether an error branch has run after each call.

        A call is left out if its only branches are for special errors, and none of those has run.
        """
        found = {}
        for site in sites:
            path, _, line = site.rpartition(":")
            if file := self.files.get(path):
                branches = [branch for branch in file.branches if int(line) in branch.calls]
                has_run = any(self._plan_that_ran(file, branch) for branch in branches)
                if has_run or any(_ANY_ERROR.match(branch.condition) for branch in branches):
                    found[site] = has_run
        return found

    def _marked(self) -> Iterator[MarkedBranch]:
        senders = self._senders()
        for path, file in self.files.items():
            for branch in file.branches:
                calls = [f"{path}:{line}" for line in branch.calls]
                sent = [call for call in calls if call in senders]
                if sent or branch.names_an_api_call:
                    plan = self._plan_that_ran(file, branch)
                    yield MarkedBranch(
                        file=path,
                        line=branch.line,
                        condition=branch.condition,
                        call=sent[0] if sent else f"{path}:{branch.likely_calls[0]}",
                        state=self._state(file, branch, has_sent=bool(sent), has_run=bool(plan)),
                        plan=plan,
                    )

    def _senders(self) -> set[str]:
        """For each request, the innermost call on its stack whose error is tested.

        If that is in a helper with several callers, each of those calls counts too.
        """
        tested = {
            f"{path}:{line}"
            for path, file in self.files.items()
            for branch in file.branches
            for line in branch.calls
        }
        callers = defaultdict(set)
        for stack in self.seen.stacks:
            for site, caller in itertools.pairwise(stack):
                callers[site].add(caller)
        found = set()
        for stack in self.seen.stacks:
            for site in (site for site in stack if site in tested):
                found.add(site)
                if len(callers[site]) <= 1:
                    break
        return found

    def _plan_that_ran(self, file: SourceFile, branch: Branch) -> str:
        begin, end = branch.body[:2], branch.body[2:]
        # Go begins the block of an `else` at the end of the `if`'s body, so this goes by ends.
        first = next((block for block in file.blocks if begin < block[2:4] <= end), None)
        return (first and self.plan_of(file, first)) or ""

    def _state(self, file: SourceFile, branch: Branch, *, has_sent: bool, has_run: bool) -> State:
        if has_sent:
            return "ran" if has_run else "never ran"
        for line in branch.likely_calls:
            # A block ends on the line on which the next begins, so the call is in the first.
            around = (block for block in file.blocks if block.line <= line <= block.last_line)
            if (block := next(around, None)) and self.plan_of(file, block):
                return "sent no request"
        return "never reached"
