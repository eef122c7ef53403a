"""The records of what a target's pods were asked, by the harness or in vain by the target."""

import bisect
from collections.abc import Iterable
from dataclasses import dataclass, field

from reconverge.history.records import Record


@dataclass(kw_only=True, slots=True)
class UnansweredDial(Record):
    """The first attempt to connect to a pod or a Service on the simulated node."""

    saved_as = "unanswereddial"

    callee: str


@dataclass(kw_only=True, slots=True)
class DataWrite(Record):
    """The end of one run of the `write` command."""

    saved_as = "datawrite"

    began: float
    value: int
    message: str = ""
    """How it failed. Empty if it was acknowledged."""


@dataclass(kw_only=True, slots=True)
class DataRead(Record):
    """The end of one run of the `read` command."""

    saved_as = "dataread"

    began: float
    spans: list[tuple[int, int]] = field(default_factory=list)
    """The first and the last of each unbroken run of values that it printed, in order."""
    message: str = ""
    """How it failed. Empty if it did not."""

    def holds(self, value: int) -> bool:
        following = bisect.bisect(self.spans, value, key=lambda span: span[0])
        return bool(following) and value <= self.spans[following - 1][1]


@dataclass(kw_only=True, slots=True)
class RoleCheck(Record):
    """The end of one round, in which the `primary` command was run for each member at once."""

    saved_as = "rolecheck"

    began: float
    members: list[str]
    primaries: list[str]


def spans_of(values: Iterable[int]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for value in sorted(set(values)):
        first = spans.pop()[0] if spans and spans[-1][1] == value - 1 else value
        spans.append((first, value))
    return spans
