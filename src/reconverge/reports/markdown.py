"""A run in Markdown, for a pull request or a job summary."""

import re
from collections.abc import Iterator, Sequence

from reconverge.base.printable import plain
from reconverge.reports import gaps, instrumented, let_pass, overview, worth
from reconverge.reports.coverage import totals
from reconverge.reports.results.summary import Summary
from reconverge.reports.search_account import SearchAccount

FILE = "summary.md"
# GitHub takes 65,536 characters in a comment.
_MOST_FAILURES = 15
_LONGEST_MESSAGE = 2_000
_MOST_PLANS = 25


def text(words: str, width: int = 240) -> str:
    """On one line, and with no markup, link or mention in it."""
    return re.sub(
        r"[\\`*_\[\]<>|&~$@#!]|:(?=\S)|(?<=www)\.", lambda c: f"&#{ord(c[0])};", plain(words, width)
    )


def block(content: str, language: str = "text") -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", content))]) + "`"
    return f"{fence}{language}\n{content.rstrip()}\n{fence}"


def of(runs: Sequence[Summary], search: SearchAccount | None = None) -> str:
    latest = runs[-1]
    parts = [f"## reconverge: {search.headline if search else latest.headline}"]
    parts += [f"**{doubt}**" for doubt in latest.doubts()]
    parts += _of_a_search(search) if search else _trouble(latest)
    return "\n\n".join([*parts, *_what_it_is_worth(latest), *_tables(latest)]) + "\n"


def _of_a_search(search: SearchAccount) -> Iterator[str]:
    for finding in search.findings[:_MOST_FAILURES]:
        yield f"**{text(finding.title)}**"
        yield block(finding.message[:_LONGEST_MESSAGE])
        facts = finding.facts | {"its files": finding.folder}
        yield text("; ".join(f"{label}: {fact}" for label, fact in facts.items() if fact), 1000)
        yield block(finding.again, "sh")
    yield from (text(remark, 1000) for remark in search.remarks[:_MOST_FAILURES])
    yield from _folded("Plans by kind", search.kinds)


def _trouble(summary: Summary) -> Iterator[str]:
    trouble = overview.needing_a_look(summary)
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


def _what_it_is_worth(summary: Summary) -> Iterator[str]:
    tested = list(worth.of(summary))
    for each in tested[:_MOST_FAILURES]:
        facts = (f"- {label}: {text(fact, 500)}" for label, fact in each.facts)
        yield "\n".join([f"**{text(each.subject)}**", *facts])
    if more := tested[_MOST_FAILURES:]:
        yield f"{len(more)} more workloads are in {overview.FILE}."
    yield from (text(line, 1000) for line in instrumented.lines(summary.results, summary.coverage))
    yield from (text(line, 1000) for line in totals.lines(summary.coverage))
    bugs = [
        f"{bug.title} ({bug.link or 'not yet reported'}), in: {'; '.join(r.title for r in results)}"
        for bug, results in overview.known_bugs(summary)
    ]
    yield from _folded("Known bugs that showed", bugs)
    left_out = gaps.left_out(summary, most=_MOST_PLANS)
    yield from _folded("Not checked", [*left_out, *gaps.of(summary)])
    yield from _folded("Let pass", list(let_pass.listed(summary.results)))


def _tables(summary: Summary) -> Iterator[str]:
    for table in overview.tables([summary]):
        heads = ["plan", *(text(f"{workload} {version}") for version, workload in table.columns)]
        rows = [[text(plan), *map(_cell, cells)] for plan, cells in table.rows]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))
        yield f"<details><summary>{text(table.target)}</summary>\n\n{lines}\n\n</details>"


def _folded(title: str, lines: Sequence[str]) -> Iterator[str]:
    items = [f"- {text(line, 1500)}" for line in lines[:_MOST_FAILURES]]
    if more := lines[_MOST_FAILURES:]:
        items.append(f"- and {len(more)} more, which are in {overview.FILE}")
    if items:
        yield f"<details><summary>{title}</summary>\n\n" + "\n".join(items) + "\n\n</details>"


def _cell(cell: overview.Cell) -> str:
    said = f"**{cell.text}**" if cell.worst and cell.worst.verdict != "passed" else cell.text
    return said if cell.recovery is None else f"{said}, {cell.recovery:.1f} s"
