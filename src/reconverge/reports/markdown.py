"""A run in Markdown, for a pull request or a job summary."""

import re
from collections.abc import Iterator, Sequence

from reconverge.base.printable import plain
from reconverge.reports import gaps, instrumented, let_pass, overview
from reconverge.reports.coverage import totals
from reconverge.reports.results.summary import Summary

FILE = "summary.md"
# GitHub takes 65,536 characters in a comment.
_MOST_FAILURES = 15
_LONGEST_MESSAGE = 2_000


def text(words: str, width: int = 240) -> str:
    """On one line, and with no markup, link or mention in it."""
    return re.sub(
        r"[\\`*_\[\]<>|&~$@#!]|:(?=\S)|(?<=www)\.", lambda c: f"&#{ord(c[0])};", plain(words, width)
    )


def block(content: str, language: str = "text") -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", content))]) + "`"
    return f"{fence}{language}\n{content.rstrip()}\n{fence}"


def of(runs: Sequence[Summary]) -> str:
    return "\n\n".join(_parts(runs)) + "\n"


def _parts(runs: Sequence[Summary]) -> Iterator[str]:
    latest = runs[-1]
    yield f"## reconverge: {latest.headline}"
    yield from (f"**{doubt}**" for doubt in latest.doubts())
    trouble = overview.needing_a_look(latest)
    for result in trouble[:_MOST_FAILURES]:
        yield f"**{result.verdict}**: {text(result.title)}"
        yield block(result.message[:_LONGEST_MESSAGE])
        if result.contracts:
            yield text(
                "; ".join(f"{contract.name} {contract.outcome}" for contract in result.contracts),
                1000,
            )
    if more := trouble[_MOST_FAILURES:]:
        yield f"{len(more)} more need a look. They are in {overview.FILE}."
    yield from (text(line, 1000) for line in instrumented.lines(latest.results, latest.coverage))
    yield from (text(line, 1000) for line in totals.lines(latest.coverage))
    yield from _folded("Not checked", list(gaps.of(latest)))
    yield from _folded("Let pass", list(let_pass.listed(latest.results)))
    for table in overview.tables(runs[-1:]):
        heads = ["plan", *(text(f"{workload} {version}") for version, workload in table.columns)]
        rows = [[text(plan), *map(_cell, cells)] for plan, cells in table.rows]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))
        yield f"<details><summary>{text(table.target)}</summary>\n\n{lines}\n\n</details>"


def _folded(title: str, lines: Sequence[str]) -> Iterator[str]:
    items = [f"- {text(line, 500)}" for line in lines[:_MOST_FAILURES]]
    if more := lines[_MOST_FAILURES:]:
        items.append(f"- and {len(more)} more, which are in {overview.FILE}")
    if items:
        yield f"<details><summary>{title}</summary>\n\n" + "\n".join(items) + "\n\n</details>"


def _cell(cell: overview.Cell) -> str:
    said = f"**{cell.text}**" if cell.worst and cell.worst.verdict != "passed" else cell.text
    return said if cell.recovery is None else f"{said}, {cell.recovery:.1f} s"
