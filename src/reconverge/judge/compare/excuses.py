"""Why a difference may pass with no evidence: a convention, or the user's declaration."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from reconverge.base import documents
from reconverge.history.history import History
from reconverge.history.records import Effect
from reconverge.judge.compare.differences import IN_THE_ORDER
from reconverge.judge.compare.fields import ABSENT
from reconverge.judge.compare.renaming import NOW


class Excuse(NamedTuple):
    """One thing that was let pass."""

    by: Literal["evidence", "convention", "declaration"]
    reason: str
    place: str
    """As `ignore` would name it."""
    what: str


def _is_higher(expected: str, actual: str) -> bool:
    usual = "0" if expected == ABSENT else expected
    return usual.isdecimal() and actual.isdecimal() and int(actual) >= int(usual)


def are_more(expected: str, names: str) -> bool:
    return expected.isdecimal() and names != "none" and names.count(",") >= int(expected)


def _is_another_digest(expected: str, actual: str) -> bool:
    """A digest has letters, or more digits than any count."""
    digest = r"\b(?:(?=\d*[a-f])[0-9a-f]{10,}|\d{15,})\b"
    return expected != actual and re.sub(digest, "#", expected) == re.sub(digest, "#", actual)


_ALLOWED: dict[str, Callable[[str, str], bool]] = {
    "anything": lambda *_: True,
    "another order": lambda _, actual: actual.startswith(IN_THE_ORDER),
    "another value, where the baseline has one": lambda expected, _: expected not in (ABSENT, '""'),
    "another digest": _is_another_digest,
    "a higher number": _is_higher,
    "a moment of the trial": lambda _, actual: actual == NOW,
    "more objects": are_more,
}


class Convention(documents.Model):
    name: str
    contract: str = "same-end-state"
    places: documents.Texts
    allows: str
    after: tuple[Effect, ...] = ()
    """If given, it holds only after a fault with one of these effects."""
    source: str


@functools.cache
def conventions() -> list[Convention]:
    return documents.load(Path(__file__).with_name("conventions.yaml"), list[Convention])


@functools.cache
def matcher(patterns: tuple[str, ...], below: str = r"|[.\[/]") -> Callable[[str], object]:
    """A test for places, in which `*` is any text. By default a pattern covers all below it."""
    options = (".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns)
    return re.compile(rf"(?:{'|'.join(options) or '(?!)'})(?:${below})").match


def of_any_item(place: str) -> str:
    return re.sub(r"\[\d+\]", "[*]", place)


class Excuses(NamedTuple):
    """What one contract lets pass."""

    contract: str
    ignore: tuple[str, ...] = ()
    reason: str = ""

    def find(
        self, history: History, place: str, expected: str, actual: str, what: str
    ) -> Excuse | None:
        place_of_all = of_any_item(place)
        for convention in conventions():
            if convention.contract != self.contract or not matcher(convention.places, below="")(
                place
            ):
                continue
            if _ALLOWED[convention.allows](expected, actual) and (
                not convention.after or history.fired(*convention.after)
            ):
                return Excuse("convention", convention.name, place_of_all, what)
        if matcher(self.ignore)(place):
            return Excuse(
                "declaration", self.reason or "no reason is on record", place_of_all, what
            )
        return None
