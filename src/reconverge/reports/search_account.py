"""What a report says of a search. `explore` fills it in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReportedFinding:
    title: str
    message: str
    facts: dict[str, str]
    folder: str
    """Within the report."""
    again: str


@dataclass(frozen=True)
class SearchAccount:
    headline: str
    findings: list[ReportedFinding]
    remarks: list[str]
    """How much was run, and what is in doubt."""
    kinds: list[str]
    """For each kind of plan, how many were run and how many were not."""
