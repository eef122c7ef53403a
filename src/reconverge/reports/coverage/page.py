"""The page of a target's source, with a mark on each error branch that follows an API call."""

from collections.abc import Iterator
from typing import NamedTuple

from reconverge.reports.coverage.measured import Measured, SourceFile
from reconverge.reports.coverage.totals import MarkedBranch, Totals
from reconverge.reports.pages import render


class Line(NamedTuple):
    number: int
    text: str
    never_ran: bool
    branch: MarkedBranch | None


class Listing(NamedTuple):
    path: str
    branches: list[MarkedBranch]
    lines: list[Line]
    ran: int
    statements: int


def of(measured: Measured, totals: Totals) -> str:
    listings = []
    for path, file in measured.files.items():
        branches = [branch for branch in totals.branches if branch.file == path]
        if branches or measured.language != "Go":
            lines = list(_lines(measured, file, branches))
            ran = sum(block.statements for block in file.blocks if measured.plan_of(file, block))
            every = sum(block.statements for block in file.blocks)
            listings.append(Listing(path, branches, lines, ran, every))
    return render.page("coverage.html", totals=totals, listings=listings)


def _lines(measured: Measured, file: SourceFile, branches: list[MarkedBranch]) -> Iterator[Line]:
    ran, idle = set[int](), set[int]()
    for block in file.blocks:
        lines = ran if measured.plan_of(file, block) else idle
        lines.update(range(block.line, block.last_line + 1))
    marks = {branch.line: branch for branch in branches}
    for number, text in enumerate(file.text.split("\n"), 1):
        yield Line(number, text, number in idle and number not in ran, marks.get(number))
